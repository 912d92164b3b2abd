// Compiled by types.slow.test.ts, and never run.
import { Agent, tool as agentTool, run } from "@openai/agents";
import { generateText, streamText, tool } from "ai";
import { tool as chainTool, createAgent, createMiddleware } from "langchain";
import { z } from "zod";
import * as aiSdk from "../ai-sdk/index.js";
import * as langChain from "../langchain/index.js";
import * as openAi from "../openai-agents/index.js";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const schema = z.object({ amount: z.number() });

const tools = { refund: tool({ inputSchema: schema, execute: async ({ amount }) => ({ paid: amount }) }) };
const wrapped = aiSdk.guardTools({ tools }).open().wrap({ model: "any", tools });
true satisfies Same<typeof wrapped.tools, typeof tools>;
const [result] = (await generateText({ ...wrapped, prompt: "" })).staticToolResults;
true satisfies Same<NonNullable<typeof result>["output"], { paid: number }>;
// @ts-expect-error: there is no such tool
streamText({ ...wrapped, prompt: "", activeTools: ["wipe"] });
// @ts-expect-error: a guard must be opened for each conversation
aiSdk.guardTools({ tools }).wrap;

const refund = agentTool<typeof schema, { user: string }>({
  name: "refund",
  description: "",
  parameters: schema,
  execute: () => "",
});
const agent = new Agent<{ user: string }, typeof schema>({ name: "Shop", tools: [refund], outputType: schema });
const guarded = openAi.guardTools({ tools: agent.tools }).open().wrap(agent);
true satisfies Same<typeof guarded, typeof agent>;
(await run(guarded, "", { context: { user: "u1" } })).finalOutput?.amount satisfies number | undefined;
openAi.guardTools({ tools: [refund] });

const chained = [chainTool(({ amount }) => amount, { name: "refund", schema })];
const counter = createMiddleware({ name: "counter", stateSchema: z.object({ count: z.number().default(0) }) });
const conversation = langChain.guardTools({ tools: chained }).open();
const chain = createAgent(
  conversation.wrap({ model: "any", tools: chained, middleware: [counter], responseFormat: schema }),
);
const state = await chain.invoke({ messages: [] });
true satisfies Same<typeof state.structuredResponse, { amount: number }>;
true satisfies Same<typeof state.count, number>;
createAgent(conversation.wrap({ model: "any", tools: [chainTool(() => "", { name: "inline", schema })] }));
