import {
  Agent,
  handoff,
  RunContext,
  setSensitiveDataLoggingEnabled,
  setTraceProcessors,
  setTracingDisabled,
  tool,
  toolNamespace,
  Usage,
  webSearchTool,
} from "@openai/agents";
import { parsePolicy } from "checkrein";
import { guardTools } from "checkrein/openai-agents";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { agentsRunner } from "../adapter/hosts.fixture.js";
import { lookUp, POLICY, REFUND, refund } from "../adapter/promises.fixture.js";
import { call, provider } from "../adapter/provider.fixture.js";

async function shop({ policy = POLICY, wire = undefined, config = {}, ...refunding } = {}) {
  const server = await provider();
  const [paid, events] = [[], []];
  const tools = [
    tool({
      name: "get_order",
      description: "",
      parameters: z.object({ id: z.string() }),
      execute: ({ id }) => ({ id, total: 300 }),
    }),
    tool({
      name: "refund",
      description: "",
      parameters: REFUND,
      execute: ({ amount }) => paid.push(amount),
      ...refunding,
    }),
  ];
  const onEvent = (event) => events.push(event);
  const conversation = guardTools({ tools, policy: policy ? parsePolicy(policy) : undefined, onEvent }).open();
  const runner = agentsRunner({ server, wire }, config);
  const agent = new Agent({ name: "Shop", model: "m", tools });
  const run = (given = agent, options = {}) =>
    runner.run(conversation.wrap(given, { runner, approver: "dana" }), "Help", options);
  return { server, paid, events, tools, conversation, runner, agent, run };
}

test.each([(agent) => agent, (agent) => handoff(agent)])(
  "agents reached by a handoff are guarded, and share the facts",
  async (link) => {
    const { server, paid, tools, run } = await shop();
    const billing = new Agent({ name: "Billing", model: "m", tools: [tools[1]] });
    const desk = new Agent({ name: "Desk", model: "m", tools: [tools[0]], handoffs: [link(billing)] });
    billing.handoffs.push(desk);
    server.play([lookUp, refund(5)], [call("transfer_to_Billing", {})], [refund(400), refund(10)], {}, [refund(20)]);
    const { lastAgent } = await run(desk);
    expect(server.told()[1]).toContain("not available");
    await run(lastAgent);
    expect(paid).toEqual([10, 20]);
  },
);

test("a handoff in a reply that was cut off does not happen", async () => {
  const { server, agent, run } = await shop();
  server.play({ calls: [call("transfer_to_Shop", {})], stop: "length" });
  const { lastAgent } = await run(new Agent({ name: "Desk", model: "m", handoffs: [agent] }));
  expect([lastAgent.name, server.told()]).toEqual(["Desk", [expect.stringContaining("cut off")]]);
});

test("a hosted tool, or one that the guard was not given, is refused unless it is named as unguarded", async () => {
  const { server, tools, runner, conversation } = await shop({ wire: "responses" });
  const agent = new Agent({ name: "Shop", model: "m", tools: [...tools, webSearchTool()] });
  expect(() => guardTools({ tools: agent.tools })).toThrow('"web_search" cannot be guarded: it is a hosted tool');
  expect(() => conversation.wrap(agent)).toThrow('does not know the tool "web_search"');
  await runner.run(
    guardTools({ tools: agent.tools, unguarded: ["web_search"] })
      .open()
      .wrap(agent, { runner }),
    "Hi",
  );
  expect(server.offered()).toEqual(["get_order", "refund", "web_search"]);
});

