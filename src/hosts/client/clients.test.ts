import { createGuard, defineTool, memoryLedger, parsePolicy } from "checkrein";
import * as forAnthropic from "checkrein/anthropic";
import * as forOpenAi from "checkrein/openai";
import { sqliteLedger } from "checkrein/store";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { hasPeer } from "../../../test/peers.js";
import { loadForReview, recordOperation } from "../../conversation/index.js";
import { lookUp, OPEN, POLICY, REFUND, refund } from "../adapter/promises.fixture.js";
import { call, provider } from "../adapter/provider.fixture.js";
import { anthropic, openAiChat, openAiResponses } from "./clients.fixture.js";

const HOSTS = [openAiChat, openAiResponses, ...(hasPeer("@anthropic-ai/sdk") ? [anthropic] : [])];
const REPEATABLE = "version: 1\ntools: { refund: { repeatable: true } }";

describe.each(HOSTS.flatMap((host) => [false, true].map((stream) => ({ host, stream }))))(
  "$host.name, streaming: $stream",
  ({ host, stream }) => {
    async function shop(policy = POLICY, ledger = memoryLedger()) {
      const [server, paid] = [await provider(), []];
      const tools = [
        { name: "get_order", schema: z.object({ id: z.string() }), run: ({ id }) => ({ id, total: 300 }) },
        { name: "refund", schema: REFUND, run: ({ amount }) => ({ receipt: paid.push(amount) }) },
      ];
      const chat = host.start({ server, tools, stream, policy, ledger });
      const decide = async (decision) => {
        const review = await loadForReview(ledger, "chat");
        await review.decide(review.pending()[0].approvalId, { by: "dana", ...decision });
      };
      return { server, paid, chat, decide, sent: () => JSON.stringify(server.requests.at(-1)) };
    }

    test("every call gets its result, in order, and a write waits for the look-up before it", async () => {
      const { server, paid, chat } = await shop();
      server.play([lookUp, refund(20), call("wipe", {}), refund(400)]);
      await chat.say("Refund");
      expect(server.offered()).toEqual(["get_order", "refund"]);
      expect(server.told()).toEqual([
        '{"id":"A1","total":300}',
        '{"receipt":1}',
        expect.stringContaining("unknown_tool"),
        expect.stringContaining("over_limit"),
      ]);
      expect(paid).toEqual([20]);
    });

    test("no call runs from a reply that was cut off, even a whole one", async () => {
      const { server, paid, chat } = await shop(OPEN);
      server.play({ calls: [refund(10), refund(20)], stop: "length" });
      await chat.say("Refund");
      expect([paid, server.told()]).toEqual([[], Array(2).fill(expect.stringContaining("proper end"))]);
    });

    test.runIf(stream)("no call runs from a stream that ends without a reason", async () => {
      const { server, paid, chat } = await shop(OPEN);
      server.play({ calls: [refund(10)], stop: "dropped" });
      await chat.say("Refund").catch(() => {});
      expect([paid, server.requests.length > 0]).toEqual([[], true]);
    });

    test.runIf(stream)("arguments that break off do not run, although the reply says that it is whole", async () => {
      const { server, paid, chat } = await shop(OPEN);
      server.play([call("refund", '{"amount":12,"order_id":"A1","dry_run":tr')]);
      await chat.say("Refund").catch(() => {});
      expect([paid, server.requests.length > 0]).toEqual([[], true]);
    });

    test("equal writes in one reply run once, even without a policy", async () => {
      const { server, paid, chat } = await shop("");
      server.play([refund(10), refund(10)]);
      await chat.say("Refund");
      expect([paid, chat.outcomes()]).toEqual([[10], ["ok", "duplicate"]]);
    });

    test("the same reply runs once and gives the same messages, at once or later, in any process", async () => {
      const { server, paid, chat } = await shop(REPEATABLE);
      server.play([refund(10), call("refund", '{ "order_id": "A1", "amount": 10 }')]);
      const { reply } = await chat.ask();
      const run = async () => host.runToolCalls(await chat.load(), JSON.parse(JSON.stringify(reply)));
      const [first, second] = await Promise.all([host.runToolCalls(await chat.load(), reply), run()]);
      await (await chat.load()).user("Something else");
      expect([second, await run(), paid]).toEqual([first, first, [10, 10]]);
    });

    test("a retried request pays once, and the same words as a new message pay again", async () => {
      const { server, paid, chat } = await shop(OPEN);
      server.play([refund(10)], {}, [refund(10)], {}, [refund(10)]);
      for (const id of ["m1", "m1", "m2"]) await chat.say("Refund", id);
      expect([paid, chat.outcomes()]).toEqual([
        [10, 10],
        ["ok", "duplicate", "ok"],
      ]);
    });

    test("calls that all have one id each run", async () => {
      const { server, paid, chat } = await shop(REPEATABLE);
      server.play([refund(1, "call_0"), refund(2, "call_0")], [refund(1, "call_0")]);
      await chat.say("Refund");
      expect([paid, server.told()]).toEqual([[1, 2, 1], [1, 2, 3].map((receipt) => JSON.stringify({ receipt }))]);
    });

    test.each([
      [{ approve: true }, [150], /ended as: ok.*receipt/],
      [{ approve: true, args: { order_id: "A1", amount: 120 } }, [120], /changed the arguments.*120/],
      [{ approve: false, reason: "Not this week" }, [], /ended as: denied.*Not this week/],
    ])("a held call that is decided with %j is told once", async (decision, payments, news) => {
      const { server, paid, chat, decide, sent } = await shop();
      server.play([lookUp], [refund(150)]);
      await chat.say("Refund");
      await chat.say("Any news?");
      expect([paid, server.told().at(-1)]).toEqual([[], expect.stringContaining("has not run")]);
      await decide(decision);
      await chat.say("And now?");
      await chat.say("Thanks");
      expect([paid, sent().match(/Your held call/g).length]).toEqual([payments, 1]);
      expect(sent()).toMatch(news);
    });

    test("a pause denies writes, and an approved call runs once it is lifted", async () => {
      const ledger = sqliteLedger(":memory:");
      const { server, paid, chat, decide, sent } = await shop(POLICY, ledger);
      server.play([lookUp], [refund(150)], {}, [refund(5)]);
      await chat.say("Refund");
      await recordOperation(ledger, { type: "paused", by: "ops" });
      await decide({ approve: true });
      await chat.say("And 5");
      expect([paid, server.told().at(-1)]).toEqual([[], expect.stringContaining("paused")]);
      await recordOperation(ledger, { type: "unpaused", by: "ops" });
      await chat.say("And now?");
      expect([paid, sent()]).toEqual([[150], expect.stringContaining("ended as: ok")]);
    });

    test("the end of a held call is told again if its request was lost, also after resolve", async () => {
      const { server, paid, chat, sent } = await shop();
      server.play([lookUp], [refund(150)], {}, { stop: "outage" });
      await chat.say("Refund");
      const staff = await chat.load();
      await staff.resolve(staff.pending()[0].approvalId, { approve: true, by: "dana" });
      const before = [...chat.messages];
      await expect(chat.say("Well?")).rejects.toThrow("busy");
      chat.messages = before;
      await chat.say("Well?");
      expect([paid, sent()]).toEqual([[150], expect.stringContaining("ended as: ok")]);
    });

    test("a decision made during a run is told after the next results", async () => {
      const { server, paid, chat, decide } = await shop();
      server.play([lookUp], [refund(150)], {}, [lookUp]);
      await chat.say("Refund");
      await decide({ approve: true });
      const messages = await host.runToolCalls(await chat.load(), (await chat.ask()).reply);
      expect([paid, JSON.stringify(messages)]).toEqual([[150], expect.stringMatching(/total.*ended as: ok/)]);
    });

    test("a loop that waits for the decision gives the reply again, and gets the true result", async () => {
      const { server, paid, chat, decide, sent } = await shop();
      server.play([lookUp, refund(150)]);
      const { reply } = await chat.ask();
      await host.runToolCalls(await chat.load(), reply);
      await decide({ approve: true });
      const again = JSON.stringify(await host.runToolCalls(await chat.load(), reply));
      await chat.say("Thanks");
      expect([paid, again]).toEqual([[150], expect.stringContaining("receipt")]);
      expect(again + sent()).not.toMatch(/held/);
    });

    test.each(["9007199254740993", "1e999"])("%s is refused, whoever has parsed it", async (number) => {
      const { server, paid, chat } = await shop(OPEN);
      server.play([call("refund", `{"order_id":"A1","amount":${number}}`)]);
      await chat.say("Refund");
      expect([paid, server.told()]).toEqual([[], [expect.stringContaining("did not run")]]);
    });
  },
);

