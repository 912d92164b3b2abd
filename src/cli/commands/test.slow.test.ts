import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkrein, ROOT, scratch } from "../../../test/cli.js";

const SHOP = ["test", "policy.yaml", "--tools", "tools.json"];
const scenario = (name: string, step = "{ call: get_order, args: { order_id: A } }") =>
  `version: 1\nscenarios:\n  - name: ${name}\n    steps:\n      - ${step}\n`;

function shopWith(files: Record<string, string | Buffer>) {
  const cwd = scratch();
  cpSync(join(ROOT, "examples/shop"), cwd, { recursive: true });
  rmSync(join(cwd, "scenarios.yaml"));
  mkdirSync(join(cwd, "scenarios"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return { cwd };
}

test.each([
  ["weather"],
  ["refunds"],
  ["research"],
  ["examples/shop/policy.yaml", "--tools", "examples/shop/tools.json"],
])("the scenarios of %s pass, and cover every check", async (...target) => {
  const { code, stdout } = await checkrein(["test", ...target, "--fail-on-uncovered"]);
  expect(stdout).toMatch(/ passed\. Made to both pass and fail: (\d+) of \1 checks/);
  expect(code).toBe(0);
});

test("a loosened rule fails its scenario, with the place and the values", async () => {
  const read = (name: string) => readFileSync(join(ROOT, "examples/shop", name), "utf8");
  const place = shopWith({
    "scenarios.yaml": read("scenarios.yaml"),
    "policy.yaml": read("policy.yaml").replace(": 200", ": 2000"),
  });
  const { code, stdout } = await checkrein(SHOP, place);
  expect(code).toBe(1);
  expect(stdout).toMatch(/scenarios.yaml:\d+:9 {2}failed {2}A refund of more than 200/);
  expect(stdout).toContain(
    "  expected: hold, rules [large-refund]\n  got:      allow\n  rule large-refund passed\n    args.amount = 200.01\n",
  );
});

test("scenarios are found beside the policy, however they were saved, but not another policy's", async () => {
  const place = shopWith({
    "policy.scenarios.yml": `\ufeff${scenario("own").replaceAll("\n", "\r\n")}`,
    "refunds.scenarios.yaml": Buffer.from(`\ufeff${scenario("topic")}`, "utf16le"),
    "scenarios/more.yaml": scenario("inner"),
    "old.yaml": "",
    "old.scenarios.yaml": scenario("other"),
  });
  const { code, stdout } = await checkrein([...SHOP, "--json"], place);
  expect(JSON.parse(stdout).scenarios.map(({ name }) => name)).toEqual(["own", "topic", "inner"]);
  expect(code).toBe(0);
  const strict = await checkrein([...SHOP, "old.scenarios.yaml", "--fail-on-uncovered"], place);
  expect(strict).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("rule not-shipped: never passed or failed"),
  });
});

test.each([
  ["no scenario", {}, "nothing was tested"],
  ["an empty list", { "scenarios.yaml": "version: 1\nscenarios: []\n" }, "nothing was tested"],
  ["one faulty file", { "scenarios.yaml": scenario("a"), "b.scenarios.yaml": scenario("b", "{}") }, "did not run"],
  [
    "a faulty policy",
    { "scenarios.yaml": scenario("a"), "policy.yaml": "version: 1\ntools: { no: }" },
    "No tool is named",
  ],
])("%s is a failure", async (_, files, words) => {
  expect(await checkrein(SHOP, shopWith(files))).toMatchObject({ code: 1, stdout: expect.stringContaining(words) });
});