test("the tools of an MCP server are guarded like any other", async () => {
  const { server, tools, runner, run } = await shop();
  const callTool = vi.fn(async () => [{ type: "text", text: "paid" }]);
  const mcp = (name) => ({ name, listTools: async () => [{ name, inputSchema: z.toJSONSchema(REFUND) }], callTool });
  server.play([refund(10)], [lookUp], [refund(20)]);
  const agent = new Agent({ name: "Shop", model: "m", tools: [tools[0]], mcpServers: [mcp("refund") as never] });
  const guard = guardTools({ tools: await agent.getAllTools(new RunContext()), policy: parsePolicy(POLICY) });
  await runner.run(guard.open().wrap(agent, { runner }), "Refund");
  expect(callTool.mock.calls.map(([, args]) => args)).toEqual([{ order_id: "A1", amount: 20 }]);
  await expect(run(new Agent({ name: "Shop", model: "m", mcpServers: [mcp("wipe") as never] }))).rejects.toThrow(
    '"wipe"',
  );
});

test.each([true, false])("a JSON Schema tool with strict: %s keeps its required keys", async (strict) => {
  const { server, paid, run } = await shop({ policy: "", parameters: { ...z.toJSONSchema(REFUND) }, strict });
  server.play([call("refund", { order_id: "A1" })], [refund(10)]);
  await run();
  expect([paid, server.told()[0]]).toEqual([[10], expect.stringContaining("amount is required")]);
});

test("an agent that stops on a tool ends with that tool's denial", async () => {
  const { server, paid, agent, run } = await shop();
  server.play([refund(10)]);
  const { finalOutput } = await run(agent.clone({ toolUseBehavior: "stop_on_first_tool" }));
  expect([paid, JSON.parse(finalOutput).error]).toEqual([[], "missing_fact"]);
});

test("the tools run nothing for a model that was not wrapped", async () => {
  const { server, paid, agent, runner, conversation } = await shop({ policy: "" });
  server.play([refund(10)]);
  await runner.run(conversation.wrap(agent).clone({ model: "m" }), "Refund");
  expect([paid, server.told()]).toEqual([[], [expect.stringContaining("did not see")]]);
});

test("alwaysApprove does not waive the policy for later calls", async () => {
  const { server, paid, runner, run } = await shop();
  server.play([lookUp], [refund(110)], [refund(120)]);
  const { state, interruptions, lastAgent } = await run();
  state.approve(interruptions[0], { alwaysApprove: true });
  await runner.run(lastAgent, state);
  expect(paid).toEqual([110]);
});

test("a conditional needsApproval gets parsed arguments", async () => {
  const parameters = z.object({ amount: z.number().overwrite((n) => n * 100) });
  const { server, paid, run } = await shop({
    policy: "",
    parameters,
    needsApproval: async (_, { amount }) => amount > 150,
  });
  server.play([call("refund", { amount: 1 }), call("refund", { amount: 2 })]);
  expect((await run()).interruptions).toHaveLength(1);
  expect(paid).toEqual([100]);
});

test.each([false, true])("with tracing: %s, an errorFunction neither hides a throw nor leaks it", async (tracing) => {
  const spans = [];
  const quiet = async () => {};
  const onSpanEnd = async (span) => void spans.push(span);
  setTraceProcessors([
    { onTraceStart: quiet, onTraceEnd: quiet, onSpanStart: quiet, onSpanEnd, shutdown: quiet, forceFlush: quiet },
  ]);
  setTracingDisabled(!tracing);
  onTestFinished(() => setTracingDisabled(true));
  const execute = () => Promise.reject(new Error("hunter2"));
  const { server, conversation, run } = await shop({
    policy: "",
    execute,
    errorFunction: (_, error) => String(error),
    config: { tracingDisabled: !tracing },
  });
  server.play([refund(10)]);
  await run();
  expect(conversation.unknown()).toHaveLength(1);
  expect(server.told()).toEqual([expect.not.stringContaining("hunter2")]);
  expect(spans.some((span) => span.spanData.type === "function" && span.error)).toBe(tracing);
});

test("a tool with an output schema can be denied, and still returns its result", async () => {
  const { server, run } = await shop({
    wire: "responses",
    outputSchema: z.object({ id: z.string() }),
    execute: () => ({ id: "r1" }),
  });
  server.play([refund(10)], [lookUp], [refund(10)]);
  await run();
  expect(server.told()).toEqual([expect.stringContaining("get_order"), expect.any(String), '{"id":"r1"}']);
});

