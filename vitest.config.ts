import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const { exports } = JSON.parse(readFileSync(new URL("package.json", import.meta.url), "utf8"));

// Tests import the package by its name, as users do, and get the source.
const alias = Object.entries<{ default?: string }>(exports).flatMap(([subpath, { default: built }]) => {
  if (!built) return [];
  const source = built.replace("dist", "src").replace(/\.js$/, ".ts");
  const replacement = fileURLToPath(new URL(source, import.meta.url));
  return [{ find: new RegExp(`^checkrein${subpath.slice(1)}$`), replacement }];
});

export default defineConfig({
  resolve: { alias },
  test: {
    include: ["{src,test,console,examples}/**/*.test.{ts,tsx}"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    env: {
      OPENAI_AGENTS_DISABLE_TRACING: "1",
      LANGSMITH_TRACING: "false",
      LANGCHAIN_TRACING_V2: "false",
      DO_NOT_TRACK: "1",
    },
  },
});
