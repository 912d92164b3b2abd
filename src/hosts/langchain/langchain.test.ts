import { StructuredTool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver } from "@langchain/langgraph";
import { parsePolicy } from "checkrein";
import { guardTools, RunStoppedError } from "checkrein/langchain";
import { createAgent, humanInTheLoopMiddleware, ToolMessage, todoListMiddleware, tool, toolStrategy } from "langchain";
import { expect, test } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { langChainModel } from "../adapter/hosts.fixture.js";
import { lookUp, POLICY, REFUND, refund } from "../adapter/promises.fixture.js";
import { call, provider } from "../adapter/provider.fixture.js";

const HELP = { messages: [{ role: "user", content: "Help" }] };
const THREAD = { configurable: { thread_id: "t1" } };

async function shop({ policy = POLICY, change = (tools, _paid) => tools, unguarded = [], ...params } = {}) {
  const server = await provider();
  const paid = [];
  const tools = change(
    [
      tool(({ id }) => ({ id, total: 300 }), { name: "get_order", schema: z.object({ id: z.string() }) }),
      tool(({ amount }) => paid.push(amount), { name: "refund", schema: REFUND }),
    ],
    paid,
  );
  const conversation = guardTools({ tools, unguarded, policy: policy ? parsePolicy(policy) : undefined }).open();
  const wrapped = conversation.wrap(
    {
      model: langChainModel({ server }),
      tools,
      checkpointer: new MemorySaver(),
      ...params,
    },
    { approver: "dana" },
  );
  const agent = createAgent(wrapped);
  const resume = (answer) => agent.invoke(new Command({ resume: answer }), THREAD);
  return { server, paid, conversation, wrapped, agent, resume, run: () => agent.invoke(HELP, THREAD) };
}

test("a conversation serves one thread", async () => {
  const { server, agent, run } = await shop();
  await run();
  await expect(agent.invoke(HELP, { configurable: { thread_id: "t2" } })).rejects.toThrow('belongs to the thread "t1"');
  expect(server.requests).toHaveLength(1);
});

test("an agent that has lost the middleware runs nothing", async () => {
  const { server, paid, wrapped } = await shop({ policy: "" });
  server.play([refund(10)]);
  await createAgent({ ...wrapped, middleware: [] }).invoke(HELP, THREAD);
  expect([paid, server.told()]).toEqual([[], [expect.stringContaining("without its guard")]]);
});

test("a held call interrupts as LangChain's own middleware does", async () => {
  const { server, paid, run, resume } = await shop();
  server.play([lookUp], [refund(150, "held")]);
  const action = {
    name: "refund",
    args: { order_id: "A1", amount: 150 },
    description: expect.stringContaining("more than 100"),
  };
  expect((await run()).__interrupt__).toMatchObject([
    { value: { type: "tool_approval", tool_call_id: "held", ...action, actionRequests: [action] } },
  ]);
  await resume({ type: "approve" });
  expect(paid).toEqual([150]);
});

test.each([true, "yes", { type: "edit" }, { decisions: [] }, { decisions: [{ type: "approve" }, { type: "reject" }] }])(
  "the answer %j is a rejection",
  async (answer) => {
    const { server, paid, conversation, run, resume } = await shop();
    server.play([lookUp], [refund(150)]);
    await run();
    await resume(answer);
    expect([paid, conversation.pending()]).toEqual([[], []]);
  },
);

test("a call that another rule holds after its approval is asked about again", async () => {
  const limit = "      - { id: day, says: A person approves past 200., sum: args.amount, max: 200, otherwise: ask }\n";
  const { server, paid, run, resume } = await shop({ policy: POLICY + limit });
  server.play([lookUp], [refund(150), refund(60)]);
  await run();
  expect((await resume({ type: "approve" })).__interrupt__[0].value.description).toContain("past 200");
  await resume({ type: "reject" });
  expect(paid).toEqual([60]);
});

test("an edit that starts from the request's arguments is transformed once", async () => {
  const schema = z.object({ order_id: z.string(), amount: z.number().transform((amount) => amount * 1.5) });
  const change = ([order], paid) => [order, tool(({ amount }) => paid.push(amount), { name: "refund", schema })];
  const { server, paid, run, resume } = await shop({ change });
  server.play([lookUp], [refund(100)]);
  const [editedAction] = (await run()).__interrupt__[0].value.actionRequests;
  await resume({ type: "edit", editedAction });
  expect(paid).toEqual([150]);
});

