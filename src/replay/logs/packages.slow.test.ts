import { awaitAllCallbacks } from "@langchain/core/callbacks/promises";
import { mapChatMessagesToStoredMessages } from "@langchain/core/messages";
import { RunCollectorCallbackHandler } from "@langchain/core/tracers/run_collector";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { generateText, jsonSchema, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { createAgent, FakeToolCallingModel, tool } from "langchain";
import { expect, test } from "vitest";
import { lines, replayed, TOOLS } from "../replay.fixture.js";

const calls = [
  ["get_order", { id: "A" }],
  ["refund", { id: "A", amount: 5 }],
  ["refund", { id: "A", amount: 500 }],
];

const EXPECTED = { verdicts: ["allow", "allow", "policy"], broken: [], conversations: [{}] };

test("the spans that the AI SDK writes give each call once", async () => {
  const exporter = new InMemorySpanExporter();
  const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer("t");
  let n = 0;
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  const model = new MockLanguageModelV3({
    doGenerate: async () => {
      const call = calls[n++];
      return {
        warnings: [],
        usage,
        finishReason: { unified: call ? "tool-calls" : "stop" },
        content: [
          call
            ? { type: "tool-call", toolCallId: `c${n}`, toolName: call[0], input: JSON.stringify(call[1]) }
            : { type: "text", text: "Done" },
        ],
      };
    },
  });
  await generateText({
    model,
    prompt: "Go",
    stopWhen: stepCountIs(5),
    experimental_telemetry: { isEnabled: true, tracer },
    tools: Object.fromEntries(
      TOOLS.map((t) => [t.name, { inputSchema: jsonSchema(t.input), execute: () => ({ total: 100 }) }]),
    ),
  });
  const spans = exporter.getFinishedSpans().map((s) => ({
    traceId: "t".repeat(32),
    spanId: s.spanContext().spanId,
    name: s.name,
    attributes: s.attributes,
    startTimeUnixNano: String(BigInt(s.startTime[0]) * 1000000000n + BigInt(s.startTime[1])),
  }));
  expect(await replayed(lines(...spans))).toMatchObject(EXPECTED);
});

test("LangChain's serialised messages, its stored messages and its runs agree", async () => {
  const model = new FakeToolCallingModel({
    toolCalls: [...calls.map(([name, args], n) => [{ name, args, id: `c${n}` }]), []],
  });
  const agent = createAgent({
    model,
    tools: TOOLS.map((t) => tool(async () => ({ total: 100 }), { name: t.name, description: "d", schema: t.input })),
  });
  const collector = new RunCollectorCallbackHandler();
  const { messages } = await agent.invoke(
    { messages: [{ role: "user", content: "Go" }] },
    { callbacks: [collector], configurable: { thread_id: "x" } },
  );
  await awaitAllCallbacks();
  for (const records of [[messages], [mapChatMessagesToStoredMessages(messages)], collector.tracedRuns])
    expect(await replayed(lines(...records))).toMatchObject(EXPECTED);
});
