// The same tools and the same conversation, written the way each framework's users write them.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { Command, MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { type Ledger, memoryLedger, parsePolicy, type TraceEvent } from "checkrein";
import * as forAiSdk from "checkrein/ai-sdk";
import * as forLangChain from "checkrein/langchain";
import * as forAgents from "checkrein/openai-agents";
import * as langchain from "langchain";
import type { Provider } from "./provider.fixture.js";

agents.setTracingDisabled(true);

export interface PlainTool {
  name: string;
  /** zod, or JSON Schema. */
  schema: object;
  run(args, signal: AbortSignal | undefined): unknown;
  /** The framework's own way to ask for approval. */
  asks?: boolean;
}

export interface Setting {
  server: Provider;
  tools: PlainTool[];
  stream?: boolean;
  wire?: "chat" | "responses" | "anthropic";
  /** Without one, checkrein is left out. */
  policy?: string;
  ledger?: Ledger;
  signal?: AbortSignal;
  /** Each turn loads the conversation from the ledger, with a new guard, as a stateless route does. */
  stored?: boolean;
  unguarded?: string[];
  /** Options of `wrap`. */
  wrapping?: object;
}

export interface Host {
  name: string;
  start(setting: Setting): ReturnType<typeof chat>;
}

/** One user's chat. `say` and `decide` give the number of calls that wait for approval. */
export function chat(setting: Setting, guardTools, tools, drive) {
  const events: TraceEvent[] = [];
  const { policy, stored, unguarded, wrapping = { approver: "dana" } } = setting;
  const ledger = setting.ledger ?? (stored ? memoryLedger() : undefined);
  const newGuard = () =>
    guardTools({ tools, ledger, unguarded, policy: parsePolicy(policy ?? ""), onEvent: (event) => events.push(event) });
  const opening = { context: { user: "u1" } };
  const turn = async (take) => {
    if (stored) self.conversation = await newGuard().load("chat", opening);
    return take();
  };
  const self = {
    events,
    ledger,
    newGuard,
    conversation: policy === undefined ? undefined : newGuard().open(opening),
    say: (text: string): Promise<number> => turn(() => turns.say(text)),
    decide: (approve: boolean, reason?: string): Promise<number> => turn(() => turns.decide(approve, reason)),
    /** All the text that the latest turn showed its user, streamed or not. */
    shown: (): string => turns.shown(),
    /** The framework's own state, as JSON. */
    state: () => turns.state(),
    restore: (state) => turns.restore(structuredClone(state)),
    /** Remembers the framework's own state, and gives a function that goes back to it. */
    mark() {
      const marked = structuredClone(self.state());
      return () => self.restore(marked);
    },
    saved: () => JSON.parse(JSON.stringify(self.conversation.snapshot())),
    /** As another process would: a new guard, and only JSON carried over. */
    restart(snapshot = stored ? undefined : self.saved()) {
      if (snapshot) self.conversation = newGuard().open({ snapshot });
    },
    outcomes: () =>
      events.flatMap((event) =>
        event.type === "call_ended" ? ["code" in event.outcome ? event.outcome.code : event.outcome.status] : [],
      ),
    heard: () => events.flatMap((event) => (event.type === "run_started" ? [event.input] : [])),
  };
  const turns = drive(
    (given, options = {}) => self.conversation?.wrap(given, { ...wrapping, ...options }) ?? given,
    () => self.conversation,
  );
  return self;
}

const isZod = (schema: object) => "~standard" in schema;

export function aiSdkModel({ server, wire }: Pick<Setting, "server" | "wire">, openAi = createOpenAI) {
  const connection = { baseURL: server.url, apiKey: "none" };
  if (wire === "anthropic") return createAnthropic(connection)("claude-sonnet-4-5");
  return wire === "responses" ? openAi(connection).responses("m") : openAi(connection).chat("m");
}

export const aiSdk = (openAi = createOpenAI): Host => ({
  name: "AI SDK",
  start(setting) {
    const tools = Object.fromEntries(
      setting.tools.map(({ name, schema, run, asks }) => [
        name,
        ai.tool({
          inputSchema: isZod(schema) ? (schema as never) : ai.jsonSchema(schema),
          needsApproval: asks,
          execute: async (args, { abortSignal }) => run(args, abortSignal),
        }),
      ]),
    );
    return chat(setting, forAiSdk.guardTools, tools, (wrap, conversation) => {
      let [messages, shown] = [[], ""];
      const go = async (message) => {
        messages.push(message);
        const options = {
          ...wrap({ model: aiSdkModel(setting, openAi), tools }),
          messages: (await conversation()?.messages?.(messages)) ?? messages,
          stopWhen: ai.stepCountIs(8),
          abortSignal: setting.signal,
        };
        const result = setting.stream ? ai.streamText({ ...options, onError() {} }) : await ai.generateText(options);
        shown = setting.stream ? "" : result.steps.map((step) => step.text).join("");
        for await (const part of result.fullStream ?? []) {
          if (part.type === "error") throw part.error;
          if (part.type === "text-delta") shown += part.text;
        }
        const added = (await result.responseMessages) ?? (await result.response).messages;
        messages = JSON.parse(JSON.stringify([...messages, ...added]));
        return waiting().length;
      };
      const waiting = () =>
        messages
          .findLast((message) => message.role === "assistant")
          .content.filter((part) => part.type === "tool-approval-request");
      return {
        say: (content) => go({ role: "user", content }),
        decide: (approved, reason) =>
          go({
            role: "tool",
            content: waiting().map(({ approvalId }) => ({
              type: "tool-approval-response",
              approvalId,
              approved,
              reason,
            })),
          }),
        shown: () => shown,
        state: () => messages,
        restore: (state) => (messages = state),
      };
    });
  },
});

