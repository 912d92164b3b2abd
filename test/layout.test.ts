import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix as path, sep } from "node:path";
import { expect, test } from "vitest";

const SRC = new URL("../src/", import.meta.url);
const BASE = ["core", "schema", "policy", "decide", "conversation"];
const FRAMEWORK = [...BASE, "hosts/adapter", "hosts/client", "hosts/language-model"];
/** A folder of `hosts/` that is not listed is a framework's. */
const MAY_IMPORT = {
  core: [],
  schema: ["core"],
  policy: ["core", "schema"],
  decide: ["core", "schema", "policy"],
  conversation: BASE,
  store: BASE,
  "hosts/loop": BASE,
  "hosts/mcp": BASE,
  "hosts/http": [...BASE, "store", "hosts/loop"],
  models: ["core"],
  otel: ["core"],
  replay: BASE,
  tooling: [...BASE, "replay"],
  agents: ["core"],
  "index.ts": [...BASE, "hosts/loop"],
};

const layerOf = (file) => file.match(/^(hosts\/)?[^/]+/)[0];
const isPortable = (layer) => BASE.includes(layer) || /^hosts\/(?!mcp|http)/.test(layer);

const sources = readdirSync(SRC, { recursive: true, encoding: "utf8" })
  .map((file) => file.replaceAll(sep, "/"))
  .filter((file) => /(?<!\.test|\.fixture)\.ts$/.test(file))
  .map((file) => {
    const code = readFileSync(new URL(file, SRC), "utf8");
    const imports = Array.from(
      code.matchAll(/^(?:import|export) (type )?[^;"]*?from "([^"]+)"|\bimport\("([^"]+)"\)/gm),
      ([, typeOnly, named, dynamic]) => {
        const name = named ?? dynamic;
        const target = name.startsWith(".") && path.join(path.dirname(file), name).replace(/\.js$/, ".ts");
        return { name, target, typeOnly, dynamic };
      },
    );
    return { file, layer: layerOf(file), code, imports };
  });

const importsWhere = (isWrong) =>
  sources.flatMap((source) =>
    source.imports.filter((one) => isWrong(source, one)).map(({ name }) => `${source.file}: ${name}`),
  );

test("a layer imports only the layers under it", () => {
  const wrong = importsWhere(({ layer }, { name, target }) => {
    if (layer === "cli") return false;
    if (!target) return /^checkrein\b/.test(name) && layer !== "agents";
    return layerOf(target) !== layer && !(MAY_IMPORT[layer] ?? FRAMEWORK).includes(layerOf(target));
  });
  expect(wrong).toEqual([]);
});

test("a layer, and any folder that has an index, is entered through that index", () => {
  const wrong = importsWhere(({ file }, { target }) => {
    if (!target || /^(tooling\/\w+\/index|models\/testing)\.ts$/.test(target)) return false;
    const folders = target.split("/").map((_, at, steps) => steps.slice(0, at).join("/"));
    const entered = folders.filter((folder) => folder && !file.startsWith(`${folder}/`));
    const door = entered.find((folder) => folder === layerOf(target) || existsSync(new URL(`${folder}/index.ts`, SRC)));
    return door !== undefined && door !== "agents" && target !== `${door}/index.ts`;
  });
  expect(wrong).toEqual([]);
});

test("no file needs itself to load", () => {
  const needs = new Map(
    sources.map(({ file, imports }) => [
      file,
      imports.filter(({ target, typeOnly, dynamic }) => target && !typeOnly && !dynamic).map(({ target }) => target),
    ]),
  );
  const [done, circles] = [new Set(), []];
  const visit = (file, trail) => {
    if (trail.includes(file)) circles.push([...trail.slice(trail.indexOf(file)), file].join(" > "));
    else if (!done.has(file)) for (const next of needs.get(file) ?? []) visit(next, [...trail, file]);
    done.add(file);
  };
  for (const file of needs.keys()) visit(file, []);
  expect(circles).toEqual([]);
});

test("the guard, the loop and the adapters import statically, and nothing of Node's", () => {
  expect(importsWhere(({ layer }, { name, dynamic }) => isPortable(layer) && (dynamic || /^node:/.test(name)))).toEqual(
    [],
  );
});

test("only the command line reads environment variables", () => {
  const readers = sources.filter(({ layer, code }) => layer !== "cli" && /\bprocess\.env\b/.test(code));
  expect(readers.map(({ file }) => file)).toEqual([]);
});
