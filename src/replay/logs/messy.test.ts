import { describe, expect, test } from "vitest";
import { answer, CEILING, calling, lines, lookUp, refund, replayed, user } from "../replay.fixture.js";

const json = JSON.stringify;
const args = { id: "A", amount: 500 };
const [tooMuch] = refund(500);
const tagged = json({ name: "refund", arguments: args });
const history = [user("Refund A."), ...lookUp()];
const time = (second) => new Date(Date.UTC(2026, 0, 1, 0, 0, second, 1)).toISOString();
const onceOnly = CEILING.replace("repeatable: true", "");

describe("a call is found", () => {
  const said = (content) => ({ role: "assistant", content });
  const uiPart = { type: "dynamic-tool", toolName: "refund", toolCallId: "c", state: "input-available", input: args };

  test.each([
    ["a chat message as JSON text", said(json(tooMuch))],
    ["a UI message as JSON text", said(json({ role: "assistant", parts: [uiPart] }))],
    ["UI parts as JSON text", said(json([{ type: "step-start" }, uiPart]))],
    ["Bedrock's blocks as JSON text", said(json([{ toolUse: { toolUseId: "c", name: "refund", input: args } }]))],
    ["Gemini's parts as JSON text", said(json([{ functionCall: { name: "refund", args } }]))],
    ["blocks whose type comes last", said(json([{ id: "c", input: args, name: "refund", type: "tool_use" }]))],
    ["tags in a text block", said([{ type: "text", text: `<tool_call>${tagged}</tool_call>` }])],
    ["Mistral's mark", said(`[TOOL_CALLS][${tagged}]`)],
    ["a role of its own", { role: "function_call", content: tagged }],
    ["a turn of its own", { from: "tool_call", value: tagged }],
    ["camel case", { role: "assistant", toolCalls: tooMuch.tool_calls }],
  ])("in %s", async (_, message) => {
    expect(await replayed(lines([...history, message]))).toMatchObject({ verdicts: ["allow", "policy"], broken: [] });
  });

  test("but not in a model's message that a user pasted", async () => {
    expect(await replayed(lines([...history, user(json(tooMuch))]))).toMatchObject({ verdicts: ["allow"], broken: [] });
  });

  const span = (attributes) => ({ traceId: "t", spanId: "s", name: "refund", attributes });
  test.each([
    [
      "OpenLLMetry",
      span({ "traceloop.span.kind": "tool", "traceloop.entity.input": json({ args: [], kwargs: args }) }),
    ],
    ["Langfuse", span({ "langfuse.observation.type": "generation", "langfuse.observation.output": json(tooMuch) })],
    [
      "the Agents SDKs",
      {
        object: "trace.span",
        id: "s",
        trace_id: "t",
        span_data: { type: "function", name: "refund", input: json(args) },
      },
    ],
    [
      "a Langfuse export",
      { id: "s", traceId: "t", type: "GENERATION", startTime: time(0), output: json(json(tooMuch)) },
    ],
  ])("in a span of %s", async (_, record) => {
    const { calls, broken } = await replayed(lines(record));
    expect({ broken, calls: calls.length }).toEqual({ broken: [], calls: 1 });
    expect(calls[0].judgement.code).not.toBe("bad_args");
  });
});

test.each([
  ["a reply that is cut short", { messages: history, response: json({ message: tooMuch }).slice(0, -9) }],
  ["a stream's events", { messages: history, response: `data: ${json({ choices: [{ delta: tooMuch }] })}\n\n` }],
  ["a stored message that is cut short", { role: "assistant", content: json(tooMuch).slice(0, -9) }],
  ["a tag without JSON", { role: "assistant", content: "<tool_call>\nrefund(500)\n</tool_call>" }],
  ["a tool's span without arguments", { traceId: "t", spanId: "s", attributes: { "gen_ai.tool.name": "refund" } }],
  ["an unknown chat", { type: "chat", session_id: "other", turns: [{ action: "refund" }] }],
])("%s is an error, even after a line of Claude Code", async (_, record) => {
  const { broken } = await replayed(lines({ type: "ai-title", sessionId: "s" }, record));
  expect(broken).toEqual([expect.stringMatching(/^2: /)]);
});

