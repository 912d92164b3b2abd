import { createGuard, parsePolicy } from "checkrein";
import { expect, test } from "vitest";
import { guarded, never, tick, word } from "./guard.fixture.js";

const RETRY = "tools: { find: { effect: read, retry: 2 } }";

test("a read that keeps throwing runs once more for each retry, and no more", async () => {
  const { conversation, ran } = guarded({ find: { run: () => Promise.reject(new Error("down")) } }, RETRY);
  expect([word(await conversation.call("find")), ran.length]).toEqual(["failed", 3]);
});

test("a cancelled read is told to stop, and is not tried again", async () => {
  const signals = [];
  const { conversation } = guarded({ find: { run: (_, { signal }) => signals.push(signal) && never() } }, RETRY);
  const controller = new AbortController();
  const outcome = conversation.call("find", {}, controller);
  await tick();
  controller.abort();
  expect([(await outcome).code, signals.map(({ aborted }) => aborted)]).toEqual(["aborted", [true]]);
});

test.each([
  ["throws", () => JSON.parse("{"), "in_doubt"],
  ["returns", () => ({ id: "a" }), "policy"],
])("a write that %s without a promise is not run twice", async (_, run, code) => {
  let runs = 0;
  const policy = parsePolicy(`version: 1
tools:
  pay:
    remember: [{ as: paid, key: result.id }]
    rules: [{ id: once, says: Once., require: size(paid) == 0 }]`);
  const tools = [{ name: "pay", input: { type: "object" }, execute: () => ++runs && run() }];
  const conversation = createGuard({ tools, policy }).open();
  await conversation.call("pay");
  expect([word(await conversation.call("pay")), runs]).toEqual([code, 1]);
});

test("a host's own execute runs in place of the tool's, also once approved", async () => {
  const policy = "tools: { pay: { rules: [{ id: r, says: R., require: args.n < 5, otherwise: ask }] } }";
  const { conversation, ran } = guarded({ pay: {} }, policy);
  const execute = ({ n }) => n;
  const { approvalId } = await conversation.call("pay", { n: 5 }, { execute });
  const outcomes = [
    await conversation.call("pay", { n: 1 }, { execute }),
    await conversation.resolve(approvalId, { approve: true, by: "ops", execute }),
  ];
  expect([outcomes.map(({ result }) => result), ran]).toEqual([[1, 5], []]);
});
