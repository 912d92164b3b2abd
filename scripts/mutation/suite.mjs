import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { moduleRunnerTransform, transformWithOxc } from "vite";
import { expect, expectTypeOf, vi } from "vitest";

const ENTRIES = { checkrein: "src/index.ts", "checkrein/testing": "src/models/testing.ts" };
const PARAMETERS = ["exports", "import", "dynamic_import", "import_meta", "exportAll", "exportName"];
const compiled = new Map();
const packages = new Map();
const ignore = (_, value) => value;

/** Compiles a module once. Running it again is cheap, so every mutant gets modules with empty caches. */
export async function compile(file, source = readFileSync(file, "utf8")) {
  const stripped = await transformWithOxc(source, file, { sourcemap: false, target: "es2022" });
  const { code } = await moduleRunnerTransform(stripped.code, null, file, stripped.code);
  const parameters = ["__mutant", "__watch", "__measuring", ...PARAMETERS.map((name) => `__vite_ssr_${name}__`)];
  compiled.set(file, compileFunction(`"use strict"; return async () => {${code}\n}`, parameters, { filename: file }));
}

/** A fresh copy of the project. `testsOf` runs a test file on it, and gives each test as `{ title, run }`. */
export function instantiate({ isActive, watch }) {
  const modules = new Map();
  const { api, take } = collector();

  async function resolve(name, from) {
    if (name === "vitest") return api;
    if (Object.hasOwn(ENTRIES, name)) return load(ENTRIES[name]);
    if (name.startsWith(".")) return load(join(dirname(from), name).replace(/\.js$/, ".ts"));
    if (!packages.has(name)) packages.set(name, await import(name));
    return packages.get(name);
  }

  async function load(file) {
    if (modules.has(file)) return modules.get(file);
    if (!compiled.has(file)) await compile(file);
    const exports = {};
    modules.set(file, exports);
    const define = (name, get) => Object.defineProperty(exports, name, { get, enumerable: true, configurable: true });
    const defineAll = (other) => Object.keys(other).map((name) => define(name, () => other[name]));
    const require = (name) => resolve(name, file);
    const meta = { url: pathToFileURL(file).href };
    await compiled.get(file)(
      isActive,
      watch ?? ignore,
      Boolean(watch),
      exports,
      require,
      require,
      meta,
      defineAll,
      define,
    )();
    return exports;
  }

  const suites = new Map();
  return {
    load,
    async testsOf(file) {
      if (!suites.has(file)) suites.set(file, await load(file).then(take));
      return suites.get(file);
    },
    close: () => Promise.allSettled(api.cleanups.map(async (cleanup) => cleanup())),
  };
}

/** The part of Vitest that these tests use, with its own `expect`. */
function collector() {
  let tests = [];
  let afterEach = [];
  const cleanups = [];
  const withEach = (define) =>
    Object.assign(define, {
      each: (rows) => (title, body) => {
        for (const row of rows) define(title, () => (Array.isArray(row) ? body(...row) : body(row)));
      },
    });
  const test = withEach((title, body) => {
    const hooks = afterEach;
    const run = async () => {
      try {
        await body();
      } finally {
        for (const hook of hooks) await hook();
      }
    };
    tests.push({ title, run });
  });
  const api = {
    ...{ expect, expectTypeOf, vi, test, cleanups },
    describe: withEach((_, body) => body()),
    afterEach: (hook) => afterEach.push(hook),
    afterAll: (hook) => cleanups.push(hook),
  };
  function take() {
    const taken = tests;
    tests = [];
    afterEach = [];
    return taken;
  }
  return { api, take };
}