test.each([
  ["a Python dict", "{'total': 900}"],
  ["JSON text in quotes", json(json({ total: 900 }))],
  ["a Python dict around JSON text", `{'result': '${json({ total: 900 })}'}`],
])("a result may be %s", async (_, content) => {
  const log = lines([history[0], history[1], { ...history[2], content }, tooMuch]);
  expect((await replayed(log)).verdicts).toEqual(["allow", "allow"]);
});

test.each([
  ["Claude Code's mode", { type: "mode", mode: "normal", sessionId: "s" }],
  ["a Langfuse score of a session", { project_id: "p", trace_id: null, value: 1, data_type: "NUMERIC" }],
  ["a LangGraph thread that never ran", { thread_id: "t", status: "idle", values: null }],
])("%s is bookkeeping", async (_, record) => {
  expect(await replayed(lines(record, history))).toMatchObject({ verdicts: ["allow"], broken: [] });
});

test("a batch's reply joins its request", async () => {
  const reply = { custom_id: "r", response: { body: { choices: [{ message: tooMuch }] } } };
  const log = lines({ custom_id: "r", body: { messages: history } }, reply);
  expect((await replayed(log)).verdicts).toEqual(["allow", "policy"]);
});

test.each([
  ["an ADK session that is saved again", (events) => ({ id: "session", appName: "shop", events }), 4],
  ["Gemini's requests with ids of their own", (contents) => ({ id: contents.length, contents }), 0],
])("a call counts once in %s", async (_, record, length) => {
  const later = Array.from({ length }, () => [user("Well?"), { role: "assistant", content: "Wait." }]);
  const log = lines(record(history), record([...history, ...later.flat(), tooMuch]));
  expect((await replayed(log)).verdicts).toEqual(["allow", "policy"]);
});

test("a chain of responses may give every call one id", async () => {
  const turn = (at, input, name, sent) => ({
    request: { previous_response_id: at > 0 ? `resp_${at - 1}` : null, input: [input] },
    response: { id: `resp_${at}`, output: [{ type: "function_call", call_id: "c", name, arguments: json(sent) }] },
  });
  const found = { type: "function_call_output", call_id: "c", output: json({ total: 900 }) };
  const log = lines(turn(0, user("Refund A."), "get_order", { id: "A" }), turn(1, found, "refund", args));
  expect((await replayed(log)).verdicts).toEqual(["allow", "allow"]);
});

test("Pydantic AI's runs may come newest first", async () => {
  const message = (second, part) => ({ conversation_id: "c", parts: [{ ...part, timestamp: time(second) }] });
  const run = (second) => [
    message(second, { part_kind: "user-prompt", content: "Again." }),
    {
      ...message(second + 1, { part_kind: "tool-call", tool_name: "refund", tool_call_id: `r${second}`, args }),
      timestamp: time(second + 1),
    },
  ];
  const lookedUp = [
    message(0, { part_kind: "tool-call", tool_name: "get_order", tool_call_id: "g", args: { id: "A" } }),
    message(1, { part_kind: "tool-return", tool_name: "get_order", tool_call_id: "g", content: { total: 900 } }),
  ];
  const { verdicts } = await replayed(lines(run(20), run(10), lookedUp), { policy: onceOnly });
  expect(verdicts).toEqual(["allow", "allow", "allow"]);
});

test("a plain prefix is known from any conversation of the logs", async () => {
  const log = lines(
    [user("One."), calling(["c", "shop_get_order", { id: "A" }])],
    [user("Two."), calling(["c", "shop_refund", args])],
  );
  expect((await replayed(log)).calls.map(({ tool }) => tool)).toEqual(["get_order", "refund"]);
});