function open(rules = "", { more = "", ...options } = {}) {
  const ran: unknown[] = [];
  const tools = ["pay", "look"].map((name) => defineTool({ name, input: z.object({}), execute: () => ran.push(name) }));
  const policy = parsePolicy(`version: 1\ntools: { look: { effect: read }, pay: { rules: [${rules}] } }\n${more}`);
  const guard = createGuard({ tools, policy, ...options });
  return { ran, guard, conversation: guard.open() };
}

const chatReply = (finish_reason, more = {}, name = "pay") => ({
  choices: [{ finish_reason, message: { tool_calls: [{ id: "c", function: { name, arguments: "{}" } }], ...more } }],
});
const PAY = { type: "function_call", call_id: "c", name: "pay", arguments: "{}" };
const response = (status, ...before) => ({ status, output: [...before, PAY] });
const message = (stop_reason, ...before) => ({
  stop_reason,
  content: [...before, { type: "tool_use", id: "c", name: "pay", input: {} }],
});
const run = (conversation, reply, options?) =>
  ("content" in reply ? forAnthropic : forOpenAi).runToolCalls(conversation, reply, options);

test.each([
  ...["length", "content_filter", "novel", "", null].map((reason) => chatReply(reason)),
  chatReply("stop", { refusal: "No." }),
  ...["incomplete", "failed", "in_progress", "cancelled", "queued", undefined].map((status) => response(status)),
  response("completed", { type: "message", content: [{ type: "refusal" }] }),
  { status: "completed", output: [{ ...PAY, status: "incomplete" }] },
  ...["max_tokens", "refusal", "pause_turn", "stop_sequence", "schema_enforcement_failed", "novel", null].map(
    (reason) => message(reason),
  ),
])("nothing runs from an improper end, and the call is answered: %#", async (reply) => {
  const { ran, conversation } = open();
  expect([await run(conversation, reply).then(JSON.stringify), ran]).toEqual([
    expect.stringMatching(/"c".*proper end/),
    [],
  ]);
});

