import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../cli.js";
import { project } from "./project.js";

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const entries = Object.entries(manifest.exports)
  .filter(([, entry]) => entry.types)
  .map(([subpath, entry]) => ({ name: `checkrein${subpath.slice(1)}`, entry }));
const FRAMEWORKS = Object.keys(manifest.peerDependencies);
const { folder } = project([]);

/** For a runtime with nothing of Node's. The frameworks are left out, since how they bundle is their own affair. */
async function bundle(contents: string, options = {}) {
  const { outputFiles, metafile, warnings } = await build({
    stdin: { contents, resolveDir: folder },
    absWorkingDir: folder,
    bundle: true,
    platform: "browser",
    format: "esm",
    external: FRAMEWORKS,
    write: false,
    metafile: true,
    logLevel: "silent",
    ...options,
  });
  return { code: outputFiles[0].text, inputs: Object.keys(metafile.inputs), warnings };
}

test.each(entries)("$name bundles without Node's modules, zod or any other package", async ({ name }) => {
  // The Claude Agent SDK takes only zod schemas.
  const options = name === "checkrein/claude-agent" ? { external: [...FRAMEWORKS, "zod"] } : {};
  const { inputs, warnings } = await bundle(`export * from "${name}";`, options);
  expect(warnings).toEqual([]);
  expect(inputs.filter((file) => !file.startsWith("node_modules/checkrein/dist/"))).toEqual(["<stdin>"]);
});

test("loadPolicy says to use parsePolicy where there is no Node", async () => {
  const program = 'export { loadPolicy } from "checkrein";';
  const { code } = await bundle(program, { format: "iife", globalName: "checkrein" });
  const loading = runInNewContext(`${code}; checkrein.loadPolicy("policy.yaml")`, { TextEncoder, TextDecoder });
  await expect(loading).rejects.toThrow("Pass the policy's text to parsePolicy.");
});

test.each(entries)("$name has a CommonJS copy, listed after the ES module that Node and bundlers take", ({ entry }) => {
  expect(Object.entries(entry).slice(1)).toEqual([
    ["module", entry.default],
    ["module-sync", entry.default],
    ["require", entry.default.replace("dist", "dist/cjs")],
    ["default", entry.default],
  ]);
});

test("a program that both imports and requires the package has one copy of it, in Node and in a bundle", async () => {
  const program = 'import("checkrein").then((m) => console.log(m.ConfigError === require("checkrein").ConfigError));';
  const { code } = await bundle(program, { platform: "node", format: "cjs" });
  for (const input of [program, code]) {
    expect(execFileSync(process.execPath, { cwd: folder, input, encoding: "utf8" })).toBe("true\n");
  }
});

test("a loader that cannot require an ES module, as Jest's cannot, guards and stores a call", () => {
  const input = `
    const { createGuard, parsePolicy } = require("checkrein");
    const { sqliteLedger } = require("checkrein/store");
    for (const name of ["models", "testing"]) require("checkrein/" + name);
    const policy = parsePolicy("version: 1\\nname: p\\ntools: { pay: { rules: [{ id: a, says: A., require: args.n < 5 }] } }");
    const input = { type: "object", properties: { n: { type: "number" } } };
    const tools = [{ name: "pay", input, execute: ({ n }) => console.log("paid", n) }];
    createGuard({ tools, policy, ledger: sqliteLedger(":memory:") }).load("chat").then(async (conversation) => {
      for (const n of [1, 9]) console.log((await conversation.call("pay", { n })).status);
    });`;
  const options = { cwd: folder, input, encoding: "utf8" } as const;
  expect(execFileSync(process.execPath, ["--no-experimental-require-module"], options)).toBe("paid 1\nok\ndenied\n");
});
