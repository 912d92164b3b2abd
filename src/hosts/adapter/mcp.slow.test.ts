import { fileURLToPath } from "node:url";
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { MemorySaver } from "@langchain/langgraph";
import { loadMcpTools } from "@langchain/mcp-adapters";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent, getAllMcpTools, MCPServerStdio, RunContext } from "@openai/agents";
import { generateText, stepCountIs } from "ai";
import { parsePolicy } from "checkrein";
import * as forAiSdk from "checkrein/ai-sdk";
import * as forLangChain from "checkrein/langchain";
import * as forAgents from "checkrein/openai-agents";
import { createAgent } from "langchain";
import { expect, onTestFinished, test } from "vitest";
import { agentsRunner, aiSdkModel, langChainModel } from "./hosts.fixture.js";
import { call, provider } from "./provider.fixture.js";

const SERVER = { command: process.execPath, args: [fileURLToPath(new URL("mcp-server.fixture.mjs", import.meta.url))] };
const policy = parsePolicy(`
version: 1
tools:
  get_order: { effect: read, result: { redact: [cards] }, remember: [{ as: orders, key: result.id }] }
  refund:
    needs: { order: "orders[args.id]" }
    rules: [{ id: odd, says: A person decides., require: args.id != "python", otherwise: ask }]
`);

async function withAgents(server, settings, made) {
  const mcp = new MCPServerStdio({ name: "shop", ...SERVER });
  await mcp.connect();
  onTestFinished(() => mcp.close());
  const tools = made ? { tools: await getAllMcpTools([made(mcp)]) } : { mcpServers: [mcp] };
  const agent = new Agent({ name: "Shop", model: "m", ...tools });
  const conversation = forAgents.guardTools({ tools: await agent.getAllTools(new RunContext()), ...settings }).open();
  const runner = agentsRunner({ server });
  await runner.run(conversation.wrap(agent, { runner }), "Refund");
  return conversation;
}

const HOSTS = {
  async "AI SDK"(server, settings) {
    const client = await createMCPClient({ transport: new Experimental_StdioMCPTransport(SERVER) });
    onTestFinished(() => client.close());
    const tools = await client.tools();
    const conversation = forAiSdk.guardTools({ tools, ...settings }).open();
    const wrapped = conversation.wrap({ model: aiSdkModel({ server }), tools });
    await generateText({ ...wrapped, stopWhen: stepCountIs(5), prompt: "Refund" });
    return conversation;
  },
  "OpenAI Agents": (server, settings) => withAgents(server, settings, undefined),
  "OpenAI Agents, with getAllMcpTools": (server, settings) => withAgents(server, settings, forAgents.withWholeResults),
  async LangChain(server, settings) {
    const client = new Client({ name: "test", version: "1" });
    await client.connect(new StdioClientTransport(SERVER));
    onTestFinished(() => client.close());
    const tools = await loadMcpTools("shop", client);
    const conversation = forLangChain.guardTools({ tools, ...settings }).open();
    const agent = createAgent(
      conversation.wrap({ model: langChainModel({ server }), tools, checkpointer: new MemorySaver() }),
    );
    await agent.invoke({ messages: "Refund" }, { configurable: { thread_id: "t1" } });
    return conversation;
  },
};

test.each(Object.keys(HOSTS))("%s gives the guard the whole result of an MCP tool", async (host) => {
  const [server, outcomes] = [await provider(), {}];
  const onEvent = ({ type, callId, outcome }) => {
    if (type === "call_ended") outcomes[callId] = outcome.code ?? outcome.status;
  };
  const calls = (name: string, ids: string[]) => ids.map((id) => call(name, { id }, `${name} ${id}`));
  server.play(
    calls("get_order", ["text", "structured", "python", "failed"]),
    calls("refund", ["text", "structured", "failed"]),
    calls("refund", ["python"]),
  );
  const conversation = await HOSTS[host](server, { policy, onEvent });
  await conversation.resolve(conversation.pending()[0].approvalId, { approve: true, by: "dana" });
  expect(outcomes).toEqual({
    "get_order text": "ok",
    "get_order structured": "ok",
    "get_order python": "ok",
    "get_order failed": "tool_error",
    "refund text": "ok",
    "refund structured": "ok",
    "refund failed": "missing_fact",
    "refund python": "tool_error",
  });
  expect(server.told()[1]).toContain("Found it.");
  expect(JSON.stringify(server.requests)).not.toContain("4111 ");
});

test("an MCP result that the OpenAI Agents SDK has stripped gives no fact", async () => {
  const [server, events] = [await provider(), []];
  server.play([call("get_order", { id: "failed" })]);
  await withAgents(server, { policy, onEvent: (event) => events.push(event) }, (mcp) => mcp);
  expect(events.find(({ type }) => type === "call_ended")).toMatchObject({
    outcome: { status: "failed" },
    notes: [expect.stringContaining("withWholeResults")],
  });
});

test.each([
  ["get_order: { effect: read }", "ok"],
  [
    "get_order: { effect: read, failed_when: result.text.contains('failed'), remember: [{ as: orders, key: args.id }] }",
    "failed",
  ],
])("MCP tools that were listed apart from their agent work under %s", async (entry, ofFailure) => {
  const [server, statuses] = [await provider(), []];
  const onEvent = ({ type, outcome }) => type === "call_ended" && statuses.push(outcome.status);
  const ask = "refund: { rules: [{ id: odd, says: Ask., require: args.id != 'odd', otherwise: ask }] }";
  const policy = parsePolicy(`version: 1\ntools:\n  ${entry}\n  ${ask}`);
  const calls = ["get_order text", "get_order failed", "refund text", "refund odd"].map((one) => one.split(" "));
  server.play(...calls.map(([name, id]) => [call(name, { id })]));
  const conversation = await withAgents(server, { policy, onEvent }, (mcp) => mcp);
  await conversation.resolve(conversation.pending()[0].approvalId, { approve: true, by: "dana" });
  expect(statuses).toEqual(["ok", ofFailure, "ok", "held", "ok"]);
  expect(server.told().at(-1)).toContain("Refund of text");
});