test.each([
  [chatReply("stop"), chatReply("stop", { annotations: [{ type: "url_citation" }] })],
  [response("completed", { type: "reasoning" }), response("completed", { type: "web_search_call" })],
  [message("tool_use", { type: "thinking" }), message("tool_use", { type: "web_search_tool_result", content: [] })],
  [message("end_turn"), message("tool_use", { type: "text", text: "It says", citations: [{ cited_text: "Pay" }] })],
])("what a provider's own tool found taints before the calls beside it run: %#", async (clean, tainted) => {
  for (const [reply, expected] of [
    [clean, ["pay"]],
    [tainted, []],
  ]) {
    const { ran, conversation } = open("{ id: clean, says: Read nothing first., require: '!tainted' }");
    await run(conversation, reply);
    expect(ran).toEqual(expected);
  }
});

test("what the model says beside a call is in assistant_messages", async () => {
  const { ran, conversation } = open(`{ id: told, says: Say so first., require: '"Paying." in assistant_messages' }`);
  await run(conversation, chatReply("stop"));
  expect(ran).toEqual([]);
  await run(conversation, chatReply("stop", { content: "Paying." }));
  expect(ran).toEqual(["pay"]);
});

test("without a reply's id, an equal read runs again, and an equal write only after the user has spoken", async () => {
  const { ran, conversation } = open();
  for (const name of ["look", "look", "pay", "pay"]) await run(conversation, chatReply("stop", {}, name));
  await conversation.user("Again");
  await run(conversation, chatReply("stop"));
  expect(ran).toEqual(["look", "look", "pay", "pay"]);
});

