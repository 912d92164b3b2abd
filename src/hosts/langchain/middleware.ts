import { AIMessage, HumanMessage, SystemMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { ConfigError, quote } from "../../core/index.js";
import type { Session } from "../adapter/adapter.js";
import { textOfContent } from "../adapter/user-turns.js";
import { overhear } from "./overhear.js";
import { reviewReply } from "./reply.js";
import { errorMessage, isSignalToGraph, runCall } from "./run-call.js";
import { isRunnable, nameOf, originalOf } from "./tool.js";

/** The LangGraph thread that a conversation serves. */
export interface Thread {
  id: unknown;
}

export function guardMiddleware(session: Session, thread: Thread, approver: string | undefined): AgentMiddleware {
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

    beforeAgent({ messages }, runtime) {
      keepTo(runtime);
      const spoken = messages.filter((message) => !SystemMessage.isInstance(message));
      session.turns.heard(spoken, (message) =>
        HumanMessage.isInstance(message) ? textOfContent(message.content) : undefined,
      );
    },

    async wrapModelCall(request, handler) {
      keepTo(request.runtime);
      for (const message of request.state.messages) {
        if (ToolMessage.isInstance(message))
          await session.calls.answered(message.tool_call_id, approver, () => message.text);
      }
      const tools = request.tools.filter((tool) => session.treatmentOf(nameOf(tool)) !== "withhold");
      const [reply, overheard] = await overhear(() => handler({ ...request, tools }));
      if (AIMessage.isInstance(reply)) return reviewReply(session, reply, overheard, new Set(tools.map(nameOf)));
      session.turns.replied();
      return reply;
    },

    wrapToolCall(request, handler) {
      keepTo(request.runtime);
      const { tool, toolCall, runtime } = request;
      const unchecked = session.isUnguarded(toolCall.name) && !session.calls.peek(toolCall.id ?? "");
      const invoke = (call: ToolCall, config: RunnableConfig): Promise<unknown> =>
        unchecked && tool
          ? runUnchecked(tool as Invokable, call, config)
          : runCall(session, {
              call,
              config,
              approver,
              interrupt: runtime.interrupt,
              tool: tool && isRunnable(tool) ? originalOf(tool) : undefined,
            });
      // Only a tool's `invoke` is handed the run's configuration.
      return handler({ ...request, tool: { name: toolCall.name, invoke } as never });
    },
  });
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
