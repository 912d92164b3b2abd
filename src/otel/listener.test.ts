import { AsyncLocalStorage } from "node:async_hooks";
import { type Context, context, ROOT_CONTEXT, SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { createGuard, ModelError, parsePolicy, runAgent } from "checkrein";
import { fromAiSdk } from "checkrein/models";
import { otelListener } from "checkrein/otel";
import { scriptedModel } from "checkrein/testing";
import { expect, test } from "vitest";

const storage = new AsyncLocalStorage<Context>();
const manager = {
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (active, work, self, ...args) => storage.run(active, () => work.apply(self, args)),
  bind: (_, target) => target,
  enable: () => manager,
  disable: () => manager,
};
context.setGlobalContextManager(manager);

const policy = parsePolicy(`
version: 1
name: shop
tools:
  refund:
    rules:
      - { id: ceiling, says: At most 500., require: args.amount <= 500 }
      - { id: large, says: A person approves over 100., require: args.amount <= 100, otherwise: ask }
      - { id: odd, says: Not 13., require: args.amount != 13, mode: shadow }
answer:
  rules:
    - { id: polite, says: No shouting., require: "!answer.contains('!')" }
`);
const refund = (amount: number, note = "") => ({ name: "refund", arguments: JSON.stringify({ amount, note }) });

function shop(options = {}) {
  const exporter = new InMemorySpanExporter();
  let open = 0;
  const counter = { onStart: () => open++, onEnd: () => open--, forceFlush: async () => {}, shutdown: async () => {} };
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter), counter] }).getTracer(
    "test",
  );
  const onEvent = otelListener({ tracer, ...options });
  const tool = {
    name: "refund",
    input: { type: "object", properties: { amount: { type: "number" }, note: { type: "string" } } },
    execute({ amount, note }) {
      if (amount === 7) throw new Error(`Broke on ${note}`);
      return amount === 8 ? { error: `No such ${note}` } : { note };
    },
  };
  const guard = createGuard({ tools: [tool], policy, onEvent });
  const spans = (name = "") => exporter.getFinishedSpans().filter((span) => span.name.startsWith(name));
  return { guard, tracer, onEvent, spans, open: () => open };
}

const parentOf = (span) => span.parentSpanContext?.spanId;
const idOf = (span) => span.spanContext().spanId;
const msOf = ([seconds, nanos]) => seconds * 1000 + nanos / 1e6;

test("a run is a span that holds its model turns and calls, each with its verdict and rules", async () => {
  const { guard, spans, open } = shop();
  const model = scriptedModel([
    { calls: [refund(900)] },
    { calls: [refund(13)] },
    { text: "Done!" },
    { text: "Done." },
  ]);
  const run = await runAgent({ guard, model, input: "Refund it" });
  const [root] = spans("invoke_agent shop");
  expect(root.attributes).toMatchObject({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.conversation.id": run.conversation.id,
    "gen_ai.usage.input_tokens": run.usage.inputTokens,
    "checkrein.run.status": "ok",
  });
  expect(spans("chat ").map((span) => span.kind)).toEqual(Array(4).fill(SpanKind.CLIENT));
  expect(spans("execute_tool refund").map((span) => span.attributes)).toMatchObject([
    {
      "gen_ai.tool.name": "refund",
      "checkrein.verdict": "deny",
      "checkrein.code": "policy",
      "checkrein.rules": ["ceiling"],
    },
    { "checkrein.verdict": "allow", "checkrein.outcome": "ok", "checkrein.would_deny.rules": ["odd"] },
  ]);
  expect(spans("check_answer")[0].attributes["checkrein.rules"]).toEqual(["polite"]);
  for (const span of spans().filter((one) => one !== root)) {
    expect([parentOf(span), span.status.code]).toEqual([idOf(root), SpanStatusCode.UNSET]);
    expect(msOf(span.startTime)).toBeGreaterThanOrEqual(msOf(root.startTime));
    expect(msOf(span.endTime)).toBeLessThanOrEqual(msOf(root.endTime));
  }
  expect(open()).toBe(0);
});

