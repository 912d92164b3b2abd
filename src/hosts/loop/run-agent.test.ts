import { ModelError, runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { down, guarded, never, number, object, text, tick, watchedLedger } from "../../conversation/guard.fixture.js";

const TOOLS = `tools:
  find: { effect: read, remember: [{ as: found, key: args.n }], limits: [{ id: five, says: Five., max: 5, across: run }] }
  pay:
    timeout: 300ms
    rules: [{ id: big, says: Big., require: args.n < 100, otherwise: ask }]
    limits: [{ id: total, says: Total., sum: args.n, max: 1000, across: all }]
  finish: { effect: read }`;
const call = (name, args) => ({ name, arguments: typeof args === "number" ? { n: args } : args });
const turn = (name, args) => ({ calls: [call(name, args)] });
const DONE = { text: "Done." };
const YES = { approve: true, by: "ops" };

function agent(turns, policy = "", { run = undefined, prices = undefined, ...options } = {}) {
  const input = object({ n: number });
  const specs = { find: { input, run }, pay: { input, run }, finish: { input: object({ answer: text }) } };
  const made = guarded(specs, `${TOOLS}\n${policy}`, options);
  const script = scriptedModel(turns, { prices });
  const requests = [];
  const generate = (request) => {
    requests.push({ ...request, messages: [...request.messages] });
    return script.generate(request);
  };
  const model = { ...script, generate };
  const go = (more = { input: "Go." }) => runAgent({ conversation: made.conversation, model, ...more });
  return {
    ...made,
    model,
    requests,
    go,
    names: () => made.ran.map(({ name, args }) => `${name} ${args.n ?? ""}`.trim()),
  };
}

function expectEveryCallAnswered(messages) {
  messages.forEach((message, at) => {
    const ids = (message.parts ?? []).flatMap((part) => part.callId ?? []);
    if (ids.length > 0) expect(messages[at + 1].results.map(({ callId }) => callId)).toEqual(ids);
  });
}

test("a run feeds results back, and ends with the answer and one stream of events", async () => {
  const { go, requests } = agent([{ text: "Looking.", calls: [call("find", 1), call("nope", 1)] }, DONE]);
  const run = await go();
  expect(JSON.parse(JSON.stringify(run))).toMatchObject({
    status: "ok",
    answer: "Done.",
    steps: 2,
    validationErrors: 1,
  });
  expect(requests[1].messages.at(-1).results).toMatchObject([
    { text: '{"done":true}', isError: false },
    { text: expect.stringContaining("unknown_tool"), isError: true },
  ]);
  expect(run.events.map(({ type }) => type).join(" ")).toBe(
    "opened run_started model_replied call_started call_ended call_ended model_replied run_ended",
  );
  expect(run.events.every(({ seq, version }, at) => version === 1 && seq > (run.events[at - 1]?.seq ?? 0))).toBe(true);
});

test("text blocks are joined with a space, and reasoning is no answer", async () => {
  const parts = [
    { type: "reasoning", text: "Hm." },
    { type: "text", text: "cannot:" },
    { type: "text", text: "no." },
  ];
  const model = { name: "m", generate: async () => ({ parts, stop: "end" }) };
  expect(await agent([DONE]).go({ input: "Go.", model })).toMatchObject({ status: "refused", answer: "cannot: no." });
});

test("calls that share a provider's id each get their own checks, key and result", async () => {
  const twice = { calls: [1, 2].map((n) => ({ ...call("pay", n), id: "call_0" })) };
  const { go, requests } = agent([twice, DONE], "", { run: (_, { idempotencyKey }) => idempotencyKey });
  await go();
  expect(new Set(requests[1].messages.at(-1).results.map((result) => result.text)).size).toBe(2);
});

describe("budgets", () => {
  test.each([
    ["cut off", { ...turn("pay", 1), stop: "length" }],
    ["unparsable", turn("pay", '{"n":1')],
    ["blank", { text: " \n" }],
    ["malformed", { ...turn("pay", 1), stop: "malformed" }],
    ["stopped for an unknown reason", { ...turn("pay", 1), stop: "new_reason" }],
    ["a call written as text", { text: '```json\n{"name":"pay","arguments":{"n":1}}\n```' }],
    ["over the calls allowed", { calls: Array.from({ length: 65 }, (_, n) => call("pay", n)) }],
  ])("the third reply in a row that is %s ends the run, with nothing run", async (_, bad) => {
    const { go, names, requests } = agent([bad, bad, turn("find", 1), bad]);
    expect(await go()).toMatchObject({
      status: "parse_budget",
      steps: 6,
      reason: expect.stringContaining("parse_retries"),
    });
    expect(names()).toEqual(["find 1"]);
    expectEveryCallAnswered(requests.at(-1).messages);
  });

  test("a repeat is compared after parsing, and only a call that would run is one", async () => {
    const forms = ['{"n":1}', '{ "n": 1.0 }', '```\n{"n":1}\n```', '{"n":1e0}'].map((args) => turn("find", args));
    const repeated = agent(forms);
    expect([(await repeated.go()).status, repeated.ran.length]).toEqual(["repeating", 3]);
    expect((await agent([turn("pay", 2000)]).go()).status).toBe("max_steps");
  });

  test("after a rate limit and two more, the loop itself refuses", async () => {
    const { go, ran } = agent(Array.from({ length: 12 }, (_, n) => turn("find", n)));
    expect(await go()).toMatchObject({ status: "refused", answer: "cannot: rate limited", steps: 8 });
    expect(ran).toHaveLength(5);
  });

  test.each([
    ["budgets: { steps: 0 }", "Go.", "max_steps"],
    ["budgets: { tokens: 0 }", "Go.", "token_budget"],
    ["budgets: { turns: 0 }", "Go.", "bad_input"],
    ["input: { min_length: 3 }", " a ", "bad_input"],
    ["input: { max_length: 3 }", "four", "bad_input"],
    ["", " ", "bad_input"],
    ["", "x".repeat(20_001), "bad_input"],
  ])("with %j no model is called (%#)", async (policy, input, status) => {
    const { go, requests } = agent([DONE], policy);
    expect([(await go({ input })).status, requests]).toEqual([status, []]);
  });

  test("a conversation keeps its history, up to its turns", async () => {
    const { go, conversation, requests } = agent([DONE], "budgets: { turns: 2 }");
    await go({ input: "One." });
    conversation.user("Two.");
    expect((await go({})).status).toBe("ok");
    expect(requests[1].messages.map(({ role }) => role)).toEqual(["user", "assistant", "user"]);
    conversation.user("Three.");
    expect([(await go({})).status, (await go()).status, requests.length]).toEqual(["bad_input", "bad_input", 2]);
  });

  test("time ends a run whose model or tool ignores its signal", async () => {
    const stuck = { name: "m", generate: never };
    expect((await agent([DONE], "budgets: { time: 20ms }").go({ input: "Go.", model: stuck })).status).toBe("timeout");
    const { go, conversation } = agent([turn("pay", 1)], "budgets: { time: 20ms }", { run: never });
    expect([(await go()).status, conversation.unknown().length]).toEqual(["timeout", 1]);
  });

  test("time ends a run that never waits", async () => {
    const made = agent([turn("find", 1)], "budgets: { time: 1s }", {
      run: () => Object.assign(made.clock, { now: made.clock.now + 600 }),
    });
    expect(await made.go()).toMatchObject({ status: "timeout", steps: 2 });
  });

  test("a cancelled run starts nothing more, and leaves a history that can go on", async () => {
    const controller = new AbortController();
    const turns = [{ calls: [call("pay", 1), call("pay", 2)] }, DONE];
    const { go, names, requests } = agent(turns, "", { run: () => controller.abort() });
    expect([(await go({ input: "Go.", signal: controller.signal })).status, names()]).toEqual(["aborted", ["pay 1"]]);
    expect((await go()).status).toBe("ok");
    expectEveryCallAnswered(requests.at(-1).messages);
  });

  test("no model script escapes the budgets", async () => {
    const args = fc.oneof(
      fc.integer({ min: 0, max: 3 }),
      fc.constantFrom(150, "{", "", '{"answer":"Hi."}', '{"answer":" "}'),
    );
    const calls = fc.array(
      fc.tuple(fc.constantFrom("find", "pay", "finish", "nope"), args).map((pair) => call(...pair)),
      { maxLength: 6 },
    );
    const stop = fc.constantFrom("end", "end", "end", "length", "pause", "malformed");
    const usage = fc.constantFrom(null, undefined);
    const script = fc.array(fc.record({ calls, stop, usage, text: fc.constantFrom(undefined, "", "Hi.") }), {
      minLength: 1,
    });
    const policy = `budgets: { steps: 6, repeats: 2, calls: 4, tokens: 20000 }
answer: { from: { tool: finish, arg: answer }, rules: [{ id: looked, says: Look., require: size(found) > 0 }] }`;
    const property = fc.asyncProperty(script, async (turns) => {
      const { go, conversation, names, requests } = agent(turns, policy);
      let run = await go();
      while (run.status === "held") {
        await conversation.resolve(run.pending[0].approvalId, { approve: false, by: "ops" });
        run = await go({});
      }
      expect(requests.length).toBe(run.steps);
      expect(run.steps).toBeLessThanOrEqual(6);
      expect(run.usage.totalTokens).toBeLessThanOrEqual(20_000);
      for (const name of names().filter((one) => one !== "finish")) {
        expect(names().filter((one) => one === name).length).toBeLessThanOrEqual(2);
      }
      expect(names()).not.toContain("pay 150");
      if (run.status === "ok") expect(names().join()).toContain("find");
      await go();
      expectEveryCallAnswered(requests.at(-1).messages);
    });
    await fc.assert(property, { seed: 4, numRuns: 150 });
  });
});

describe("tokens and money", () => {
  const prices = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };

  test("are counted exactly, cached tokens at their own prices", async () => {
    const usage = { inputTokens: 1000, outputTokens: 100, cacheReadTokens: 600, cacheWriteTokens: 200 };
    const run = await agent(
      [
        { ...turn("find", 1), usage },
        { ...DONE, usage },
      ],
      "",
      { prices },
    ).go();
    expect(run.usage).toMatchObject({ totalTokens: 2200, cacheReadTokens: 1200, cost: 0.00606, estimated: false });
  });

  test("the output is capped to what is left, and missing usage is charged at that worst case", async () => {
    const { go, requests } = agent([{ ...turn("find", 1), usage: null }], "budgets: { cost: 0.02 }", { prices });
    const { status, usage } = await go();
    expect([status, requests.length, usage.estimated]).toEqual(["cost_budget", 1, true]);
    expect(usage.outputTokens).toBe(requests[0].maxOutputTokens);
    expect(usage.cost).toBeGreaterThan(0.0199);
    expect(usage.cost).toBeLessThanOrEqual(0.02);
  });

  test.each([
    ["a cost budget without prices", "budgets: { cost: 1 }", {}, /has no prices/],
    ["an endless budget", "", { budgets: { steps: Number.POSITIVE_INFINITY } }, /finite/],
    ["a misspelt budget", "", { budgets: { step: 1 } }, /no budget "step"/],
    ["no input", "", { input: undefined }, /needs `input`/],
  ])("%s is bad configuration", async (_, policy, options, message) => {
    await expect(agent([DONE], policy).go({ input: "Go.", ...options })).rejects.toThrow(message);
  });
});

