import { AIMessage, type BaseMessage, HumanMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { ConfigError, isObject, quote, stringify, waitFor } from "../../core/index.js";
import {
  findProposed,
  type Plan,
  type PromptCall,
  type PromptMessage,
  type Reply,
  type Review,
  type Turn,
} from "../adapter/index.js";
import { listenTo, PassedAnswer } from "./listen.js";
import { readMessage } from "./reply.js";
import { messageOf, runToolStep } from "./run-call.js";
import { errorMessage, isRunnable, isSignalToGraph, nameOf } from "./tool.js";

/** The LangGraph thread that a conversation serves. */
export interface Thread {
  id: unknown;
}

type Revise = (review: Review) => AIMessage;

export function guardMiddleware(turn: Turn, thread: Thread): AgentMiddleware {
  const { session, conversation } = turn;
  // One agent usually serves every thread, so sharing one conversation among them is an easy mistake.
  const keepTo = ({ configurable }: { configurable?: Record<string, unknown> | undefined }): void => {
    const id = configurable?.thread_id;
    thread.id ??= id;
    if (id === undefined || id === thread.id) return;
    const message = `This conversation belongs to the thread ${quote(String(thread.id))}, not ${quote(String(id))}.`;
    throw new ConfigError([{ message, fix: "Open a conversation for each thread, and create its agent from `wrap`." }]);
  };

  return createMiddleware({
    name: "checkrein",

    async beforeAgent({ messages }, runtime) {
      keepTo(runtime);
      await turn.begin(messages.flatMap(promptMessageOf), runtime.signal);
    },

    async wrapModelCall(request, handler) {
      keepTo(request.runtime);
      const { messages, systemMessage, runtime } = request;
      const tools = request.tools.filter((tool) => session.treatmentOf(nameOf(tool)) !== "withhold");
      const offered = new Set(tools.map(nameOf));
      const content = [
        systemMessage.content,
        messages.map(({ content }) => content),
        tools.map(({ description }) => description),
      ];
      const ending = await turn.ask<{ message?: AIMessage; revise?: Revise }>(
        { calls: callsIn(messages), content, signal: runtime.signal },
        {
          async send(plan) {
            const sent = { ...request, tools, messages: planned(messages, plan) };
            const [response, details] = await within(plan.signal, () =>
              listenTo(() => handler(sent), { holdBack: turn.judgesText }),
            );
            const { reply, revise } = AIMessage.isInstance(response)
              ? readMessage(response, details, offered)
              : readStructured(response);
            return { raw: { revise }, reply };
          },
          answer: (text) => ({ message: new AIMessage({ id: crypto.randomUUID(), content: text }) }),
          revise: ({ revise }, review) => ({ message: revise?.(review) }),
        },
      );
      const { message } = ending;
      if (turn.judgesText && AIMessage.isInstance(message) && callsOf(message).length === 0)
        await new PassedAnswer(message).invoke("");
      return message as AIMessage;
    },

    async wrapToolCall(request, handler) {
      keepTo(request.runtime);
      const { tool, toolCall, runtime } = request;
      const unchecked =
        session.isUnguarded(toolCall.name) && !(await findProposed(conversation, toolCall.id ?? "")).standing;
      const invoke = (call: ToolCall, config: RunnableConfig): Promise<unknown> =>
        unchecked && tool
          ? runUnchecked(tool as Invokable, call, config)
          : runToolStep(turn, {
              call,
              config,
              interrupt: runtime.interrupt,
              tool: tool && isRunnable(tool) ? tool : undefined,
            });
      // Only a tool's `invoke` is handed the run's configuration.
      return handler({ ...request, tool: { name: toolCall.name, invoke } as never });
    },
  });
}

/** LangGraph gives a message that has no id a random one, which would make each retry a new run. */
const MINTED_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;

function promptMessageOf({ type, text, id }: BaseMessage): PromptMessage[] {
  if (type === "human") return [{ role: "user", text, id: id && !MINTED_ID.test(id) ? id : undefined }];
  return type === "system" ? [] : [{ role: type === "ai" ? "assistant" : "tool", text }];
}

function callsOf(message: BaseMessage): ToolCall[] {
  return AIMessage.isInstance(message) ? (message.tool_calls ?? []) : [];
}

function callsIn(messages: readonly BaseMessage[]): PromptCall[] {
  const results = new Map(messages.filter(ToolMessage.isInstance).map((one) => [one.tool_call_id, one.content]));
  return messages.flatMap(callsOf).map(({ id = "", name }) => ({ id, name, result: results.get(id) }));
}

/** The messages as they are to be sent: with the true results, and those that the plan adds. */
function planned(messages: readonly BaseMessage[], { results, added }: Plan): BaseMessage[] {
  const revised = messages.flatMap((message) => {
    if (ToolMessage.isInstance(message)) return results.has(message.tool_call_id) ? [] : [message];
    const owed = callsOf(message).flatMap((call) => {
      const told = results.get(call.id ?? "");
      return told ? [messageOf(call, told)] : [];
    });
    return [message, ...owed];
  });
  return [
    ...revised,
    ...added.map(({ role, text }) => (role === "user" ? new HumanMessage(text) : new AIMessage(text))),
  ];
}

/** A middleware cannot give a model request a signal, so it only stops waiting. */
async function within<T>(signal: AbortSignal | undefined, request: () => Promise<T>): Promise<T> {
  const ending = await waitFor(request(), undefined, signal);
  if (ending.kind === "returned") return ending.value;
  throw ending.kind === "threw" ? ending.error : signal?.reason;
}

/** With `responseFormat`, the step gives the parsed answer beside its messages. The policy reads it as JSON text. */
function readStructured(response: unknown): { reply: Reply; revise: Revise } {
  const { structuredResponse, messages } = isObject(response) ? response : ({} as Record<string, unknown>);
  const first = [messages].flat().find(AIMessage.isInstance);
  const text = structuredResponse === undefined ? "" : stringify(structuredResponse);
  const { reply } = readMessage(first ?? new AIMessage(""), { info: {}, calls: [], sawEvents: false }, new Set());
  const revise = ({ text: shown = text }: Review): AIMessage =>
    (shown === text
      ? response
      : { structuredResponse: JSON.parse(shown), messages: [new AIMessage(shown)] }) as AIMessage;
  return { reply: { ...reply, text, calls: [], complete: true }, revise };
}

type Invokable = { invoke(call: ToolCall, config: RunnableConfig): Promise<unknown> };

/** LangChain ends the run on a tool's error once any middleware wraps tool calls. This is what it does without one. */
async function runUnchecked(tool: Invokable, call: ToolCall, config: RunnableConfig): Promise<unknown> {
  try {
    return await tool.invoke(call, config);
  } catch (error) {
    if (isSignalToGraph(error) || config.signal?.aborted) throw error;
    return errorMessage(call, `${error}\n Please fix your mistakes.`);
  }
}
