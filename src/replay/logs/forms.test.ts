import { jsonSchema, stepCountIs, streamText } from "ai";
import { describe, expect, test } from "vitest";
import { describe as describeOutcome } from "../../conversation/describe.js";
import { loopback, packages } from "../../models/loopback.fixture.js";
import { answer, calling, lines, lookUp, refund, replayed, shop, TOOLS, user } from "../replay.fixture.js";

const EXPECTED = ["missing_fact", "allow", "policy", "allow"];
const TWICE = shop("limits: [{ id: twice, says: One refund., max: 1 }]");

describe("what real packages write", () => {
  const turns = [
    { blocks: [{ text: "One moment." }, { name: "refund", args: '{"id":"A","amount":5}' }] },
    { blocks: [{ name: "get_order", args: '{"id":"A"}' }] },
    { blocks: [500, 50].map((amount) => ({ name: "refund", args: JSON.stringify({ id: "A", amount }) })) },
    { blocks: [{ text: "Done." }] },
  ];
  const tools = Object.fromEntries(
    TOOLS.map(({ name, input }) => [
      name,
      { inputSchema: jsonSchema(input), strict: false, execute: () => ({ total: 100 }) },
    ]),
  );

  test.each(packages(/v3/))("$name: the request, the model messages and the UI messages agree", async (provider) => {
    const { url, requests } = await loopback(turns);
    const model = provider.create({ baseURL: url, apiKey: "test-key" });
    const providerOptions = { openai: { store: false } };
    const result = streamText({
      model,
      tools,
      prompt: "Refund A.",
      stopWhen: stepCountIs(5),
      maxOutputTokens: 100,
      providerOptions,
    });
    let ui: unknown;
    const onFinish = ({ messages }) => {
      ui = messages;
    };
    await result.toUIMessageStream({ onFinish }).pipeTo(new WritableStream());
    for (const record of [requests.at(-1), (await result.response).messages, ui]) {
      expect(await replayed(lines(record))).toMatchObject({ verdicts: EXPECTED, broken: [] });
    }
  });
});

describe("containers", () => {
  const messages = [user("Refund A."), ...refund(5), ...lookUp(), ...refund(500), ...refund(50)];
  const [sent, last] = [messages.slice(0, -2), messages.at(-2)];

  test.each([
    ["an object around a list", (id) => lines({ id, messages })],
    ["another name for the list", () => lines({ model: "m", transcript: messages })],
    ["a bare list", () => lines(messages)],
    ["a pretty bare list", () => JSON.stringify(messages, null, 2)],
    ["a list of conversations", (id) => JSON.stringify([{ id, messages }])],
    ["a list of lists", () => JSON.stringify([messages], null, 1)],
    ["an object around conversations", (id) => lines({ conversations: [{ id, messages }] })],
    [
      "a request beside its response",
      () => lines({ request: { messages: sent }, response: { choices: [{ message: last }] } }),
    ],
    ["a batch line", (id) => lines({ custom_id: id, body: { messages } })],
    ["a message on each line", (id) => lines(...messages.map((message) => ({ session_id: id, message })))],
  ])("%s keeps conversations apart", async (_, write) => {
    const { conversations, verdicts, broken } = await replayed(write("a") + write("b").replace("Refund A.", "Again."));
    expect([verdicts, broken]).toEqual([[...EXPECTED, ...EXPECTED], []]);
    expect(new Set(conversations.map(({ id }) => id)).size).toBe(2);
  });

  test("a file of messages without ids is one conversation, named by its place", async () => {
    const { conversations, verdicts } = await replayed(`\n${lines(...messages)}`);
    expect([conversations.map(({ id }) => id), verdicts]).toEqual([["log:2"], EXPECTED]);
  });

  test("a Responses request with text as its input keeps the user's words", async () => {
    const policy =
      'version: 1\ntools: { get_order: { rules: [{ id: r, says: Named., require: "args.id in user_messages" }] } }';
    const output = [{ type: "function_call", call_id: "c", name: "get_order", arguments: '{"id":"A"}' }];
    const { verdicts } = await replayed(lines({ input: "A", output }, { input: "B", output }), { policy });
    expect(verdicts).toEqual(["allow", "policy"]);
  });

  test.each([
    [{ hello: 1 }, "is not a conversation, a message or a trace event. Its keys are hello."],
    [{ messages: [user("Hi."), 7] }, "message 2 is in no form that replay reads."],
    [{ messages: [{ role: "assistant", tool_calls: {} }] }, "`tool_calls` cannot be read."],
    [
      { messages: [...lookUp(), { role: "assistant", tool_calls: [{ function: {} }] }] },
      "a tool call cannot be read. `name`",
    ],
  ])("%j is reported with its line, and the rest is replayed", async (record, cause) => {
    const { verdicts, broken } = await replayed(lines({ id: 1, messages }, record, { id: 2, messages }));
    expect(verdicts).toEqual([...EXPECTED, ...EXPECTED]);
    expect(broken).toEqual([expect.stringMatching(/^2: /)]);
    expect(broken[0]).toContain(cause);
  });
});