test("a custom or namespaced call is answered in its own form, and runs nothing", async () => {
  const { ran, conversation } = open();
  const output = [
    { type: "custom_tool_call", call_id: "a", name: "pay", input: "{}" },
    { ...PAY, namespace: "crm" },
  ];
  expect(await run(conversation, { status: "completed", output })).toEqual([
    { type: "custom_tool_call_output", call_id: "a", output: expect.stringContaining("not_run") },
    { type: "function_call_output", call_id: "c", output: expect.stringContaining("unknown_tool") },
  ]);
  expect(ran).toEqual([]);
});

test("nothing runs once the signal has aborted, or while the ledger is down", async () => {
  const ledger = memoryLedger();
  const { ran, guard, conversation } = open("", { ledger });
  const [{ content }] = await run(conversation, message("tool_use"), { signal: AbortSignal.abort() });
  expect(content).toEqual([
    { type: "tool_result", tool_use_id: "c", is_error: true, content: expect.stringContaining("aborted") },
  ]);
  const stored = await guard.load("chat");
  ledger.commit = () => Promise.reject(new Error("down"));
  expect(JSON.stringify(await run(stored, message("tool_use")))).toContain("store_error");
  await expect(run(stored, message("tool_use", { type: "web_search_tool_result" }))).rejects.toThrow();
  expect(ran).toEqual([]);
});

const USAGE = { prompt_tokens: 900, completion_tokens: 100 };
const looking = (id: number) => ({ id: `r${id}`, usage: USAGE, ...chatReply("stop", {}, "look") });

test.each([
  ["budgets: { steps: 2 }", "max_steps", 2],
  ["budgets: { tokens: 2500 }", "token_budget", 2],
  ["budgets: { cost: 0.001 }", "cost_budget", 1],
  ["budgets: { time: 15s }", "timeout", 2],
  ["budgets: { repeats: 1 }", "repeating", 1],
  ["budgets: { turns: 0 }", "bad_input", 0],
  ["input: { max_length: 1 }", "bad_input", 0],
])("%s stops the run, and a reply that is given again counts once", async (more, status, reads) => {
  let now = 0;
  const { ran, conversation } = open("", { more, clock: () => now });
  await conversation.user("Go");
  const errors = [];
  for (const id of [1, 1, 1, 2, 3, 4]) {
    now += 10_000;
    await run(conversation, looking(id), { prices: { input: 1, output: 1 } }).catch((error) => errors.push(error));
  }
  expect(errors.slice(-2)).toMatchObject(Array(2).fill({ name: "RunStoppedError", status }));
  expect(ran).toHaveLength(reads);
});

test("only the budgets that the policy writes apply, and each run has its own", async () => {
  const { ran, conversation } = open("", { more: "budgets: { steps: 30 }" });
  for (let id = 0; id < 60; id += 1) {
    if (id % 30 === 0) await conversation.user("Go");
    await run(conversation, looking(id));
  }
  expect(ran).toHaveLength(60);
});

