import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../test/cli.js";
import { BUNDLED_AGENTS, loadAgent } from "./load-agent.js";

function load(name: string, source: string | Buffer, options = {}) {
  const path = join(scratch(), name);
  writeFileSync(path, source);
  return loadAgent(path, options);
}

const AGENT = '{ name: "é", tools: [] }';

test.each(BUNDLED_AGENTS)("%s has a policy, a planner and a notice that it is simulated", async (name) => {
  const expected = {
    name,
    policy: { name },
    model: { name: "rule-based planner" },
    notice: expect.stringContaining("simulated"),
  };
  expect(await loadAgent(name)).toMatchObject(expected);
});

test.each([
  ["a.mjs", `export default ${AGENT};`],
  ["a.js", `export default await Promise.resolve(${AGENT});`],
  ["a.cjs", `module.exports = ${AGENT};`],
  ["function.cjs", `require("zod"); module.exports = () => (${AGENT});`],
  ["a.ts", `enum E { A } export default async (): Promise<object> => (${AGENT});`],
  ["bom.ts", `\ufeff// saved on Windows\r\nexport default ${AGENT};\r\n`],
  ["utf16.mjs", Buffer.from(`\ufeffexport default ${AGENT};`, "utf16le")],
])("%s loads", async (name, source) => {
  expect(await load(name, source)).toEqual({ name: "é", tools: [] });
});

test("a function is told of --live and --flaky", async () => {
  const source = "export default (options) => ({ name: JSON.stringify(options), tools: [] });";
  expect((await load("a.mjs", source, { live: true })).name).toBe('{"live":true,"flaky":false}');
});

test.each([
  ["export const agent = 1;", /no default export/],
  ["export default 5;", /must be an agent/],
  ["export default {};", /needs a `name`.*\n.*`tools` must be a list/],
  ['export default { name: "a", tools: [], polcy: {} };', /no "polcy"\. Did you mean "policy"/],
  ['export default { name: "a", tools: [], policy: "policy.yaml" };', /must come from `await loadPolicy/],
  ['export default { name: "a", tools: [], policy: Promise.reject(new Error()) };', /is a promise/],
  ['export default { name: "a", tools: [], model: { doStream() {} } };', /fromAiSdk/],
  ["const a = 1;\nlet b = ;", /a\.mjs:2:9 {2}Unexpected token/],
  ['import "left-pad-ish";', /imports "left-pad-ish", which was not found/],
  ['throw new Error("no database");', /threw an error while loading: no database/],
  ['export default () => { throw new Error("no database"); };', /threw an error while loading: no database/],
])("%j is refused with its cause", async (source, message) => {
  await expect(load("a.mjs", source)).rejects.toMatchObject({
    name: "ConfigError",
    message: expect.stringMatching(message),
  });
});

test("what is no module is refused by name", async () => {
  await expect(loadAgent("constructor")).rejects.toThrow(/Choose from weather, refunds, research/);
  await expect(loadAgent(join(scratch(), "gone.ts"))).rejects.toThrow(/There is no file .*gone\.ts/);
  await expect(loadAgent(scratch())).rejects.toThrow(/is a folder/);
  await expect(load("policy.yaml", "version: 1")).rejects.toThrow(/not a JavaScript or TypeScript module/);
});
