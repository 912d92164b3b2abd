import { describe, expect, test } from "vitest";
import { z } from "zod";
import { guarded, payments, word } from "./guard.fixture.js";

describe("open refuses what would quietly start an empty conversation", () => {
  const { guard, conversation } = payments(
    "rules: [{ id: list, says: Not blocked., require: '!(args.to in blocked)' }]",
    {
      top: "facts: [blocked]",
    },
  );

  test.each([
    [{ facts: { blocked: new Set(["x"]) } }, "facts.blocked must be"],
    [{ facts: { blocked: Promise.resolve({ x: true }) } }, "facts.blocked must be"],
    [{ facts: Promise.resolve({}) }, "`facts` must be"],
    [{ facts: new Map([["blocked", { x: true }]]) }, "`facts` must be"],
    [{ context: Promise.resolve({ user: "u1" }) }, "`context` must be"],
    [{ fact: { blocked: { x: true } } }, 'no option "fact"'],
    [conversation.snapshot(), "open({ snapshot })"],
    [Promise.resolve({}), "takes an object"],
  ])("%o", (options, message) => expect(() => guard.open(options)).toThrow(message));
});

test("arguments that a schema froze at the top are frozen all the way down", async () => {
  const input = z.object({ to: z.object({ n: z.number() }) }).readonly();
  const onEvent = (event) => event.type === "call_started" && Object.assign(event.args.to, { n: 99 });
  const { conversation, ran } = guarded({ pay: { input } }, undefined, { onEvent });
  await conversation.call("pay", { to: { n: 1 } });
  expect(ran[0].args).toEqual({ to: { n: 1 } });
});

test("a result too large for failed_when to read is no success, and teaches nothing", async () => {
  const rows = Array.from({ length: 3000 }, (_, n) => n);
  const policy = `tools:
  list:
    effect: read
    failed_when: result.rows.exists(a, result.rows.exists(b, a + b < 0))
    remember: [{ as: seen, key: '"rows"', value: "true" }]
  pay: { needs: { listed: 'seen["rows"]' } }`;
  const { conversation, ran } = guarded({ list: { run: () => ({ rows }) }, pay: {} }, policy);
  expect(await conversation.call("list")).toMatchObject({ status: "failed", code: "bad_result" });
  expect(word(await conversation.call("pay"))).toBe("missing_fact");
  expect(ran.length).toBe(1);
});

test.each([
  ["remember", `remember: [{ as: seen, key: '"k"', when: context.user == "u1" }]`],
  ["remember on attempt", `remember: [{ as: seen, key: context.user, on: attempt }]`],
  ["forget", `remember: [{ as: seen, key: '"other"' }], forget: [{ from: seen, key: context.user }]`],
])("in a replay without a context, a table whose %s reads it is undetermined", async (_, lines) => {
  const policy = `tools:\n  look: { ${lines} }\n  pay: { needs: { found: 'seen["k"]' } }`;
  const { conversation } = guarded({ look: {}, pay: {} }, policy);
  const setting = { now: 1, hasContext: false };
  const look = await conversation.rehearse("look", {}, setting);
  await look.begin();
  await look.end({ kind: "returned", result: {} });
  expect((await conversation.rehearse("pay", {}, setting)).undetermined).toBe(true);
});