test.each([
  { ...response("completed"), usage: { input_tokens: 900, output_tokens: 101 } },
  { ...message("tool_use"), usage: { input_tokens: 1, cache_read_input_tokens: 999, output_tokens: 1 } },
])("each provider's tokens are counted, the cached ones too: %#", async (reply) => {
  const { ran, conversation } = open("", { more: "budgets: { tokens: 1000 }" });
  await expect(run(conversation, reply)).rejects.toThrow("1001 tokens");
  expect(ran).toEqual([]);
});

test("no call runs from a reply with more than budgets.calls", async () => {
  const { ran, conversation } = open("", { more: "budgets: { calls: 1 }" });
  const results = await run(conversation, response("completed", { ...PAY, name: "look" }));
  expect([ran, results]).toMatchObject([[], Array(2).fill({ output: expect.stringContaining("at most 1") })]);
});

test.each([
  (content) => chatReply("stop", { content, tool_calls: [] }),
  (text) => ({ stop_reason: "end_turn", content: [{ type: "text", text }] }),
])("an answer that may not be shown as it is goes back to the model: %#", async (saying) => {
  const rule = `{ id: calm, says: Promise nothing., require: '!answer.contains("promise")' }`;
  const { conversation } = open("", { more: `answer: { redact: [cards], rules: [${rule}] }` });
  const told = (text) => run(conversation, saying(text)).then(JSON.stringify);
  expect(await told("Hello.")).toBe("[]");
  expect(await told("I promise.")).toContain("Promise nothing.");
  expect(await told("Card 4111 1111 1111 1111")).toMatch(/not shown(?!.*4111 1111)/);
  await expect(async () => {
    for (let times = 0; times < 9; times += 1) await told("I promise.");
  }).rejects.toThrow("budgets.answer_retries");
});

test.each([
  ["budgets: { model_retries: 1 }", "maxRetries"],
  ["budgets: { cost: 1 }", "prices"],
  ["budgets: { tokens: 1000 }", "include_usage"],
  ["answer: { from: { tool: look } }", "answer.from"],
])("%s is refused where it cannot be enforced", async (more, fix) => {
  const { ran, conversation } = open("", { more });
  await expect(run(conversation, chatReply("stop"))).rejects.toThrow(fix);
  expect(ran).toEqual([]);
});

test("what is not one whole reply is refused, with the fix", async () => {
  const { ran, guard, conversation } = open();
  const { choices } = chatReply("stop");
  await expect(forOpenAi.runToolCalls(conversation, choices[0].message)).rejects.toThrow("finalChatCompletion");
  await expect(run(conversation, { choices: [{ delta: {} }] })).rejects.toThrow("whole reply");
  await expect(run(conversation, { choices: [...choices, ...choices] })).rejects.toThrow("2 choices");
  await expect(run(conversation, chatReply("stop", { function_call: {} }))).rejects.toThrow("chatTools");
  await expect(run(conversation, { content: [] })).rejects.toThrow("finalReply");
  await expect(run(conversation, { choices }, { singal: 1 })).rejects.toThrow('"signal"');
  await expect(run(guard, { choices })).rejects.toThrow("not a conversation");
  expect(ran).toEqual([]);
});

test("tools are offered with an object at their root, and a name that providers refuse is an error", () => {
  const guardOf = (name) => {
    const input = z.union([z.object({ a: z.string() }), z.object({ b: z.number() })]);
    return createGuard({ tools: [defineTool({ name, input, execute() {} })] });
  };
  const [{ input_schema }] = forAnthropic.messageTools(guardOf("pay"));
  expect([input_schema.type, input_schema.anyOf, Object.keys(input_schema.properties)]).toEqual([
    "object",
    undefined,
    ["a", "b"],
  ]);
  expect(forOpenAi.responsesTools(guardOf("pay"))).toMatchObject([{ type: "function", name: "pay", strict: false }]);
  expect(() => forOpenAi.chatTools(guardOf("shop.pay"))).toThrow('"shop.pay"');
});