describe("a model that fails", () => {
  const failing = (...errors) => {
    const script = scriptedModel([DONE]);
    return {
      name: "m",
      generate: (request) => (errors.length > 0 ? Promise.reject(errors.shift()) : script.generate(request)),
    };
  };
  const busy = (options = {}) =>
    new ModelError("busy", { retryable: true, retryAfterMs: 1, billed: false, ...options });

  test.each([
    ["three times", [busy(), busy(), busy()], "ok", false],
    ["half-way through a stream", [busy({ billed: true })], "ok", true],
    ["four times", [busy(), busy(), busy(), busy()], "model_error", false],
    ["for longer than the run has", [busy({ retryAfterMs: 3_600_000 })], "model_error", false],
    ["for good", [busy({ retryable: false })], "model_error", false],
    ["with any other error", [new TypeError("bug")], "model_error", true],
  ])("%s", async (_, errors, status, estimated) => {
    expect(await agent([DONE]).go({ input: "Go.", model: failing(...errors) })).toMatchObject({
      status,
      usage: { estimated },
    });
  });

  test.each([[undefined], [{ parts: [{ type: "text" }], stop: "end" }]])("by giving %j", async (reply) => {
    const model = { name: "m", generate: async () => reply };
    expect((await agent([DONE]).go({ input: "Go.", model })).status).toBe("model_error");
  });
});