export function agentsRunner({ server, wire }: Pick<Setting, "server" | "wire">, config = {}) {
  const modelProvider = new agents.OpenAIProvider({
    baseURL: server.url,
    apiKey: "none",
    useResponses: wire === "responses",
  });
  return new agents.Runner({ modelProvider, ...config });
}

export const openAiAgents: Host = {
  name: "OpenAI Agents",
  start(setting) {
    const tools = setting.tools.map(({ name, schema, run, asks }) =>
      agents.tool({
        name,
        description: name,
        parameters: schema as never,
        strict: isZod(schema) as never,
        needsApproval: asks,
        execute: async (args, _, details) => run(args, details?.signal),
      }),
    );
    const runner = agentsRunner(setting);
    const agent = new agents.Agent({ name: "Shop", model: "m", tools });
    return chat(setting, forAgents.guardTools, tools, (wrap) => {
      let [history, paused, shown] = [[], "", ""];
      const go = async (running, input) => {
        const result = await runner.run(running, input, { stream: setting.stream as true, signal: setting.signal });
        shown = setting.stream ? "" : agents.extractAllTextOutput(result.newItems);
        if (setting.stream)
          for await (const { data } of result) if (data?.type === "output_text_delta") shown += data.delta;
        await result.completed;
        [history, paused] = [result.history, result.state.toString()];
        return result.interruptions.length;
      };
      return {
        say: (content) => go(wrap(agent, { runner }), [...history, { role: "user", content }]),
        async decide(approve, message) {
          const running = wrap(agent, { runner });
          const state = await agents.RunState.fromString(running, paused);
          for (const item of state.getInterruptions()) approve ? state.approve(item) : state.reject(item, { message });
          return go(running, state);
        },
        shown: () => shown,
        state: () => [history, paused],
        restore: (state) => ([history, paused] = state),
      };
    });
  },
};

export const langChainModel = ({ server, wire }: Pick<Setting, "server" | "wire">) =>
  new ChatOpenAI({
    model: "m",
    apiKey: "none",
    useResponsesApi: wire === "responses",
    configuration: { baseURL: server.url },
  });

export const langChain: Host = {
  name: "LangChain",
  start(setting) {
    const tools = setting.tools.map(({ name, schema, run }) =>
      langchain.tool(async (args, config) => run(args, config.signal), {
        name,
        description: name,
        schema: schema as never,
      }),
    );
    const asking = setting.tools.filter((tool) => tool.asks).map((tool) => [tool.name, true]);
    const middleware =
      asking.length > 0 ? [langchain.humanInTheLoopMiddleware({ interruptOn: Object.fromEntries(asking) })] : [];
    const checkpointer = new MemorySaver();
    return chat(setting, forLangChain.guardTools, tools, (wrap) => {
      let [interrupts, shown, said] = [[], "", 0];
      const go = async (input) => {
        const agent = langchain.createAgent(wrap({ model: langChainModel(setting), tools, middleware, checkpointer }));
        const config = { configurable: { thread_id: "t1" }, signal: setting.signal };
        [interrupts, shown] = [[], ""];
        if (setting.stream) {
          const streamMode = ["messages", "updates"];
          for await (const [mode, update] of await agent.stream(input, { ...config, streamMode })) {
            if (mode === "updates") interrupts.push(...(update.__interrupt__ ?? []));
            else if (update[0].type === "ai") shown += update[0].text;
          }
        } else {
          const { messages, __interrupt__ = [] } = await agent.invoke(input, config);
          const added = messages.slice(messages.findLastIndex(({ type }) => type === "human"));
          [interrupts, shown] = [__interrupt__, added.map(({ type, text }) => (type === "ai" ? text : "")).join("")];
        }
        return interrupts.length;
      };
      return {
        say: (content) => go({ messages: [{ role: "user", content, id: `m${++said}` }] }),
        decide(approve, message) {
          const decisions = [approve ? { type: "approve" } : { type: "reject", message }];
          return go(new Command({ resume: Object.fromEntries(interrupts.map(({ id }) => [id, { decisions }])) }));
        },
        shown: () => shown,
        state: () => [checkpointer.storage, checkpointer.writes, interrupts, said],
        restore: (state) => ([checkpointer.storage, checkpointer.writes, interrupts, said] = state),
      };
    });
  },
};
