import { PassThrough } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { Approver } from "./ask-approval.js";

function prompt({ isTTY = false, args = {} as unknown, origins = [], waitMs = 20_000 } = {}) {
  const input = Object.assign(new PassThrough(), { isTTY });
  const screen = new PassThrough().setEncoding("utf8");
  const approver = new Approver(input, screen, waitMs);
  onTestFinished(() => approver.close());
  const call = { approvalId: "a", callId: "c", tool: "pay", args, problems: [], seen: [], origins, expiresAt: 0 };
  return { input, screen, ask: () => approver.ask(call, new AbortController().signal) };
}

test.each([
  ["y\n", { approve: true }],
  [" YES \r\n", { approve: true }],
  ["y", { approve: true }],
  ["\n", { approve: false }],
  ["maybe\nno\n", { approve: false }],
  ["yes please\n", { unanswered: "standard input has ended" }],
])("only a plain yes approves: %j", async (typed, reply) => {
  const { input, ask } = prompt();
  input.end(typed);
  expect(await ask()).toEqual(reply);
});

test("a silent pipe is given up on", async () => {
  expect(await prompt({ waitMs: 10 }).ask()).toEqual({ unanswered: expect.stringContaining("no answer") });
});

test("on a terminal, a yes that was typed before the question approves nothing", async () => {
  const { input, screen, ask } = prompt({ isTTY: true });
  input.write("y\n");
  screen.once("data", () => input.write("n\n"));
  expect(await ask()).toEqual({ approve: false });
});

test("each argument's origin is shown, with hidden characters spelt out", async () => {
  const { input, screen, ask } = prompt({ origins: [{ path: "to", says: "Seen only in bill\u001b.txt." }] });
  input.end();
  await ask();
  expect(screen.read()).toContain("to: Seen only in bill\\u{1b}.txt.");
});

test("the arguments are shown whole, with hidden characters spelt out", async () => {
  const memo = "x".repeat(5000);
  const { input, screen, ask } = prompt({ args: { to: "ann\u202ebob\u009b", memo } });
  input.end();
  await ask();
  const shown = screen.read();
  expect(shown).toContain('"to": "ann\\u{202e}bob\\u{9b}"');
  expect(shown).toContain(memo);
});
