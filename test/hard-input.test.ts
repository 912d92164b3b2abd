import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { checkrein, ROOT, scratch } from "./cli.js";

const env = { NODE_OPTIONS: "--max-old-space-size=256" };

const PRELUDE = `
import { createGuard, parsePolicy, runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
let ran = 0;
const guard = (policy, result) => createGuard({
  tools: [{ name: "use", input: { type: "object" }, execute: () => { ran += 1; return result; } }],
  policy: policy && parsePolicy("version: 1\\n" + policy),
});
const said = async (args, policy, result) => {
  const conversation = guard(policy, result).open();
  return conversation.describe(await conversation.call("use", args));
};
const aliases = Array.from({ length: 12 }, (_, n) => "  a" + (n + 1) + ": &a" + (n + 1) + " [" + Array(10).fill("*a" + n) + "]");
`;

test.each([
  ["60 MB of arguments", `said('{"a":"' + "x".repeat(6e7) + '"}')`, /bad_json.*1048576 bytes/, 0],
  ["arguments 500,000 levels deep", `said("[".repeat(5e5) + "]".repeat(5e5))`, /bad_json.*64 levels/, 0],
  ["a value of five million items", "said({ a: Array(5e6).fill(1) })", /bad_json.*1048576 bytes/, 0],
  ["a 60 MB result", `said({}, undefined, "x".repeat(6e7)).then((text) => text.slice(-60))`, /was cut here/, 1],
  [
    "a pattern with thousands of ways open on 1 MB",
    `said({ a: ("a".repeat(1999) + "\\n").repeat(500) }, "tools: { use: { rules: [{ id: r, says: R., require: '!args.a.matches(\\".{1,2000}@\\")' }] } }")`,
    /could not be checked.*too many steps/,
    0,
  ],
  ["a 60 MB policy", `guard("# " + "x".repeat(6e7))`, /longer than 1,000,000/, 0],
  [
    "aliases that expand a trillionfold",
    `guard("tools: { use: {} }\\nconstants:\\n  a0: &a0 x\\n" + aliases.join("\\n"))`,
    /Aliases expand/,
    0,
  ],
  [
    "a condition of a trillion steps",
    `said({ a: Array(1e4).fill(1) }, "tools: { use: { rules: [{ id: r, says: R., require: 'args.a.all(x, args.a.all(y, args.a.all(z, x == z)))' }] } }")`,
    /could not be checked.*steps/,
    0,
  ],
  [
    "100,000 calls in one turn",
    `runAgent({ guard: guard(), input: "Go.", model: scriptedModel([{ calls: Array(1e5).fill({ name: "use" }) }]) }).then((run) => run.status + " " + run.reason)`,
    /budget/,
    0,
  ],
  [
    "a 60 MB question",
    `runAgent({ guard: guard(), input: "x".repeat(6e7), model: scriptedModel([{ text: "Hi." }]) }).then((run) => run.reason)`,
    /longer than 20000/,
    0,
  ],
])("%s: refused or cut within a 256 MB heap", async (_, expression, message, ran) => {
  const program = `${PRELUDE} const text = await (async () => ${expression})().catch((error) => error.message);
    console.log(JSON.stringify({ text, ran }));`;
  const options = { cwd: ROOT, env: { ...process.env, ...env } };
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program], options);
  expect(JSON.parse(stdout)).toEqual({ text: expect.stringMatching(message), ran });
  expect(stdout.length).toBeLessThan(2000);
});

test("a 100 MB line of a log is reported within a 256 MB heap, and the rest is replayed", async () => {
  const log = join(scratch(), "log.jsonl");
  writeFileSync(log, `{"messages":[{"role":"user","content":"${"x".repeat(1e8)}"}]}\n`);
  const shop = ["examples/shop/policy.yaml", log, "examples/shop/log.jsonl", "--tools", "examples/shop/tools.json"];
  const { code, stdout, stderr } = await checkrein(["replay", ...shop], { env });
  expect(code).toBe(2);
  expect(stdout + stderr).toMatch(/log\.jsonl:1.*16 MB/);
  expect(stdout).toContain("8 conversations");
});