test.each(["approve", "reject"])("a tool in a namespace is checked and held under its own name: %s", async (answer) => {
  const { paid, tools, runner, conversation } = await shop();
  const replies = [lookUp, refund(150)].map(({ name, text }) => [
    { type: "function_call", callId: name, name, namespace: "shop", arguments: text },
  ]);
  const done = [
    { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text: "Done." }] },
  ];
  const model = { getResponse: async () => ({ usage: new Usage(), output: replies.shift() ?? done }) } as never;
  const agent = conversation.wrap(
    new Agent({ name: "Shop", model, tools: toolNamespace({ name: "shop", description: "Shop", tools }) }),
    { approver: "dana" },
  );
  const { state, interruptions } = await runner.run(agent, "Refund");
  state[answer](interruptions[0]);
  await runner.run(agent, state);
  expect([paid, conversation.pending()]).toEqual([answer === "approve" ? [150] : [], []]);
});

test.each([
  [{ model: "gpt-5.4" }, {}],
  [{}, {}],
  [{}, { model: "gpt-5.4", modelSettings: { temperature: 0.3 } }],
  [{ model: "m", modelSettings: { topP: 0.5 } }, { modelSettings: { temperature: 0.3 } }],
  [{ prompt: { promptId: "p1" } }, {}],
])("the request for an agent with %j on a runner with %j is unchanged", async (settings, config) => {
  const { server, tools, runner, run } = await shop({ wire: "responses", config });
  const agent = new Agent({ name: "Shop", tools, ...settings });
  await runner.run(agent, "Help");
  await run(agent);
  expect(server.requests[1]).toEqual(server.requests[0]);
});

test("listeners are kept, and a filter's message is not the user's", async () => {
  const { server, events, agent, run } = await shop();
  const ended = vi.fn();
  agent.on("agent_tool_end", ended);
  server.play([lookUp]);
  const callModelInputFilter = ({ modelData }) =>
    modelData.input.length > 1
      ? { ...modelData, input: [...modelData.input, { role: "user", content: "Be brief" }] }
      : modelData;
  await run(agent, { callModelInputFilter });
  expect(ended).toHaveBeenCalledOnce();
  expect(events.filter(({ type }) => type === "run_started")).toMatchObject([{ input: "Help" }]);
});

test("a default that differs each time is the same for the rules, the approver and the tool", async () => {
  const parameters = REFUND.extend({ reference: z.string().default(() => crypto.randomUUID()) });
  const given = [];
  const { server, conversation, run } = await shop({ parameters, execute: (args) => given.push(args) });
  server.play([lookUp], [refund(150)]);
  await run();
  const [{ approvalId, args }] = conversation.pending();
  await conversation.resolve(approvalId, { approve: true, by: "dana" });
  expect(given).toEqual([args]);
  expect(args.reference).toHaveLength(36);
});

test("with the SDK's sensitive logging on, a failed refinement is still bad_args", async () => {
  setSensitiveDataLoggingEnabled(true);
  onTestFinished(() => setSensitiveDataLoggingEnabled(false));
  const execute = vi.fn();
  const { server, conversation, run } = await shop({
    parameters: REFUND.refine(({ amount }) => amount !== 13),
    execute,
  });
  server.play([lookUp], [refund(13)]);
  await run();
  expect([execute.mock.calls, conversation.unknown()]).toEqual([[], []]);
  expect(server.told().at(-1)).toContain("bad_args");
});

test.each([
  ["throws", { execute: () => Promise.reject(new Error("down")) }],
  ["passes its own timeout", { timeoutMs: 5, execute: () => new Promise(() => {}) }],
])("a write that resolve runs is unknown if it %s", async (_, refunding) => {
  const { server, conversation, run } = await shop(refunding);
  server.play([lookUp], [refund(150)]);
  await run();
  const outcome = await conversation.resolve(conversation.pending()[0].approvalId, { approve: true, by: "dana" });
  expect(outcome.status).toBe("unknown");
});