test("runs that overlap each nest under their own caller's span, and so does a bare call", async () => {
  const { guard, tracer, spans } = shop();
  const within = (name: string, work: () => Promise<unknown>) =>
    tracer.startActiveSpan(name, (span) => work().finally(() => span.end()));
  const run = () => runAgent({ guard, model: scriptedModel([{ calls: [refund(1)] }, { text: "Done." }]), input: "Go" });
  await Promise.all([
    within("a", run),
    within("b", run),
    within("direct", () => guard.open().call("refund", { amount: 1 })),
  ]);
  const traceOf = (name: string) =>
    spans()
      .find((span) => span.name === name)
      ?.spanContext().traceId;
  const sizes = ["a", "b", "direct"].map(
    (name) => spans().filter((span) => span.spanContext().traceId === traceOf(name)).length,
  );
  expect(sizes).toEqual([5, 5, 2]);
});

test("a held run leaves no span open while it waits, and goes on in a new one", async () => {
  const { guard, spans, open } = shop({ agent: "refunds" });
  const model = scriptedModel([{ calls: [refund(200)] }, { text: "Done." }]);
  const { conversation, pending } = await runAgent({ guard, model, input: "Go" });
  expect(open()).toBe(0);
  await conversation.resolve(pending[0].approvalId, { approve: true, by: "a person" });
  await runAgent({ conversation, model });
  expect(spans("invoke_agent refunds").map((span) => span.attributes["checkrein.run.status"])).toEqual(["held", "ok"]);
  expect(spans("execute_tool").map((span) => span.attributes["checkrein.verdict"])).toEqual(["hold", "allow"]);
  expect(spans("decide_approval")[0].attributes["checkrein.approval.approved"]).toBe(true);
});

test("failures set error.type and the error status", async () => {
  const { guard, spans } = shop();
  await guard.open().call("refund", { amount: 7 });
  const model = { name: "m", provider: "acme", generate: () => Promise.reject(new ModelError("Down.")) };
  await runAgent({ guard, model, input: "Go" });
  expect(spans().map(({ name, attributes, status }) => [name, attributes["error.type"], status.code])).toEqual([
    ["execute_tool refund", "tool_error", SpanStatusCode.ERROR],
    ["chat m", "model_error", SpanStatusCode.ERROR],
    ["invoke_agent shop", "model_error", SpanStatusCode.ERROR],
  ]);
  expect(spans("invoke_agent")[0].attributes["gen_ai.provider.name"]).toBe("acme");
});

test.each([
  [{ text: "Done." }, "stop"],
  [{ calls: [refund(1)] }, "tool_call"],
  [{ calls: [refund(1)], stop: "length" }, "length"],
  [{ stop: "refusal" }, "content_filter"],
  [{ stop: "malformed" }, "error"],
])("the reply %j has the conventions' finish reason %s", async (turn, reason) => {
  const { guard, spans } = shop({ content: true });
  await runAgent({ guard, model: scriptedModel([turn, { text: "Done." }]), input: "Go" });
  const { attributes } = spans("chat")[0];
  expect(attributes["gen_ai.response.finish_reasons"]).toEqual([reason]);
  expect(JSON.parse(attributes["gen_ai.output.messages"])[0].finish_reason).toBe(reason);
});

test.each([
  ["amazon-bedrock", "aws.bedrock"],
  ["bedrock.anthropic.messages", "aws.bedrock"],
  ["azure.responses", "azure.ai.openai"],
  ["google.generative-ai", "gcp.gemini"],
  ["google.vertex.chat", "gcp.vertex_ai"],
  ["mistral.chat", "mistral_ai"],
  ["xai.responses", "x_ai"],
  ["anthropic.messages", "anthropic"],
  ["openai.chat", "openai"],
])("the AI SDK's provider %s is %s", async (provider, name) => {
  const { guard, spans } = shop();
  const doStream = () => Promise.reject(new Error("Down."));
  await runAgent({
    guard,
    model: fromAiSdk({ specificationVersion: "v3", provider, modelId: "m", doStream }),
    input: "Go",
  });
  expect(spans().map(({ attributes }) => attributes["gen_ai.provider.name"])).toEqual([name, name]);
});

