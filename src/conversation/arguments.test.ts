import { expect, test } from "vitest";
import { z } from "zod";
import { gate, guarded, hurried, never, word } from "./guard.fixture.js";

const refined = (check) => ({ pay: { input: z.object({ amount: z.number() }).refine(check) } });

test("a validator that answers later is waited for, and rules then read what it gave", async () => {
  const policy = "tools: { pay: { rules: [{ id: low, says: Low., require: args.amount < 5 }] } }";
  const specs = refined(async ({ amount }) => amount > 0);
  const { conversation, ran } = guarded(specs, policy);
  const words = [];
  for (const amount of [-1, 9, 1]) words.push(word(await conversation.call("pay", { amount })));
  expect([words, ran]).toEqual([["bad_args", "policy", "ok"], [{ name: "pay", args: { amount: 1 } }]]);
});

test("a validator that never answers denies the call", async () => {
  const { conversation, ran } = guarded(refined(async () => never()));
  expect([word(await hurried(() => conversation.call("pay", { amount: 1 }))), ran]).toEqual(["bad_args", []]);
});

test("a call that is cancelled while it is validated does not run", async () => {
  const { conversation, ran } = guarded(refined(async () => never()));
  const controller = new AbortController();
  const outcome = conversation.call("pay", { amount: 1 }, controller);
  controller.abort();
  expect([word(await outcome), ran]).toEqual(["aborted", []]);
});

test("rules read the time at which a slow validator answered", async () => {
  const { passed, open } = gate();
  const policy = "tools: { pay: { rules: [{ id: night, says: At night., require: now.getHours() < 6 }] } }";
  const specs = refined(async () => passed);
  const { conversation, ran, clock } = guarded(specs, policy);
  const outcome = conversation.call("pay", { amount: 1 });
  clock.now += 6 * 3_600_000;
  open(true);
  expect([word(await outcome), ran]).toEqual(["policy", []]);
});

test.each([
  ["at once", (make) => make],
  ["later", (make) => async () => make()],
])("a check that breaks %s denies the call, and blocks no other", async (_, timed) => {
  const trap = () => ({
    get secret() {
      throw new Error("no");
    },
  });
  const { conversation, ran } = guarded({
    pay: { input: z.object({ to: z.string().transform(timed(trap)) }) },
    ok: {},
  });
  expect([word(await conversation.call("pay", { to: "a" })), ran]).toEqual(["internal_error", []]);
  expect(word(await conversation.call("ok"))).toBe("ok");
});

test.each([
  ["the default size", {}, `{"a":"${"x".repeat(1_048_569)}"}`],
  ["the default depth", {}, `{"a":${"[".repeat(64)}${"]".repeat(64)}}`],
  ["maxArgumentBytes", { maxArgumentBytes: 10 }, '{"a":"xxx"}'],
  ["maxArgumentDepth", { maxArgumentDepth: 2 }, '{"a":[[]]}'],
])("arguments just past %s are refused", async (_, options, args) => {
  const { conversation, ran } = guarded({ use: {} }, undefined, options);
  expect([word(await conversation.call("use", args)), ran]).toEqual(["bad_json", []]);
});

test.each([
  [{ maxArgumentBytes: Number.POSITIVE_INFINITY }, /maxArgumentBytes is Infinity/],
  [{ maxArgumentBytes: 1.5 }, /whole number/],
  [{ maxArgumentDepth: 1001 }, /from 1 to 1000/],
  [{ ledger: Promise.resolve() }, /not a ledger/],
])("a guard with %o is not made", (options, message) => {
  expect(() => guarded({ use: {} }, undefined, options)).toThrow(message);
});
