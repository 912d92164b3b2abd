import { describe, expect, test } from "vitest";
import { createGuard, parsePolicy } from "../../index.js";
import { remarksOn } from "../remarks.js";
import { answer, CEILING, lines, lookUp, refund, replayed, shop, source, TOOLS, user } from "../replay.fixture.js";

const history = [user("Refund A."), ...lookUp()];
const [tooMuch] = refund(500);
const whole = [...history, tooMuch];

describe("no call is passed over in silence", () => {
  test.each([
    ["one message as the output", { input: history, output: tooMuch }],
    ["a list as the response", { messages: history, response: [tooMuch] }],
    ["a completion", { messages: history, completion: { choices: [{ message: tooMuch }] } }],
    ["a message beside the history", { messages: history, message: tooMuch }],
    ["a history beside the input", { input: [history[0]], history: whole }],
    ["a history that ends with the output", { history: whole, output: [tooMuch] }],
    ["an output that begins with the input", { input: { messages: history }, output: { messages: whole } }],
    ["a conversation a level down", { id: "c", data: { messages: whole } }],
    ["conversations by name", { first: [user("Hi.")], second: whole }],
    ["two lists of conversations", { train: [{ messages: [user("Hi.")] }], test: [{ messages: whole }] }],
  ])("with %s, each is judged once", async (_, record) => {
    expect(await replayed(lines(record))).toMatchObject({ verdicts: ["allow", "policy"], broken: [] });
  });

  test("conversations that are held by name keep their names", async () => {
    const { conversations } = await replayed(lines({ a: whole, b: { messages: whole } }, { id: 7, data: { whole } }));
    expect(conversations.map(({ id }) => id)).toEqual(["a", "b", "7"]);
  });

  const toolInvocations = [
    { state: "result", step: 0, toolCallId: "a", toolName: "get_order", args: { id: "A" }, result: { total: 1 } },
    { state: "call", step: 1, toolCallId: "b", toolName: "get_invoice", args: { id: "A" } },
  ];
  const parts = toolInvocations.flatMap((one) => [
    { type: "step-start" },
    { type: "tool-invocation", toolInvocation: one },
  ]);

  test.each([{ toolInvocations }, { toolInvocations, parts }])("AI SDK 4's UI messages: %#", async (fields) => {
    expect((await replayed(lines([{ role: "assistant", content: "", ...fields }]))).verdicts).toEqual([
      "allow",
      "allow",
    ]);
  });

  test("a call that is logged as a block and in `tool_calls` is one call", async () => {
    const content = [{ type: "tool_use", id: "c", name: "get_order", input: { id: "A" } }];
    expect((await replayed(lines([{ ...lookUp()[0], content }]))).verdicts).toEqual(["allow"]);
  });

  test("a shell command of the Responses API, which the application runs, is judged", async () => {
    const item = { type: "shell_call", call_id: "s", action: { commands: ["ls"] } };
    const { calls, verdicts } = await replayed(lines([item, { type: "shell_call_output", call_id: "s", output: [] }]));
    expect([calls[0].tool, calls[0].arguments, verdicts]).toEqual(["shell", '{"commands":["ls"]}', ["unknown_tool"]]);
  });

  test.each([
    [[answer("earlier", {}), ...history], CEILING, "1 tool result without a call"],
    [[{ type: "mcp_call", name: "refund" }, ...history], CEILING, "1 call that the provider ran"],
    [history, `${CEILING}facts: [blocked]\n`, "What the host puts in blocked"],
  ])("the report says what it could not judge: %#", async (log, policy, remark) => {
    expect(remarksOn((await replayed(lines(log), { policy })).tally).join()).toContain(remark);
  });
});

test("a call without a time takes the latest time before it", async () => {
  const policy = shop(`rules: [{ id: late, says: In March., require: 'now >= timestamp("2025-03-01")' }]`);
  const messages = [
    ...lookUp(),
    ...refund(1),
    { ...user("Again."), metadata: { createdAt: "2025-03-02" } },
    ...refund(1),
  ];
  const { verdicts } = await replayed(lines({ timestamp: "2025-02-01", messages }), { policy });
  expect(verdicts).toEqual(["allow", "policy", "allow"]);
});

describe("a trace", () => {
  async function trace() {
    const events = [];
    const tools = TOOLS.map((tool) => ({ ...tool, execute: () => ({ total: 100 }) }));
    const conversation = createGuard({ tools, policy: parsePolicy(CEILING), onEvent: (e) => events.push(e) }).open();
    await conversation.call("get_order", { id: "A" });
    await conversation.call("refund", { id: "A", amount: 1 });
    return events;
  }

  test("that was exported twice as it grew counts each call once", async () => {
    const events = await trace();
    const exports = [events.slice(0, 2), events, events].map((some, at) => source(lines(...some), `run-${at}`));
    expect(await replayed(exports)).toMatchObject({ verdicts: ["allow", "allow"], broken: [] });
  });

  test("that withholds a call's arguments leaves the call out, and says so", async () => {
    const events = (await trace()).map((one) =>
      one.tool === "refund" ? { ...one, args: undefined, arguments: "" } : one,
    );
    const { verdicts, tally } = await replayed(lines(...events));
    expect(verdicts).toEqual(["allow"]);
    expect(remarksOn(tally).join()).toContain("1 call whose arguments the trace withholds");
  });

  test.each([
    ['context.user == "u1"', undefined, "undetermined"],
    ['context.user == "u1"', { user: "u1" }, "allow"],
    ['context.user == "u1"', {}, "policy"],
    ["!has(context.banned)", undefined, "allow"],
    ["has(context.admin)", undefined, "policy"],
  ])("without a context, under %s and the context %j, gives %s", async (condition, context, verdict) => {
    const policy = shop(`rules: [{ id: who, says: Known., require: '${condition}' }]`);
    expect((await replayed(lines(...(await trace())), { policy, context })).verdicts).toEqual(["allow", verdict]);
  });
});
