import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Rolldown } from "vite";
import { defineConfig } from "vitest/config";

const { exports } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));

// Tests import the package by its name, as users do, and get the source.
const alias = Object.entries<{ default?: string }>(exports).flatMap(([subpath, { default: built }]) => {
  if (!built) return [];
  const source = built.replace("dist", "src").replace(/\.js$/, ".ts");
  const replacement = fileURLToPath(new URL(source, import.meta.url));
  return [{ find: new RegExp(`^checkrein${subpath.slice(1)}$`), replacement }];
});

// The peers that are too large for a fresh clone are in a package of their own.
const peers = {
  name: "peers",
  enforce: "pre" as const,
  resolveId(this: Rolldown.PluginContext, name: string) {
    const importer = fileURLToPath(new URL("test/peers/package.json", import.meta.url));
    return /^@(mastra|anthropic-ai)\//.test(name) ? this.resolve(name, importer) : undefined;
  },
};

const SLOW = "**/*.slow.test.ts";

/** The guard's own layers, in memory. */
export const UNIT = {
  include: [
    "src/{core,schema,policy,decide,conversation,hosts/loop,otel,replay,tooling}/**/*.test.ts",
    "test/layout.test.ts",
  ],
  exclude: [SLOW],
  // Files that share their modules start several times faster.
  isolate: false,
};

export const settings = defineConfig({
  resolve: { alias },
  plugins: [peers],
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 3,
    env: {
      OPENAI_AGENTS_DISABLE_TRACING: "1",
      LANGSMITH_TRACING: "false",
      LANGCHAIN_TRACING_V2: "false",
      MASTRA_TELEMETRY_DISABLED: "1",
      DO_NOT_TRACK: "1",
    },
  },
});

const FOLDERS = "{src,test,console,examples}";
const PEERS = "test/peers/**";
const projects = [
  { name: "unit", ...UNIT },
  { name: "hosts", include: [`${FOLDERS}/**/*.test.ts`], exclude: [...UNIT.include, SLOW, PEERS], isolate: false },
  { name: "slow", include: [`{src,test,examples}/${SLOW}`], exclude: [PEERS] },
  // A browser on a busy machine can miss a deadline. The tests of payments and crashes get no second try.
  { name: "browser", include: [`console/${SLOW}`], retry: 1 },
].map((test) => ({ ...settings, test: { ...settings.test, ...test } }));

// The slow tests spend much of their time waiting, so two cores keep three workers busy.
export default defineConfig({ test: { maxWorkers: 3, projects } });
