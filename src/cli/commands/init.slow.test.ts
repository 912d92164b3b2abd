import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { checkrein, ROOT, scratch } from "../../../test/cli.js";

const TOOLS = ["--tools", join(ROOT, "examples/shop/tools.json")];

test("init writes a file that points at the schema, and replaces one only when forced", async () => {
  const cwd = scratch();
  const policy = join(cwd, "policy.yaml");
  writeFileSync(policy, "mine");
  const refused = await checkrein(["init", ...TOOLS, "-o", "policy.yaml"], { cwd });
  expect([refused.code, readFileSync(policy, "utf8")]).toEqual([2, "mine"]);
  expect(refused.stderr).toContain("--force");

  expect((await checkrein(["init", ...TOOLS, "-o", "policy.yaml", "--force"], { cwd })).code).toBe(0);
  const text = readFileSync(policy, "utf8");
  expect(existsSync(resolve(cwd, /\$schema=(.*)/.exec(text)[1]))).toBe(true);
  expect((await checkrein(["init", ...TOOLS], { cwd })).stdout).toBe(text);
});

test("init drafts from several logs and a pipe, names a broken record, and says what the draft would cost", async () => {
  const cwd = scratch();
  const [first, ...rest] = readFileSync(join(ROOT, "examples/shop/log.jsonl"), "utf8").trim().split("\n");
  writeFileSync(join(cwd, "a.jsonl"), `${rest.join("\n")}\n{"messages": [\n`);
  const args = ["init", ...TOOLS, "--from", "a.jsonl", "-"];
  const { code, stdout, stderr } = await checkrein(args, { cwd, input: first });
  expect([code, stderr.match(/a\.jsonl:8:/g)?.length]).toEqual([0, 1]);
  expect(stderr).toMatch(/would interrupt \d of 8 runs\./);
  expect(stdout).toContain("made from 8 runs");

  const over = await checkrein([...args, "-o", "a.jsonl", "--force"], { cwd });
  expect([over.code, over.stderr]).toEqual([2, expect.stringContaining("one of the inputs")]);
});

test("init drafts for a live server a policy that its gateway can load", async () => {
  const cwd = scratch();
  const server = [
    "--",
    process.execPath,
    join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    cwd,
  ];
  expect((await checkrein(["init", "-o", "policy.yaml", ...server], { cwd })).code).toBe(0);
  const text = readFileSync(join(cwd, "policy.yaml"), "utf8");
  expect(text).toMatch(/^ {2}move_file:\n.*may destroy data.*\n {4}effect: write$/m);

  const { code, stdout } = await checkrein(["check", "policy.yaml", "--json", ...server], { cwd });
  expect(code).toBe(0);
  expect(JSON.parse(stdout).warnings).toContainEqual(
    expect.objectContaining({ code: "broad-tool", message: expect.stringContaining("read_text_file") }),
  );
});

test.each([
  [[], "Name the tools"],
  [[...TOOLS, "--from", "absent.jsonl"], "There is no log"],
  [[...TOOLS, "--from", "-"], "no successful call"],
  [["tools.json"], "one argument too many"],
  [[...TOOLS, "--", "server"], "in one way"],
])("init %j is refused, and starts nothing", async (args, words) => {
  expect(await checkrein(["init", ...args])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(words),
  });
});