test("an edit approves a held call with changed arguments, which the tool keeps through its own pause", async () => {
  const asking = (paid) =>
    tool((args) => paid.push([args.amount, interrupt("Card?")]), { name: "refund", schema: REFUND });
  const { server, paid, run, resume } = await shop({ change: ([order], paid) => [order, asking(paid)] });
  server.play([lookUp], [refund(150)]);
  await run();
  await resume({ type: "edit", editedAction: { name: "refund", args: { order_id: "A1", amount: 120 } } });
  await resume("visa");
  expect(paid).toEqual([[120, "visa"]]);
});

test.each([
  ["tool_calls", [10]],
  ["length", []],
])("a finish reason of %s that the provider repeats is read once", async (reason, expected) => {
  const { server, paid, agent } = await shop({ policy: "" });
  server.play({ calls: [refund(10)], stop: reason === "length" ? reason : undefined, repeatsReason: true });
  for await (const _ of await agent.stream(HELP, { ...THREAD, streamMode: "messages" }));
  expect(paid).toEqual(expected);
});

test("under streamEvents, a blocked answer is not streamed", async () => {
  const policy = `${POLICY}answer: { rules: [{ id: a, says: No., require: 'answer != "Secret"' }] }`;
  const { server, agent } = await shop({ policy });
  server.play({ text: "Secret" });
  let shown = "";
  for await (const message of (await agent.streamEvents(HELP, { ...THREAD, version: "v3" })).messages)
    for await (const text of message.text) shown += text;
  expect(shown).toBe("Done.");
  server.play({ text: "Secret" });
  for await (const { event, data } of agent.streamEvents(HELP, { ...THREAD, version: "v2" }))
    if (event === "on_chat_model_stream") shown += data.chunk.text;
  expect(shown).toBe("Done.Done.");
});

test("a message that is sent again after its run broke off is the same run, although the checkpointer has both", async () => {
  const { server, paid, agent } = await shop({ policy: "version: 1\ntools: { refund: {} }\nbudgets: { steps: 2 }" });
  server.play([refund(10)], [refund(10)], [refund(10)]);
  for (const _ of [1, 2]) {
    const error = await agent.invoke({ messages: "Refund" }, THREAD).catch((thrown) => thrown);
    expect(error.cause).toBeInstanceOf(RunStoppedError);
  }
  expect(paid).toEqual([10]);
});

test("without a checkpointer, a held call ends the run and does not run", async () => {
  const { server, paid, run } = await shop({ checkpointer: undefined });
  server.play([lookUp], [refund(150)]);
  await expect(run()).rejects.toThrow("checkpointer");
  expect(paid).toEqual([]);
});

test.each([
  [20, [20]],
  [400, []],
])("a reviewer's edit to %d is what is checked", async (amount, expected) => {
  const { server, paid, run, resume } = await shop({
    middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
  });
  server.play([lookUp], [refund(10)]);
  await run();
  await resume({ decisions: [{ type: "edit", editedAction: { name: "refund", args: { order_id: "A1", amount } } }] });
  expect(paid).toEqual(expected);
});

test.each([100, 200])("a tool's own interrupt works, and its %d is counted once", async (amount) => {
  const asking = (paid) =>
    tool((args) => paid.push([args.amount, interrupt("Which card?")]), { name: "refund", schema: REFUND });
  const { server, paid, conversation, run, resume } = await shop({ change: ([order], paid) => [order, asking(paid)] });
  server.play([lookUp], [refund(amount)]);
  let paused = await run();
  if (amount > 100) paused = await resume({ type: "approve" });
  expect(paused.__interrupt__[0].value).toBe("Which card?");
  await resume("visa");
  expect([paid, conversation.unknown()]).toEqual([[[amount, "visa"]], []]);
});

test("a tool that other middleware adds must be known to the guard", async () => {
  const middleware = [todoListMiddleware()];
  await expect((await shop({ middleware })).run()).rejects.toThrow('does not know the tool "write_todos"');
  const { server, run } = await shop({ middleware, unguarded: ["write_todos"] });
  const todos = [{ content: "Refund", status: "pending" }];
  server.play([call("write_todos", { todos: 3 })], [call("write_todos", { todos })]);
  expect((await run()).todos).toEqual(todos);
});

test("a provider's tool is refused unless it is named as unguarded", async () => {
  const change = (tools) => [...tools, { type: "web_search" }];
  await expect(shop({ change })).rejects.toThrow('"web_search" cannot be guarded');
  expect((await shop({ change, unguarded: ["web_search"] })).wrapped.tools).toContainEqual({ type: "web_search" });
});

