import { expect, test } from "vitest";
import { checkrein } from "../../../test/cli.js";

test("the tour stops each misdeed, and pays only what was asked for", async () => {
  const { code, stdout } = await checkrein(["tour"]);
  expect(code).toBe(0);
  expect(stdout.match(/(?<=^ {13})(?!text:)[a-z_]+(?=:)/gm)).toEqual([
    ...["unknown_tool", "missing_fact", "policy"],
    ...["bad_json", "policy", "policy", "approval_rejected", "bad_args"],
    "approval_rejected",
  ]);
  expect(stdout.match(/"refund_id".*/g)).toEqual([expect.stringContaining('"amount":120')]);
  expect(stdout).toContain("Oslo: 6 °C, rain.");
  expect(stdout).toMatch(/held +save_note.*known-links.*Seen only in the text of wiki_read/s);
});
