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

test("nothing becomes a read on a live server's word, and check reads the same server", async () => {
  const cwd = scratch();
  const server = [
    "--",
    process.execPath,
    join(ROOT, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"),
    cwd,
  ];
  expect((await checkrein(["init", "-o", "policy.yaml", ...server], { cwd })).code).toBe(0);
  const text = readFileSync(join(cwd, "policy.yaml"), "utf8");
  expect(text).toContain("## Its server says that it only reads.");
  expect(text).not.toMatch(/^\s*effect/m);

  const { code, stdout } = await checkrein(["check", "policy.yaml", "--json", ...server], { cwd });
  expect(code).toBe(0);
  expect(JSON.parse(stdout).warnings).toContainEqual(
    expect.objectContaining({ code: "broad-tool", message: expect.stringContaining("move_file") }),
  );
});

test.each([
  [[], "Name the tools"],
  [["tools.json"], "one argument too many"],
  [[...TOOLS, "--", "server"], "in one way"],
])("init %j is refused, and starts nothing", async (args, words) => {
  expect(await checkrein(["init", ...args])).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(words),
  });
});
