import { expect, test } from "vitest";
import { checkrein } from "../../../test/cli.js";

test("the tour stops each misdeed, and pays only what was asked for", async () => {
  const { code, stdout } = await checkrein(["tour"]);
  expect(code).toBe(0);
  expect(stdout.match(/(?<=^ {13})[a-z_]+(?=:)/gm)).toEqual([
    ...["unknown_tool", "missing_fact", "policy"],
    ...["bad_json", "policy", "policy", "approval_rejected", "bad_args"],
  ]);
  expect(stdout.match(/"refund_id".*/g)).toEqual([expect.stringContaining('"amount":120')]);
  expect(stdout).toContain("It is 6 °C in Oslo");
});
