import { Agent } from "@mastra/core/agent";
import { Mastra } from "@mastra/core/mastra";
import { MockMemory } from "@mastra/core/memory";
import { InMemoryStore } from "@mastra/core/storage";
import { createTool } from "@mastra/core/tools";
import { guardTools } from "checkrein/mastra";
import { aiSdkModel, chat, type Host } from "../adapter/hosts.fixture.js";

export { createTool, guardTools, MockMemory };

/** An agent whose suspended runs are kept in `storage`. */
export function agentOf(settings, storage = new InMemoryStore()) {
  const shop = new Agent({ id: "shop", name: "Shop", instructions: "Help.", ...settings });
  return new Mastra({ agents: { shop }, storage, logger: false }).getAgent("shop");
}

export const mastra: Host = {
  name: "Mastra",
  start(setting) {
    const tools = Object.fromEntries(
      setting.tools.map(({ name, schema, run, asks }) => [
        name,
        createTool({
          id: name,
          description: name,
          inputSchema: schema,
          requireApproval: asks,
          execute: async (args, { abortSignal }) => run(args, abortSignal),
        }),
      ]),
    );
    return chat(setting, guardTools, tools, (wrap) => {
      let state = { messages: [], paused: undefined, runs: [] };
      let shown = "";
      const go = async (method: string, first, more = {}) => {
        const storage = new InMemoryStore();
        const workflows = await storage.getStore("workflows");
        for (const run of state.runs) await workflows.persistWorkflowSnapshot(run);
        const agent = agentOf(wrap({ model: aiSdkModel(setting), tools }), storage);
        const options = { maxSteps: 8, abortSignal: setting.signal, ...more };
        shown = "";
        let result = await (first ? agent[method](first, options) : agent[method](options));
        if (setting.stream) {
          for await (const { type, payload } of result.fullStream) {
            if (type === "error") throw payload.error;
            if (type === "text-delta") shown += payload.text;
          }
          result = await result.getFullOutput();
        } else shown = result.text;
        const paused = result.finishReason === "suspended" && {
          runId: result.runId,
          toolCallId: result.suspendPayload.toolCallId,
        };
        const { runs } = await workflows.listWorkflowRuns({});
        const messages = paused ? (first ?? state.messages) : result.messages;
        state = JSON.parse(JSON.stringify({ messages, paused, runs }));
        return paused ? 1 : 0;
      };
      const ending = setting.stream ? "" : "Generate";
      return {
        say: (content) => go(setting.stream ? "stream" : "generate", [...state.messages, { role: "user", content }]),
        decide: (approve, reason) =>
          go(`${approve ? "approve" : "decline"}ToolCall${ending}`, undefined, { ...state.paused, reason }),
        shown: () => shown,
        state: () => state,
        restore: (given) => (state = given),
      };
    });
  },
};