test("a look-up, a withheld result and a reload each have a span, and none holds what was hidden", async () => {
  const { onEvent, spans } = shop({ content: true });
  const tools = ["balance", "read"].map((name) => ({
    name,
    input: { type: "object" },
    execute: () => ({ owner: "private" }),
  }));
  const policy = parsePolicy(`
version: 1
tools:
  balance: { effect: read, hidden: true }
  read:
    fetch: { account: { tool: balance, args: {} } }
    rules: [{ id: open, says: It is open., require: account.owner != "" }]
    result: { rules: [{ id: own, says: Only your own., require: result.owner == "me" }] }
`);
  const guard = createGuard({ tools, policy, onEvent });
  await guard.open().call("read", {});
  await guard.reload(policy, { by: "an operator" });
  expect(
    spans().map(({ name, attributes }) => [name, attributes["checkrein.outcome"], attributes["checkrein.rules"]]),
  ).toEqual([
    ["fetch balance", "ok", undefined],
    ["execute_tool read", "withheld", ["own"]],
    ["reload_policy", undefined, undefined],
  ]);
  expect(JSON.stringify(spans().map(({ attributes }) => attributes))).not.toContain("private");
});

test("an unknown option is refused", () => {
  expect(() => otelListener({ contents: true })).toThrow('Did you mean "content"?');
});

async function everythingSaid(text: string, options = {}) {
  const { guard, spans } = shop(options);
  const calls = [1, 7, 8, 900].map((amount) => refund(amount, text));
  const model = scriptedModel([{ calls: [...calls, { name: text, arguments: text }] }, { text }]);
  await runAgent({ guard, model, input: text });
  await runAgent({ guard, model: { name: "m", generate: () => Promise.reject(new Error(text)) }, input: text });
  return JSON.stringify(spans().map(({ name, attributes, events, status }) => ({ name, attributes, events, status })));
}

test("nothing that a user, a model or a tool wrote is in a span by default", async () => {
  expect(await everythingSaid("private words")).not.toContain("private");
});

test("content, when it is on, is redacted", async () => {
  const key = `sk-ant-api03-${"aB3dE9".repeat(15)}`;
  const said = await everythingSaid(`hello\n4242424242424242\n${key}\nsam@example.com`, { content: true });
  for (const name of ["input.messages", "output.messages", "tool.call.arguments", "tool.call.result"]) {
    expect(said).toMatch(new RegExp(`"gen_ai.${name}":"[[{].{0,90}hello`));
  }
  expect(said).not.toMatch(/4242424242424242|aB3dE9|sam@example/);
});

test("a conversation that is used without the loop opens no span that would never end", async () => {
  const { guard, spans, open } = shop();
  const conversation = guard.open();
  await conversation.user("Refund it");
  await conversation.call("refund", { amount: 1 });
  expect([spans().length, open()]).toEqual([1, 0]);
});

test("a run that never ends is closed after an idle hour, or when 10,000 newer conversations have come", () => {
  const { onEvent, spans, open } = shop();
  const hear = (conversationId: string, at: number, body: object) =>
    onEvent({ version: 1, conversationId, run: 1, seq: 1, at, ...body });
  const turn = { type: "model_replied", model: "m", step: 1, stop: "end", calls: [], usage: {}, ms: 0 };
  hear("idle", 0, turn);
  hear("crowded out", 3_600_000, turn);
  expect(open()).toBe(1);
  for (let count = 0; count < 10_000; count += 1) hear(`${count}`, 3_600_001, { type: "run_started", input: "Hi" });
  expect(open()).toBe(0);
  expect(spans("invoke_agent").map((span) => span.attributes["error.type"])).toEqual(["abandoned", "abandoned"]);
});
