import { createOpenAI } from "@ai-sdk/openai-v4";
import { generateText, stepCountIs, tool } from "ai-v7";
import { parsePolicy } from "checkrein";
import { guardTools } from "checkrein/ai-sdk";
import { describe, expect, test, vi } from "vitest";
import { aiSdk, aiSdkModel } from "../adapter/hosts.fixture.js";
import { keepsItsPromises, REFUND, refund } from "../adapter/promises.fixture.js";
import { provider } from "../adapter/provider.fixture.js";

vi.mock("ai", () => import("ai-v7"));

describe.each([false, true])("AI SDK 7, streaming: %s", (stream) =>
  keepsItsPromises(aiSdk(createOpenAI as never), stream),
);

test("toolApproval cannot approve what the policy holds", async () => {
  const server = await provider();
  const paid = [];
  const tools = { refund: tool({ inputSchema: REFUND, execute: ({ amount }) => paid.push(amount) }) };
  const rule = "{ id: large, says: A person approves more., require: args.amount <= 100, otherwise: ask }";
  const policy = parsePolicy(`version: 1\ntools: { refund: { rules: [${rule}] } }`);
  const conversation = guardTools({ tools, policy }).open();
  const wrapped = conversation.wrap({ model: aiSdkModel({ server }, createOpenAI as never), tools });
  server.play([refund(10), refund(150)]);
  await generateText({ ...wrapped, toolApproval: () => "approved", stopWhen: stepCountIs(3), prompt: "Refund" });
  expect([paid, conversation.pending().length]).toEqual([[10], 1]);
});
