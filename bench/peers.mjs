// Each runtime plays the same run with a model that answers at once: one refund in each step, then an answer.
import assert from "node:assert/strict";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { Agent, tool as agentsTool, Runner, setTracingDisabled, Usage } from "@openai/agents";
import { generateText, stepCountIs, tool } from "ai";
import { runAgent } from "checkrein";
import { AIMessage, createAgent, tool as langchainTool } from "langchain";
import { z } from "zod";
import { refund, refundText, shop } from "./shop.mjs";

setTracingDisabled(true);
for (const name of ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING", "LANGCHAIN_TRACING_V2"]) {
  process.env[name] = "false";
}

const INPUT = "Refund order A1.";
const ANSWER = "Done.";
const description = "Refund part of an order.";
const schema = z.object({
  order_id: z.string().max(40),
  amount: z.number(),
  currency: z.string(),
  method: z.string(),
  reason: z.string().max(200),
});

/** Gives the arguments of each step's call in turn, and undefined for the step that answers. */
function script(steps) {
  const texts = Array.from({ length: steps - 1 }, (_, n) => refundText(n));
  let step = -1;
  return () => {
    step = (step + 1) % steps;
    return { step, id: `call_${step}`, text: texts[step] };
  };
}

export function checkrein(steps) {
  const guard = shop({ input: schema });
  const next = script(steps);
  const model = {
    name: "instant",
    async generate() {
      const { step, id, text } = next();
      // The first step learns the fact that the refunds need.
      const call = {
        type: "call",
        name: step === 0 ? "get_order" : "refund",
        arguments: step === 0 ? "{}" : text,
        wireId: id,
      };
      return {
        parts: [text ? call : { type: "text", text: ANSWER }],
        stop: "end",
        usage: { inputTokens: 10, outputTokens: 5 },
      };
    },
  };
  let allRan = false;
  return async () => {
    const run = await runAgent({ guard, model, input: INPUT, budgets: { steps } });
    // A step has three events only if its call ran. Reading them redacts them, so only the first run does.
    allRan ||= run.events.length === 3 * steps + 1;
    assert.ok(run.answer === ANSWER && allRan);
  };
}

export function aiSdk(steps) {
  const next = script(steps);
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
  const model = {
    specificationVersion: "v3",
    provider: "bench",
    modelId: "instant",
    supportedUrls: {},
    async doGenerate() {
      const { id, text } = next();
      const part = text
        ? { type: "tool-call", toolCallId: id, toolName: "refund", input: text }
        : { type: "text", text: ANSWER };
      return { content: [part], finishReason: { unified: text ? "tool-calls" : "stop" }, usage, warnings: [] };
    },
  };
  const tools = { refund: tool({ description, inputSchema: schema, execute: refund }) };
  return async () => {
    const run = await generateText({ model, tools, prompt: INPUT, stopWhen: stepCountIs(steps) });
    assert.ok(run.text === ANSWER && run.steps.length === steps && run.steps[0].toolResults.length === 1);
  };
}

export function openAiAgents(steps) {
  const next = script(steps);
  const answer = {
    type: "message",
    role: "assistant",
    status: "completed",
    content: [{ type: "output_text", text: ANSWER }],
  };
  const model = {
    async getResponse() {
      const { id, text } = next();
      const call = { type: "function_call", callId: id, name: "refund", arguments: text, status: "completed" };
      return { usage: new Usage({ inputTokens: 10, outputTokens: 5 }), output: [text ? call : answer] };
    },
  };
  const tools = [agentsTool({ name: "refund", description, parameters: schema, execute: refund })];
  const agent = new Agent({ name: "shop", model, tools });
  const runner = new Runner({ tracingDisabled: true });
  return async () => assert.equal((await runner.run(agent, INPUT, { maxTurns: steps })).finalOutput, ANSWER);
}

export function langChain(steps) {
  const next = script(steps);
  class Instant extends BaseChatModel {
    _llmType() {
      return "instant";
    }
    bindTools = () => this;
    async _generate() {
      const { id, text } = next();
      const calls = text ? [{ type: "tool_call", id, name: "refund", args: JSON.parse(text) }] : [];
      return {
        generations: [{ text: "", message: new AIMessage({ content: text ? "" : ANSWER, tool_calls: calls }) }],
      };
    }
  }
  const agent = createAgent({
    model: new Instant({}),
    tools: [langchainTool(refund, { name: "refund", description, schema })],
  });
  return async () => {
    const { messages } = await agent.invoke(
      { messages: [{ role: "user", content: INPUT }] },
      { recursionLimit: steps * 3 },
    );
    assert.ok(messages.length === steps * 2 && messages.at(-1).content === ANSWER);
  };
}
