import {
  type Agent,
  type AgentInputItem,
  type AgentOutputItem,
  getDefaultModelSettings,
  type Model,
  type ModelRequest,
  Runner,
  type StreamEvent,
} from "@openai/agents";
import { isObject, stringify } from "../../core/index.js";
import type { Session } from "../adapter/adapter.js";
import { textOfContent } from "../adapter/user-turns.js";

/** What the agents of one `wrap` share. */
export interface Run {
  readonly session: Session;
  readonly approver?: string | undefined;
  readonly runner?: Runner | undefined;
  /** The SDK's context, which is new for each run. */
  context: unknown;
  /** The latest reply led to a tool or a handoff, so the run is under way. */
  ran: boolean;
}

/** The SDK ends a run on a call to a tool that it lacks. Such calls go to a tool of this name, which no model is offered. */
export const UNKNOWN_TOOL = "checkrein_denied";

type SettingsOwner = { hasExplicitModelSettings(): boolean };

/** Puts the model-level hook on an agent: it sees each call's raw text, and the reason that its reply stopped. */
export function guardModel(run: Run, agent: Agent & Partial<SettingsOwner>): void {
  const chosen = agent.model || run.runner?.config.model || "";
  if (typeof chosen === "string" && agent.hasExplicitModelSettings?.() === false && (chosen || !agent.prompt)) {
    // The SDK applies a model's default settings only when it resolves the name itself.
    const defaults = { ...getDefaultModelSettings(chosen || undefined), ...run.runner?.config.modelSettings };
    const { store } = agent.modelSettings;
    agent.modelSettings = store === undefined ? defaults : { ...defaults, store };
    agent.hasExplicitModelSettings = () => true;
  }
  let resolved: Model | undefined;
  const resolve = async (): Promise<Model> => {
    resolved =
      typeof chosen === "string" ? await (run.runner ?? new Runner()).config.modelProvider.getModel(chosen) : chosen;
    return resolved;
  };
  const prepare = async (request: ModelRequest): Promise<ModelRequest> => {
    await beforeRequest(run, request.input);
    // The SDK keeps a failed request's usage under this very object, so it is changed and not copied.
    request.tools = request.tools.filter((tool) => tool.name !== UNKNOWN_TOOL);
    if (!chosen) request.overridePromptModel = false;
    return request;
  };
  agent.model = {
    getRetryAdvice: (failure) => resolved?.getRetryAdvice?.(failure),
    async getResponse(request) {
      const reply = await (await resolve()).getResponse(await prepare(request));
      return { ...reply, output: await review(run, request, reply.output, endOf(reply.providerData) ?? true) };
    },
    async *getStreamedResponse(request) {
      let complete: boolean | undefined;
      for await (const event of (await resolve()).getStreamedResponse(await prepare(request))) {
        if (event.type === "model")
          complete = endOf(event.event) ?? complete ?? (isChat(event.event) ? false : undefined);
        if (event.type !== "response_done") yield event;
        else {
          const { response } = event;
          const output = await review(run, request, response.output, complete ?? endOf(response.providerData) ?? true);
          yield { ...event, response: { ...response, output } } as StreamEvent;
        }
      }
    },
  };
}

async function beforeRequest(run: Run, input: ModelRequest["input"]): Promise<void> {
  const items: AgentInputItem[] = typeof input === "string" ? [{ role: "user", content: input }] : input;
  for (const item of items) {
    if (item.type !== "function_call_result") continue;
    const { output } = item;
    const reason = (): string => textOfContent(typeof output === "string" || Array.isArray(output) ? output : [output]);
    await run.session.calls.answered(item.callId, run.approver, reason);
  }
  // Within a run, a user message comes from a filter, and must not reset the run's limits.
  if (run.ran) return;
  const spoken = items.filter((item) => !("role" in item && item.role === "system"));
  run.session.turns.heard(spoken, (item) =>
    "role" in item && item.role === "user" ? textOfContent(item.content) : undefined,
  );
}

function isChat(data: unknown): data is { choices: { index?: number; finish_reason?: unknown }[] } {
  return isObject(data) && Array.isArray(data.choices);
}

/** Whether a reply or one of its events says that it ended properly. Undefined if it does not say. */
function endOf(data: unknown): boolean | undefined {
  if (!isObject(data)) return undefined;
  if (data.object === "response") return typeof data.status === "string" ? data.status === "completed" : undefined;
  // The second form is that of the SDK's bridge to AI SDK providers.
  const reason = isChat(data) ? data.choices.find((choice) => !choice.index)?.finish_reason : data.finishReason;
  const name = isObject(reason) ? reason.unified : reason;
  return name ? ["stop", "tool_calls", "tool-calls", "function_call"].includes(String(name)) : undefined;
}

async function review(
  run: Run,
  request: ModelRequest,
  items: readonly AgentOutputItem[],
  ended: boolean,
): Promise<AgentOutputItem[]> {
  const { calls, turns, isUnguarded } = run.session;
  turns.replied();
  run.ran = items.some((item) => item.type === "function_call");
  const complete = ended && !items.some((item) => item.type === "function_call" && item.status === "incomplete");
  const reviewed: AgentOutputItem[] = [];
  for (const item of items) {
    if (item.type !== "function_call") {
      reviewed.push(item);
      continue;
    }
    const { name, arguments: text, namespace } = item;
    const id = calls.uniqueId(item.callId);
    const offered = request.tools.some(
      (tool) => tool.type === "function" && tool.name === name && (tool.namespace ?? name) === (namespace ?? name),
    );
    const unchecked = offered ? isUnguarded(name) : request.handoffs.some((handoff) => handoff.toolName === name);
    if (unchecked && complete) {
      reviewed.push({ ...item, callId: id });
      continue;
    }
    const { args } = await calls.review({ id, name, text, offered, complete });
    const target = offered && !unchecked ? {} : { name: UNKNOWN_TOOL, namespace: undefined };
    reviewed.push({ ...item, ...target, callId: id, arguments: stringify(args) });
  }
  return reviewed;
}