describe("results", () => {
  const [a, b] = ["A", "B"].map((id) => ["x", "get_order", { id }]);

  test.each([
    [
      "an id that an earlier turn used",
      [calling(b), answer("x", { total: 1 }), calling(a), answer("x", { total: 100 })],
    ],
    ["an id that an unanswered turn used", [calling(b), calling(a), answer("x", { total: 100 })]],
    ["one id twice in a turn", [calling(b, a), answer("x", { total: 1 }), answer("x", { total: 100 })]],
    ["results in another order", [calling(a, b.with(0, "y")), answer("y", { total: 1 }), answer("x", { total: 100 })]],
    ["no ids", [calling(b.with(0, null), a.with(0, null)), answer(null, { total: 1 }), answer(null, { total: 100 })]],
    ["a result after the user spoke again", [calling(a), user("Well?"), answer("x", { total: 100 })]],
    [
      "the older function_call",
      [
        { role: "assistant", function_call: { name: "get_order", arguments: '{"id":"A"}' } },
        { role: "function", name: "get_order", content: '{"total":100}' },
      ],
    ],
  ])("each finds its call, with %s", async (_, messages) => {
    const { verdicts } = await replayed(lines([...messages, ...refund(100), ...refund(101)]));
    expect(verdicts.slice(-2)).toEqual(["allow", "policy"]);
  });

  test("a late result teaches nothing before it comes", async () => {
    const late = [calling(a), user("Well?"), ...refund(1), answer("x", { total: 100 }), ...refund(1)];
    expect((await replayed(lines(late))).verdicts).toEqual(["allow", "missing_fact", "allow"]);
  });

  const use = { role: "assistant", content: [{ type: "tool_use", id: "x", name: "get_order", input: { id: "A" } }] };
  const sdk = (output) => ({ role: "tool", content: [{ type: "tool-result", toolCallId: "x", output }] });

  test.each([
    ["Anthropic's is_error", user([{ type: "tool_result", tool_use_id: "x", content: '{"total":1}', is_error: true }])],
    ["the AI SDK's error output", sdk({ type: "error-json", value: { total: 1 } })],
    ["an error in checkrein's style", answer("x", { error: "not_found", total: 1 })],
    ["no result", user("Hello?")],
  ])("%s leaves no fact", async (_, message) => {
    expect((await replayed(lines([use, message, ...refund(1)]))).verdicts).toEqual(["allow", "missing_fact"]);
  });

  const outcome = (status) => describeOutcome({ status, callId: "x", code: "policy", problems: [] }, 100);

  test.each([
    ["was refused in the AI SDK", sdk({ type: "execution-denied" }), "allow"],
    ["the guard denied", sdk({ type: "text", value: outcome("denied") }), "allow"],
    ["the guard held", sdk({ type: "json", value: JSON.parse(outcome("held")) }), "allow"],
    ["had its result withheld", sdk({ type: "text", value: outcome("withheld") }), "rate_limit"],
    ["may have run", sdk({ type: "text", value: outcome("unknown") }), "rate_limit"],
    ["has no result", user("Hello?"), "rate_limit"],
  ])("a call that %s counts only if it could have happened", async (_, message, verdict) => {
    const log = [...lookUp(), calling(["x", "refund", { id: "A", amount: 1 }]), message, ...refund(1)];
    expect((await replayed(lines(log), { policy: TWICE })).verdicts.at(-1)).toBe(verdict);
  });

  test("tool results and system prompts are not the user's words", async () => {
    const policy =
      'version: 1\ntools: { get_order: { effect: read, rules: [{ id: r, says: Silence., require: "size(user_messages) == 0" }] } }';
    const log = [{ role: "system", content: "Hi." }, use, user([{ type: "tool_result", tool_use_id: "x" }]), use];
    expect((await replayed(lines(log), { policy })).verdicts).toEqual(["allow", "allow"]);
  });

  test("a result may be any JSON, even one that cannot be made into text", async () => {
    const content = [{ type: { toString: 1 }, state: "x" }];
    const log = [use, { role: "tool", content }, { role: "assistant", content }, use, sdk(content[0])];
    expect(await replayed(lines(log))).toMatchObject({ verdicts: ["allow", "allow"], broken: [] });
  });

  test("a tool that the provider ran is not judged", async () => {
    const content = [
      { type: "server_tool_use", id: "s", name: "web_search", input: {} },
      { type: "tool-call", toolCallId: "t", toolName: "web_search", input: {}, providerExecuted: true },
    ];
    const log = [{ type: "web_search_call", id: "w" }, { role: "assistant", content }, use];
    expect(await replayed(lines(log))).toMatchObject({ verdicts: ["allow"], broken: [] });
  });
});

test.each([
  ['{"id":"A","id":"B"}', "appears twice"],
  ['{"id":12345678901234567891}', "would be rounded"],
])("arguments logged as the object %s keep their fault", async (input, fault) => {
  const blocks = [`"type":"tool_use","name":"get_order"`, `"type":"tool-call","toolName":"get_order"`];
  const log = blocks.map(
    (block, id) => `{"id":${id},"messages":[{"role":"assistant","content":[{${block},"input":${input}}]}]}`,
  );
  const { calls, verdicts } = await replayed(log.join("\n"));
  expect(verdicts).toEqual(["bad_json", "bad_json"]);
  expect(calls[0].judgement.problems[0].message).toContain(fault);
});