describe("the answer", () => {
  const LOOKED = "rules: [{ id: looked, says: Look first., require: size(found) > 0 }]";
  const FINISH = `answer: { from: { tool: finish, arg: answer }, ${LOOKED} }`;
  const finish = call("finish", { answer: "Found." });

  test.each([
    ["as text", { text: "Found." }],
    ["through a tool", { calls: [finish] }],
  ])("given %s is blocked until it keeps the rules", async (_, answer) => {
    const stubborn = agent([answer], FINISH);
    const blocked = await stubborn.go();
    expect([blocked.status, blocked.answer, blocked.steps, stubborn.ran]).toEqual(["answer_blocked", undefined, 3, []]);
    expect(JSON.stringify(stubborn.requests[1].messages.at(-1))).toContain("Look first.");
    expect(await agent([answer, turn("find", 1), answer], FINISH).go()).toMatchObject({
      status: "ok",
      answer: "Found.",
    });
  });

  test("stands only if the calls before it went well, and none after it runs", async () => {
    const { go, names } = agent(
      [{ calls: [call("find", 1), call("pay", 2000), finish] }, { calls: [finish, call("pay", 1)] }],
      FINISH,
    );
    expect([(await go()).steps, names()]).toEqual([2, ["find 1", "finish"]]);
  });

  test("is cut and redacted, and the cut shows no half of a key", async () => {
    const { go } = agent(
      [{ text: `Use sk-ant-api03-${"a1B2".repeat(12)}` }],
      "answer: { max_length: 24, redact: [secrets] }",
    );
    const { answer } = await go();
    expect(answer).toMatch(/^Use \[/);
    expect(answer.length).toBeLessThanOrEqual(24);
  });

  test("in shadow mode passes, with what would have blocked it", async () => {
    const run = await agent([DONE], `mode: shadow\nanswer: { ${LOOKED} }`).go();
    expect(run).toMatchObject({ status: "ok", wouldDeny: [{ rule: "looked" }] });
  });
});

describe("a held run", () => {
  const TURNS = [{ calls: [call("pay", 200), call("find", 1)] }, DONE];

  test("goes on from a snapshot once its call is resolved, with its budgets as they were", async () => {
    const { go, guard, conversation, names, clock, requests } = agent(TURNS);
    const { status, pending } = await go();
    expect([status, (await go({})).status, names()]).toEqual(["held", "held", ["find 1"]]);
    clock.now += 3_600_000;
    const resumed = guard.open({ snapshot: conversation.snapshot() });
    await resumed.resolve(pending[0].approvalId, YES);
    const both = await Promise.all([go({ conversation: resumed }), go({ conversation: resumed })]);
    expect(both).toMatchObject([0, 1].map(() => ({ status: "ok", steps: 2 })));
    expect([names(), requests.length]).toEqual([["find 1", "pay 200"], 2]);
    expect(requests[1].messages.at(-1).results.map(({ isError }) => isError)).toEqual([false, false]);
  });

  test("waits for an approval that is still being carried out", async () => {
    const { go, conversation, names, requests } = agent(TURNS, "", { run: tick });
    const onEvent = ({ pending }) => pending && conversation.resolve(pending.approvalId, YES);
    expect([(await go({ input: "Go.", onEvent })).status, names().sort()]).toEqual(["ok", ["find 1", "pay 200"]]);
    expect(requests[1].messages.at(-1).results[0].isError).toBe(false);
  });

  test("that is resumed while the approved call runs does not ask for it again", async () => {
    const { go, conversation, names } = agent(TURNS, "", { run: () => tick().then(tick) });
    const { pending } = await go();
    conversation.resolve(pending[0].approvalId, YES);
    await tick();
    expect([(await go({})).status, conversation.pending(), names().sort()]).toEqual(["ok", [], ["find 1", "pay 200"]]);
  });

  test.each([
    ["expired", 86_400_000, undefined, "ok"],
    ["was cancelled", 0, AbortSignal.abort(), "aborted"],
  ])("that %s leaves nothing to approve", async (_, waited, signal, status) => {
    const { go, conversation, names, clock } = agent(TURNS);
    await go();
    clock.now += waited;
    expect([(await go({ signal })).status, conversation.pending(), names()]).toEqual([status, [], ["find 1"]]);
  });

  test("does not block the next question, and the model learns how the call ended", async () => {
    const { go, conversation, requests } = agent(TURNS);
    const { pending } = await go();
    expect((await go()).status).toBe("ok");
    expect(requests[1].messages.at(-2).results[0].text).toContain("has not run");
    await conversation.resolve(pending[0].approvalId, YES);
    await go();
    expect(requests[2].messages.at(-2)).toMatchObject({ correction: true, text: expect.stringMatching(/pay.*: ok/) });
  });
});

describe("a stored run", () => {
  const turns = [turn("find", 1), { calls: [call("pay", 1), call("pay", 2)] }, DONE];
  const generate = (request) =>
    scriptedModel([turns[request.messages.filter(({ role }) => role === "assistant").length]]).generate(request);
  const model = { name: "m", generate };
  const faults = ["before", "after"].flatMap((when) => Array.from({ length: 16 }, (_, at) => [at + 3, when]));

  test.each(faults)("whose commit %i fails %s it is stored goes on, and no write runs twice", async (lost, when) => {
    const ledger = watchedLedger({ [when]: (_, count) => count === lost && down() });
    const { guard, names } = agent([DONE], "", { ledger, clock: Date.now });
    await (await guard.load("c")).user("Go.");
    const go = async () => runAgent({ conversation: await guard.load("c"), model });
    await go();
    expect(await go()).toMatchObject({ status: "ok", steps: 3 });
    const paid = names().filter((name) => name.startsWith("pay"));
    const unknown = (await guard.load("c")).unknown().map(({ args }) => `pay ${args.n}`);
    expect([...paid, ...unknown].sort()).toEqual(["pay 1", "pay 2"]);
    expect(ledger.events.filter(({ type }) => type === "run_ended")).toHaveLength(1);
    const numbers = ledger.events.map(({ seq }) => seq);
    expect(numbers).toEqual([...new Set(numbers)].sort((a, b) => a - b));
  });

  test("that two requests take up at once runs each write once, and the earlier request stops", async () => {
    const { guard, names } = agent([DONE], "", { run: tick });
    await (await guard.load("c")).user("Go.");
    const conversations = [await guard.load("c"), await guard.load("c")];
    const runs = await Promise.all(conversations.map((conversation) => runAgent({ conversation, model })));
    expect([runs.map(({ status }) => status), names().filter((name) => name.startsWith("pay"))]).toEqual([
      ["store_error", "ok"],
      ["pay 1", "pay 2"],
    ]);
  });
});

test("equal writes in one reply run once, and equal held ones ask once", async () => {
  const { go, names, conversation, requests } = agent([{ calls: [1, 1, 200, 200].map((n) => call("pay", n)) }, DONE]);
  const { pending } = await go();
  await conversation.resolve(pending[0].approvalId, YES);
  expect([pending.length, (await go({})).status, names()]).toEqual([1, "ok", ["pay 1", "pay 200"]]);
  expect(requests[1].messages.at(-1).results[1].text).toMatch(/duplicate.*it succeeded/);
});

test("a long run uses nearly all of its tokens, since the provider's counts set the estimate", async () => {
  const script = scriptedModel(Array.from({ length: 12 }, (_, n) => turn("pay", n)));
  const counts = [];
  const generate = async (request) => {
    const inputTokens = Math.ceil(JSON.stringify(request.messages).length / 4);
    counts.push(inputTokens);
    return { ...(await script.generate(request)), usage: { inputTokens, outputTokens: 20 } };
  };
  const { go } = agent([DONE], "", { run: () => "word ".repeat(5600) });
  const { status, usage } = await go({ input: "Go.", model: { name: "m", generate }, budgets: { tokens: 198_500 } });
  expect([status, counts.length]).toEqual(["token_budget", 8]);
  expect(usage.totalTokens).toBeGreaterThan(197_000);
  expect(usage.totalTokens).toBeLessThanOrEqual(198_500);
});

test("where a tool builds the answer, the model's own text is none", async () => {
  const finish = { input: object({ n: number }), run: ({ n }) => `Paid ${n}.` };
  const { guard } = guarded({ finish }, "tools: { finish: { effect: read } }\nanswer: { from: { tool: finish } }");
  const run = await runAgent({
    guard,
    model: scriptedModel([{ text: "Paid 9000." }, turn("finish", 5)]),
    input: "Go.",
  });
  expect(run).toMatchObject({ status: "ok", answer: "Paid 5.", steps: 2 });
});

test("a stop is not blamed on an approver or a provider", async () => {
  const held = agent([turn("pay", 200)]);
  await held.go();
  const { events } = await held.go({ signal: AbortSignal.abort() });
  expect(events.slice(-3)).toMatchObject([
    { withdrawn: true },
    { outcome: { code: "aborted" } },
    { status: "aborted" },
  ]);

  const controller = new AbortController();
  const model = { name: "m", generate: () => never(controller.abort()) };
  const stopped = await agent([DONE]).go({ input: "Go.", model, signal: controller.signal });
  expect(stopped.events.at(-2)).toMatchObject({ type: "model_failed", stopped: true });
});

test("a clock that fails ends the run, and nothing more runs", async () => {
  let fails = false;
  const clock = () => (fails ? Number.NaN : 0);
  const { go, names } = agent([turn("pay", 1), turn("pay", 2), DONE], "", { clock, run: () => (fails = true) });
  expect(await go()).toMatchObject({ status: "store_error", reason: expect.stringContaining("clock") });
  expect(names()).toEqual(["pay 1"]);
});

test("a guard that is not the conversation's own is refused", async () => {
  const { go, guard, names } = agent([turn("pay", 1), DONE]);
  await expect(go({ input: "Go.", guard: agent([DONE]).guard })).rejects.toThrow(/another guard/);
  expect(names()).toEqual([]);
  expect((await go({ input: "Go.", guard })).status).toBe("ok");
});

test("new input after a retried message is a run of its own", async () => {
  const { go, conversation, names } = agent([turn("pay", 1), DONE, turn("pay", 1), DONE]);
  await conversation.user("Pay.", { id: "m1" });
  await conversation.user("Pay.", { id: "m1" });
  await go({});
  await go({ input: "Again." });
  expect(names()).toEqual(["pay 1", "pay 1"]);
});
