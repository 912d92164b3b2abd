import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./cli.js";

const SRC = join(ROOT, "src");
const MAY_IMPORT = {
  core: [],
  policy: ["core"],
  guard: ["core", "policy"],
  loop: ["core", "guard"],
  models: ["core"],
  otel: ["core"],
  replay: ["core", "policy", "guard"],
  adapters: ["core", "guard"],
  store: ["core", "guard"],
  mcp: ["core", "guard"],
  server: ["core", "guard", "loop", "store"],
  tooling: ["core", "policy", "guard"],
  agents: [],
  "index.ts": ["core", "policy", "guard", "loop"],
};

const sources = readdirSync(SRC, { recursive: true, encoding: "utf8" })
  .filter((file) => /(?<!\.test|\.fixture)\.ts$/.test(file))
  .map((file) => {
    const code = readFileSync(join(SRC, file), "utf8");
    const imports = Array.from(code.matchAll(/(?:\bfrom |\bimport\(|^import )"([^"]+)"/gm), ([, target]) => target);
    return { file, layer: file.split(sep)[0], code, imports };
  });

test("imports point up the table of layers, never down", () => {
  const wrong = sources.flatMap(({ file, layer, imports }) =>
    imports.flatMap((target) => {
      if (layer === "cli") return [];
      if (!target.startsWith("."))
        return /^checkrein\b/.test(target) && layer !== "agents" ? [`${file}: ${target}`] : [];
      const [reached] = relative(SRC, resolve(SRC, dirname(file), target)).split(sep);
      return reached === layer || MAY_IMPORT[layer]?.includes(reached) ? [] : [`${file}: ${target}`];
    }),
  );
  expect(wrong).toEqual([]);
});

test("only the command line reads environment variables", () => {
  const readers = sources.filter(({ layer, code }) => layer !== "cli" && /\bprocess\.env\b/.test(code));
  expect(readers.map(({ file }) => file)).toEqual([]);
});

test("the guard and the loop do no I/O beyond reading a policy", () => {
  const io = sources
    .filter(({ layer }) => ["core", "policy", "guard", "loop"].includes(layer))
    .filter(
      ({ imports, code }) =>
        imports.some((name) => /^node:(fs|net|http|child_process)/.test(name)) || /\bfetch\(/.test(code),
    );
  expect(io.map(({ file }) => file)).toEqual([join("policy", "load.ts")]);
});
