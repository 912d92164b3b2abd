import { expect, test } from "vitest";
import { z } from "zod";
import { guarded, payments, word } from "./guard.fixture.js";

/** Numbers are payments, text is what the user says, and `{ wait }` moves the clock. */
async function play({ conversation, pay, clock, paid }, steps) {
  const words = [];
  for (const step of steps) {
    if (typeof step === "number") words.push(word(await pay(step)));
    else if (typeof step === "string") await conversation.user(step);
    else clock.now += step.wait;
  }
  expect(paid()).toHaveLength(words.filter((one) => one !== "duplicate").length);
  return words.join(" ");
}

test.each([
  ["since the user last spoke", ["Pay.", 5, 6, { wait: 1e7 }, 5, "Again.", 5], "ok ok duplicate ok"],
  [
    "as the latest, within a minute, where no user is heard",
    [5, { wait: 59_999 }, 5, 6, 5, { wait: 60_000 }, 5],
    "ok duplicate ok ok ok",
  ],
])("a write that has succeeded %s is a duplicate", async (_, steps, expected) => {
  expect(await play(payments("{}"), steps)).toBe(expected);
});

test.each([
  ["a repeatable write", "repeatable: true", undefined, "ok ok"],
  ["a read", "effect: read", undefined, "ok ok"],
  ["a write that failed", "{}", () => ({ error: "busy" }), "failed failed"],
])("%s may be made again", async (_, lines, run, expected) => {
  expect(await play(payments(lines, { run }), ["Pay.", 5, 5])).toBe(expected);
});

test("without a policy, only a repeat within one reply is a duplicate", async () => {
  const { conversation, ran } = guarded({ pay: {} });
  await conversation.user("Pay.");
  const words = [];
  for (const reply of [undefined, undefined, "a", "a", "b"])
    words.push(word(await conversation.call("pay", {}, { reply })));
  expect([words.join(" "), ran.length]).toEqual(["ok ok ok duplicate ok", 4]);
});

test("equal writes in one reply run once although no user is heard and validation gives each a fresh id", async () => {
  const input = z.object({ n: z.number(), id: z.string().default(() => crypto.randomUUID()) });
  const { conversation, ran } = guarded({ pay: { input } });
  const words = [];
  for (const n of [1, 2, 1]) words.push(word(await conversation.call("pay", { n }, { reply: "a" })));
  expect([words.join(" "), ran.length]).toEqual(["ok ok duplicate", 2]);
});

test("a write is a duplicate although validation gives each call a fresh id", async () => {
  const input = z.object({ id: z.string().default(() => crypto.randomUUID()) });
  const { conversation, ran } = guarded({ pay: { input } }, "tools: { pay: {} }");
  await conversation.user("Pay.");
  await conversation.call("pay");
  expect([word(await conversation.call("pay")), ran.length]).toEqual(["duplicate", 1]);
});

test("the retry of a message is its first run, even after a later message", async () => {
  const { guard, pay, paid } = payments("{}");
  const words = [];
  for (const [id, amount] of [
    ["m1", 5],
    ["m1", 5],
    ["m2", 6],
    ["m1", 5],
    ["m3", 5],
  ]) {
    const conversation = await guard.load("c");
    await conversation.user("Pay.", { id });
    words.push(word(await pay(amount, undefined, conversation)));
  }
  expect([words.join(" "), paid()]).toEqual(["ok duplicate ok duplicate ok", [5, 6, 5]]);
});

test.each([
  ["does not run once the same write has succeeded, however much later it is approved", "", "duplicate", [5]],
  ["of a repeatable write still runs", "repeatable: true", "ok", [5, 5]],
])("a held call %s", async (_, more, expected, amounts) => {
  const rule = "rules: [{ id: named, says: Named., require: said(args.to), otherwise: confirm }]";
  const { conversation, pay, paid } = payments(`${rule}\n${more}`);
  await conversation.user("Pay the bill.");
  const { approvalId } = await pay(5, "acme");
  await conversation.user("Yes, pay acme.");
  expect(word(await pay(5, "acme"))).toBe("ok");
  await conversation.user("Thanks.");
  expect(word(await conversation.resolve(approvalId, { approve: true, by: "ops" }))).toBe(expected);
  expect([paid(), conversation.pending()]).toEqual([amounts, []]);
});