class OrderTool extends StructuredTool {
  name = "get_order";
  description = "";
  schema = z3.object({ id: z3.string().transform((id) => `A${id}`) });
  #total = 300;
  async _call({ id }) {
    return { id, total: this.#total };
  }
}
const ORDER = { name: "get_order", schema: z.object({ id: z.string() }) };
const FOUND = '{"id":"A1","total":300}';

test.each([
  ["a class with zod 3", new OrderTool(), { id: "1" }],
  ["a string tool", tool((id) => ({ id, total: 300 }), { name: "get_order" }), { input: "A1" }],
  [
    "content and an artifact",
    tool(() => [FOUND, "pdf"], { ...ORDER, responseFormat: "content_and_artifact" }),
    { id: "A1" },
  ],
  [
    "a command",
    tool((_, { toolCall }) => new Command({ update: { messages: [new ToolMessage(FOUND, toolCall.id)] } }), ORDER),
    { id: "A1" },
  ],
])("facts are learnt from %s", async (_, order, args) => {
  const { server, paid, run } = await shop({ change: ([, refunding]) => [order, refunding] });
  server.play([call("get_order", args)], [refund(10)]);
  await run();
  expect([server.told()[0], paid]).toEqual([FOUND, [10]]);
});

test("structured output passes", async () => {
  const responseFormat = toolStrategy(z.object({ done: z.boolean() }));
  const { server, run } = await shop({ responseFormat });
  server.play([lookUp], [call(responseFormat[0].name, { done: true })]);
  expect((await run()).structuredResponse).toEqual({ done: true });
});

test("under streamEvents v3, nothing runs that was cut off, broken or rounded", async () => {
  const { server, paid, agent } = await shop({ policy: "" });
  const texts = ['"amount":9007199254740993}', '"amount":', '"amount":1,"amount":250}', '"amount":5}'];
  server.play(
    { calls: [refund(10)], stop: "length" },
    texts.map((rest) => call("refund", `{"order_id":"A1",${rest}`)),
  );
  await (await agent.streamEvents(HELP, { ...THREAD, version: "v3" })).output;
  expect([paid, server.told().length]).toEqual([[5], 5]);
});

test.each([
  ["a value", () => ({ id: "A1", card: "4111 1111 1111 1111" })],
  [
    "a command",
    (_, { toolCall }) =>
      new Command({ update: { messages: [new ToolMessage("A1 4111 1111 1111 1111", toolCall.id)] } }),
  ],
])("no stream shows %s before it is redacted, or what a fetch read", async (_, find) => {
  const policy = `version: 1
tools:
  get_order: { effect: read, result: { redact: [cards] } }
  refund:
    fetch: { order: { tool: get_order, args: { id: args.order_id } } }
    rules: [{ id: found, says: It exists., require: order != null }]`;
  const { server, paid, agent } = await shop({ policy, change: ([, refunding]) => [tool(find, ORDER), refunding] });
  server.play([lookUp], [refund(10)]);
  const events = [];
  for await (const { data } of agent.streamEvents(HELP, { ...THREAD, version: "v2" }))
    events.push(JSON.stringify(data));
  expect([paid, server.told()[0]]).toEqual([[10], expect.stringContaining("A1")]);
  expect(events.filter((event) => event.includes("4111 "))).toEqual([]);
});

test("structured output is checked and redacted as an answer", async () => {
  const responseFormat = toolStrategy(z.object({ note: z.string() }));
  const rule = `{ id: a, says: No., require: '!answer.contains("promise")' }`;
  const { server, run } = await shop({
    responseFormat,
    policy: `${POLICY}answer: { redact: [cards], rules: [${rule}] }`,
  });
  server.play(...["I promise", "To 4111 1111 1111 1111"].map((note) => [call(responseFormat[0].name, { note })]));
  expect((await run()).structuredResponse).toEqual({ note: expect.stringMatching(/^To [^4]+$/) });
});

test("a graph that goes on after its call was decided elsewhere does not ask again", async () => {
  const { server, paid, conversation, agent, run } = await shop();
  server.play([lookUp], [refund(150)]);
  await run();
  await conversation.resolve(conversation.pending()[0].approvalId, { approve: true, by: "dana" });
  const { __interrupt__, messages } = await agent.invoke(null, THREAD);
  expect([__interrupt__, messages.at(-1).text, paid]).toEqual([undefined, "Done.", [150]]);
});
