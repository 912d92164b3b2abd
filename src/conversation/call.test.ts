import { ConfigError, createGuard, defineTool, parsePolicy } from "checkrein";
import fc from "fast-check";
import { describe, expect, expectTypeOf, test } from "vitest";
import { z } from "zod";
import { guarded, never, number, object, payments, rulesOf, text, tick, word } from "./guard.fixture.js";

const KEY = `sk-ant-api03-${"a1B2".repeat(12)}`;

describe("the stages", () => {
  test.each([["Pay"], ["pay "], ["constructor"], ["__proto__"], ["pay<|channel|>commentary"], ["hidden"], [undefined]])(
    "%j is an unknown tool, and the message lists the real ones",
    async (name) => {
      const { conversation, ran } = guarded({ pay: {}, hidden: {} }, "tools: { pay: {} }");
      const outcome = await conversation.call(name, "{}");
      expect(word(outcome)).toBe("unknown_tool");
      expect(outcome.problems[0].message).toMatch(/The tools are: pay\.$/);
      expect(ran).toEqual([]);
    },
  );

  test.each([
    ["a duplicate key", '{"amount":5,"amount":9000}', "bad_json"],
    ["two objects", '{"amount":5}{"amount":6}', "bad_json"],
    ["cut-off text", '{"amount":12', "bad_json"],
    ["an integer that a double rounds", '{"amount":9007199254740993}', "bad_json"],
    ["a quoted number", '{"amount":"120"}', "bad_args"],
    ["an undeclared key", '{"amount":1,"fee":0}', "bad_args"],
    ["no arguments", "", "bad_args"],
    ["a broken rule", '{"amount":501}', "policy"],
  ])("%s is refused", async (_, args, code) => {
    const { conversation, paid } = payments(
      "rules: [{ id: ceiling, says: At most 500., require: args.amount <= 500 }]",
    );
    expect(word(await conversation.call("pay", args))).toBe(code);
    expect(paid()).toEqual([]);
  });

  test.each([
    ['```json\n{"amount":1}\n```', ["code_fence"]],
    [JSON.stringify('{"amount":1}'), ["double_encoded"]],
    ['{"amount":1,"to":null}', ["null_dropped"]],
    ['{"amount":"1"}', ["coerced"]],
  ])("the fix to %j is in the trace, beside the text as sent", async (args, fixes) => {
    const { conversation, ran, events } = payments("coerce: true");
    await conversation.call("pay", args);
    expect(ran[0].args).toEqual({ amount: 1 });
    expect(events.at(-1)).toMatchObject({ type: "call_ended", arguments: args, args: { amount: 1 }, fixes });
  });

  test("every broken rule is listed, and one that errors denies even under ask or in its when", async () => {
    const { pay, paid } = payments(`rules:
  - { id: low, says: Low., require: args.amount < 5 }
  - { id: fine, says: Fine., require: args.amount > 0 }
  - { id: skipped, says: Skipped., when: args.amount < 0, require: args.amount < -1 }
  - { id: asks, says: Asks., require: context.missing == 1, otherwise: ask }
  - { id: guarded, says: Guarded., when: context.missing == 1, require: args.amount > 0 }`);
    const outcome = await pay(9);
    expect([word(outcome), rulesOf(outcome)]).toEqual(["policy", ["low", "asks", "guarded"]]);
    expect(outcome.problems[0].message).toBe("Low.");
    expect(paid()).toEqual([]);
  });

  test("check decides without running, counting or tracing", async () => {
    const { conversation, pay, paid, events } = payments("limits: [{ id: once, says: Once., max: 1, across: all }]");
    expect(await conversation.check("pay", { amount: 1 })).toEqual({ verdict: "allow", args: { amount: 1 } });
    expect([paid(), events]).toEqual([[], []]);
    expect(word(await pay(1))).toBe("ok");
    expect(await conversation.check("pay", { amount: 2 })).toMatchObject({ verdict: "deny", code: "rate_limit" });
  });

  test("no tool runs without an allow, and call never rejects", async () => {
    const sent = fc.oneof(
      fc.string(),
      fc.json(),
      fc.anything(),
      fc.record({ amount: fc.integer({ min: 490, max: 510 }) }),
    );
    const property = fc.asyncProperty(fc.constantFrom("pay", "other"), sent, async (name, args) => {
      const { conversation, paid } = payments(
        "rules: [{ id: ceiling, says: At most 500., require: args.amount <= 500 }]",
      );
      const { verdict } = await conversation.check(name, args);
      const outcome = await conversation.call(name, args);
      expect(paid()).toEqual(verdict === "allow" ? [args.amount] : []);
      expect(outcome.status).toBe(verdict === "allow" && args.amount <= 500 ? "ok" : "denied");
      expect(conversation.describe(outcome).length).toBeLessThan(10_000);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });
});

describe("what is checked is what runs", () => {
  test("rules and the tool get defaults and transforms", async () => {
    const input = z.object({ code: z.string().transform((code) => code.toUpperCase()), count: z.number().default(2) });
    const policy = `tools: { use: { rules: [{ id: r, says: R., require: 'args.code == "AB" && args.count == 2' }] } }`;
    const { conversation, ran } = guarded({ use: { input } }, policy);
    expect(word(await conversation.call("use", { code: "ab" }))).toBe("ok");
    expect(ran[0].args).toEqual({ code: "AB", count: 2 });
  });

  test("the caller cannot change the arguments of a call that waits its turn", async () => {
    const { conversation, paid, ran } = payments("{}", { run: tick });
    const args = { amount: 2 };
    const both = Promise.all([conversation.call("pay", { amount: 1 }), conversation.call("pay", args)]);
    args.amount = 9000;
    await both;
    expect(paid()).toEqual([1, 2]);
    expect(Object.isFrozen(ran[1].args)).toBe(true);
  });

  test("an object that a transform looks up is not frozen, and may hold a cycle", async () => {
    const account = new (class Account {
      self = this;
    })();
    const input = z.object({ account: z.string().transform(() => account) });
    const { conversation } = guarded({ close: { input, run: () => Promise.reject(new Error("down")) } });
    expect(word(await conversation.call("close", { account: "a" }))).toBe("unknown");
    expect(Object.isFrozen(account)).toBe(false);
  });

  test("defineTool infers the arguments", () => {
    const input = z.object({ id: z.string(), count: z.number().default(1) });
    const tool = defineTool({ name: "t", input, execute: (args) => args.count });
    expectTypeOf(tool.execute).parameter(0).toEqualTypeOf<{ id: string; count: number }>();
    expect(createGuard({ tools: [tool] }).tools[0].input.required).toEqual(["id"]);
  });
});

describe("how a call ends", () => {
  const thrower = () => {
    throw new Error(`bad key ${KEY}`);
  };
  test.each([
    ["read", "reports an error", () => ({ error: "no_such_order" }), "failed", "no_such_order"],
    ["write", "reports an error as JSON text", () => '{"error":"declined"}', "failed", "declined"],
    ["write", "fails in its own style", () => "Error: no", "failed", "tool_error"],
    ["read", "throws", thrower, "failed", "tool_error"],
    ["write", "throws", thrower, "unknown", "tool_error"],
    ["read", "hangs", never, "failed", "timeout"],
    ["write", "hangs", never, "unknown", "timeout"],
    ["read", "breaks its output", () => ({ id: 1 }), "failed", "bad_result"],
    ["write", "breaks its output", () => ({ id: 1 }), "unknown", "bad_result"],
    ["write", "has a null error", () => ({ id: "a", error: null }), "ok", undefined],
  ])("a %s that %s", async (effect, _, run, status, code) => {
    const policy = `failed_when: result.startsWith("Error")\ntools: { use: { effect: ${effect}, timeout: 20ms } }`;
    const { conversation, events } = guarded({ use: { output: object({ id: text }), run } }, policy);
    const outcome = await conversation.call("use");
    expect([outcome.status, outcome.code]).toEqual([status, code]);
    expect(conversation.describe(outcome)).not.toContain("bad key");
    expect(JSON.stringify(events)).not.toContain(KEY);
    if (run === thrower) expect(events.at(-1).notes[0]).toContain("bad key");
  });

  test("a read is tried again with the same key, after its signal has fired", async () => {
    const attempts = [];
    const run = (_, { signal, idempotencyKey }) =>
      attempts.push({ signal, idempotencyKey }) === 1 ? never() : "found";
    const { conversation } = guarded({ find: { run } }, "tools: { find: { effect: read, retry: 1, timeout: 20ms } }");
    expect(await conversation.call("find")).toMatchObject({ status: "ok", result: "found" });
    expect(attempts.map(({ signal }) => signal.aborted)).toEqual([true, false]);
    expect(attempts[0].idempotencyKey).toBe(attempts[1].idempotencyKey);
  });

  test("a reused id gets another call id and another idempotency key", async () => {
    const { conversation } = guarded({ send: { run: (_, { idempotencyKey }) => idempotencyKey } });
    const outcomes = [];
    for (const id of ["call_0", "call_0~2", "call_0"]) outcomes.push(await conversation.call("send", {}, { id }));
    expect(outcomes[0].callId).toBe("call_0");
    expect(new Set(outcomes.map(({ callId }) => callId)).size).toBe(3);
    expect(new Set(outcomes.map(({ result }) => result)).size).toBe(3);
  });

  test("a cancelled write is unknown once it runs, and denied while it waits", async () => {
    const { conversation, paid } = payments("{}", { run: never });
    const controller = new AbortController();
    const calls = [1, 2].map((amount) => conversation.call("pay", { amount }, controller));
    await tick();
    controller.abort();
    expect((await Promise.all(calls)).map(word)).toEqual(["unknown", "aborted"]);
    expect(word(await conversation.call("pay", { amount: 3 }, controller))).toBe("aborted");
    expect(paid()).toEqual([1]);
  });

  test("the model sees a long result cut between characters, and facts see all of it", async () => {
    const policy = `tools:
  read: { effect: read, remember: [{ as: seen, key: result.id }] }
  use: { needs: { page: "seen[args.id]" } }`;
    const specs = { read: { run: () => ({ body: "😀".repeat(50), id: "end" }) }, use: { input: object({ id: text }) } };
    const { conversation } = guarded(specs, policy, { maxResultLength: 12 });
    const shown = conversation.describe(await conversation.call("read"));
    expect(shown).toBe('{"body":"😀😀😀\n[The result was cut here, at 12 characters.]');
    expect(word(await conversation.call("use", { id: "end" }))).toBe("ok");
  });

  test("a listener that throws or rejects changes nothing", async () => {
    const { guard } = guarded({ use: {} }, undefined, { onEvent: thrower });
    expect(word(await guard.open({ onEvent: async () => thrower() }).call("use"))).toBe("ok");
  });
});

test("reads run side by side, and a write runs alone", async () => {
  const log = [];
  const run = async ({ n }) => {
    log.push(`+${n}`);
    await tick();
    log.push(`-${n}`);
  };
  const { conversation } = guarded({ read: { run }, write: { run } }, "tools: { read: { effect: read }, write: {} }");
  await Promise.all(
    ["read", "read", "write", "write", "read", "read"].map((name, n) => conversation.call(name, { n })),
  );
  expect(log.join(" ")).toBe("+0 +1 -0 -1 +2 -2 +3 -3 +4 +5 -4 -5");
});

describe("shadow mode", () => {
  test("a rule in shadow lets the call run and says what it would have done", async () => {
    const { pay, paid } = payments(`rules:
  - { id: trial, says: Trial., require: args.amount < 5, mode: shadow }
  - { id: real, says: Real., require: args.amount < 50 }`);
    expect(await pay(9)).toMatchObject({ status: "ok", wouldDeny: [{ code: "policy", rule: "trial" }] });
    expect(rulesOf(await pay(90))).toEqual(["real"]);
    expect(paid()).toEqual([9]);
  });

  test("a policy in shadow covers facts, limits and approval, and still checks shape", async () => {
    const lines = `repeatable: true
needs: { payee: "payees[args.to]" }
rules: [{ id: big, says: Big., require: args.amount < 5, otherwise: ask }]
limits: [{ id: two, says: Two., max: 2 }]`;
    const { guard, pay, paid } = payments(lines, { top: "mode: shadow\nfacts: [payees]" });
    const conversation = guard.open({ facts: { payees: { a: true } } });
    const codes = [];
    for (const to of ["b", "a", "a"]) codes.push((await pay(9, to, conversation)).wouldDeny.map(({ code }) => code));
    expect(codes).toEqual([["missing_fact"], ["held"], ["rate_limit"]]);
    expect(word(await pay("9", "a", conversation))).toBe("bad_args");
    expect(paid()).toEqual([9, 9, 9]);
  });
});

describe("bad configuration", () => {
  const tool = { name: "pay", input: object({ amount: number }), execute: () => ({}) };
  const shared = parsePolicy("version: 1\ntools: { pay: { limits: [{ id: all, says: All., max: 1, across: all }] } }");
  test.each([
    ["a misspelt option", { tools: [tool], polcy: shared }, /no option "polcy"/],
    ["a policy that was not awaited", { tools: [tool], policy: Promise.resolve(shared) }, /await loadPolicy/],
    ["a policy that is null", { tools: [tool], policy: null }, /not a policy/],
    ["a shared limit without a ledger", { tools: [tool], policy: shared }, /:2:\d+ .*needs a ledger/],
    ["two tools with one name", { tools: [tool, tool] }, /Two tools are named "pay"/],
    ["a size of zero", { tools: [tool], maxArgumentBytes: 0 }, /maxArgumentBytes is 0/],
    ["no tools", {}, /array of tools/],
  ])("%s throws at once", (_, options, message) => {
    expect(() => createGuard(options)).toThrow(ConfigError);
    expect(() => createGuard(options)).toThrow(message);
  });

  test("a broken schema and a broken policy are reported together", () => {
    const tools = [tool, { ...tool, name: "bad", input: { type: "objekt" } }];
    const policy = parsePolicy(
      "version: 1\ntools: { pay: { rules: [{ id: r, says: R., require: args.ammount > 0 }] } }",
    );
    expect(() => createGuard({ tools, policy })).toThrow(/"bad"[\s\S]*ammount/);
  });
});