test("the same words in two formats are two conversations", async () => {
  const gemini = [user("Refund A."), { role: "model", parts: [{ functionCall: { name: "refund", args } }] }];
  const hermes = [user("Refund A."), { from: "gpt", value: `<tool_call>${tagged}</tool_call>` }];
  expect((await replayed(lines(gemini, hermes))).conversations).toHaveLength(2);
});

describe("traced runs", () => {
  const run = (second, trace_id, run_type, fields) => ({
    id: `run-${second}`,
    trace_id,
    run_type,
    start_time: time(second),
    extra: { metadata: { thread_id: "thread" } },
    ...fields,
  });
  const found = run(1, "a", "tool", { name: "get_order", inputs: { id: "A" }, outputs: { total: 900 } });
  const paid = (second, trace) => run(second, trace, "tool", { name: "refund", inputs: args, outputs: { paid: 1 } });

  test("a write that is made again in a later trace is no duplicate", async () => {
    const { verdicts } = await replayed(lines(found, paid(2, "a"), paid(3, "b"), paid(4, "b")), { policy: onceOnly });
    expect(verdicts).toEqual(["allow", "allow", "allow", "duplicate"]);
  });

  test("the user may say the same in two traces", async () => {
    const turn = (second, trace, input) =>
      run(second, trace, "chain", { inputs: { input }, outputs: { output: "Ok." }, end_time: time(second + 2) });
    const log = lines(
      turn(0, "a", "Find A."),
      found,
      turn(4, "b", "Yes."),
      paid(5, "b"),
      turn(8, "c", "Yes."),
      paid(9, "c"),
    );
    expect((await replayed(log, { policy: onceOnly })).verdicts).toEqual(["allow", "allow", "allow"]);
  });

  test("a run that is logged as it starts and as it ends counts once", async () => {
    const output = answer("call_0123456789abcdef", { total: 900 });
    const log = lines({ ...found, outputs: null }, { ...found, outputs: { output } });
    expect((await replayed(log)).verdicts).toEqual(["allow"]);
  });

  test("a graph that is sent one message gives back the earlier ones, which count once", async () => {
    const turn = (second, messages) =>
      run(second, `t${second}`, "chain", {
        inputs: { messages: [messages.findLast(({ role }) => role === "user")] },
        outputs: { messages },
      });
    const log = lines(turn(0, history), turn(5, [...history, user("All of it."), tooMuch]));
    expect((await replayed(log)).verdicts).toEqual(["allow", "policy"]);
  });

  test("an embedding is no conversation", async () => {
    const embedding = { id: "e", traceId: "t", type: "EMBEDDING", startTime: time(0), input: "A teapot" };
    expect((await replayed(lines(embedding, history))).conversations).toHaveLength(1);
  });
});

describe("a result is found", () => {
  test("in a JSON-RPC envelope", async () => {
    const content = [{ type: "text", text: json({ total: 900 }) }];
    const log = [calling(["c", "get_order", { id: "A" }]), answer("c", { jsonrpc: "2.0", id: 1, result: { content } })];
    expect((await replayed(lines([...log, tooMuch]))).verdicts).toEqual(["allow", "allow"]);
  });

  const call = (...calls) => ({ from: "function_call", value: json(calls) });
  const observation = (value) => ({ from: "observation", value: json(value) });
  const lookUps = call(...["A", "B"].map((id) => ({ name: "get_order", arguments: { id } })));
  const refunds = call(...["A", "B"].map((id) => ({ name: "refund", arguments: { id, amount: 500 } })));

  test("in a list that answers parallel calls", async () => {
    const { verdicts } = await replayed(lines([lookUps, observation([{ total: 100 }, { total: 900 }]), refunds]));
    expect(verdicts).toEqual(["allow", "allow", "policy", "allow"]);
  });

  test("but a list stays whole if the other call has its own result", async () => {
    const results = [observation([{ total: 900 }, { total: 900 }]), observation({ total: 100 })];
    const { verdicts } = await replayed(lines([lookUps, ...results, refunds]));
    expect(verdicts[2]).not.toBe("allow");
    expect(verdicts[3]).toBe("policy");
  });
});
