import {
  type AgentInputItem,
  type AgentOutputItem,
  type Model,
  type ModelRequest,
  type ModelResponse,
  type RunContext,
  type StreamEvent,
  Usage,
} from "@openai/agents";
import { isNormalEnd, isObject, stringify } from "../../core/index.js";
import {
  type Plan,
  type PromptCall,
  type PromptMessage,
  type Reply,
  type Request,
  type Review,
  reject,
  type Turn,
  textOfContent,
} from "../adapter/index.js";
import { textOf, UNKNOWN_TOOL } from "./tool.js";

/** What the agents of one `wrap` share. */
export interface Wrapped {
  readonly turn: Turn;
  /** The SDK's context, which is new for each run. */
  context: RunContext | undefined;
}

type Response = Extract<StreamEvent, { type: "response_done" }>["response"];

/** The model-level hook: it sees each request, each call's raw text, and the reason that its reply stopped. */
export function guardModel(wrapped: Wrapped, name: string, resolve: () => Promise<Model> | Model): Model {
  const { turn } = wrapped;
  let model: Model | undefined;
  return {
    getRetryAdvice: (failure) => model?.getRetryAdvice?.(failure),

    async getResponse(request) {
      const original = { ...request };
      return turn.ask<ModelResponse>(await begin(wrapped, request), {
        async send(plan) {
          model = await resolve();
          const raw = await model.getResponse(planned(request, original, plan, name));
          return { raw, reply: replyOf(name, request, raw, endOf(raw.providerData) ?? true) };
        },
        answer: (text) => ({ usage: new Usage(), output: [messageOf(text)] }),
        revise: (raw, review) => ({ ...raw, output: revised(wrapped, request, raw.output, review) }),
      });
    },

    async *getStreamedResponse(request) {
      const original = { ...request };
      const seen = await begin(wrapped, request);
      /** Yields all but the last event, and gives what that one holds. */
      async function* stream(plan: Plan): AsyncGenerator<StreamEvent, { raw: Response; reply: Reply }> {
        model = await resolve();
        let [complete, raw]: [boolean?, Response?] = [];
        for await (const event of model.getStreamedResponse(planned(request, original, plan, name))) {
          if (event.type === "model")
            complete = endOf(event.event) ?? complete ?? (isChat(event.event) ? false : undefined);
          if (event.type === "response_done") raw = event.response;
          else yield event;
        }
        if (!raw) throw new Error("The model's stream ended without a response.");
        return { raw, reply: replyOf(name, request, raw, complete ?? endOf(raw.providerData) ?? true) };
      }
      const revise = (raw: Response, review: Review): Response =>
        ({ ...raw, output: revised(wrapped, request, raw.output, review) }) as Response;

      if (!turn.judgesText) {
        const plan = await turn.beforeRequest(seen);
        let ended: { raw: Response; reply: Reply };
        try {
          ended = yield* stream(plan);
        } catch (error) {
          throw await turn.failed(plan, error);
        }
        yield { type: "response_done", response: revise(ended.raw, await turn.afterReply(plan, ended.reply)) };
        return;
      }
      // Nothing of a reply is shown until its text has passed, and the provider's own events never are.
      const response = await turn.ask<Response>(seen, {
        async send(plan) {
          for (const events = stream(plan); ; ) {
            const next = await events.next();
            if (next.done) return next.value;
          }
        },
        answer: (text) =>
          ({
            id: "",
            usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 },
            output: [messageOf(text)],
          }) as Response,
        revise,
      });
      const delta = textIn(response.output);
      yield { type: "response_started" };
      if (delta) yield { type: "output_text_delta", delta };
      yield { type: "response_done", response };
    },
  };
}

function itemsOf({ input }: ModelRequest): AgentInputItem[] {
  return typeof input === "string" ? [{ role: "user", content: input }] : input;
}

async function begin(wrapped: Wrapped, request: ModelRequest): Promise<Request> {
  const { turn, context } = wrapped;
  const { signal, tools, systemInstructions, modelSettings, previousResponseId } = request;
  const items = itemsOf(request);
  // A result in the history may be a placeholder, so only the run's own state says that a call was rejected.
  const answers = (!turn.isUnderWay && context?.toJSON().approvals) || {};
  const calls = new Map<string, PromptCall>();
  for (const item of items) {
    if (item.type !== "function_call" && item.type !== "function_call_result") continue;
    const { callId: id, name, namespace } = item;
    calls.set(id, { id, name, result: item.type === "function_call" ? undefined : (item.output ?? "") });
    const { rejected, messages, stickyRejectMessage } = answers[namespace ? `${namespace}.${name}` : name] ?? {};
    if (item.type !== "function_call" && (Array.isArray(rejected) ? rejected.includes(id) : rejected))
      await reject(turn, id, messages?.[id] ?? stickyRejectMessage);
  }
  // Within a run, a user message comes from a filter, and must not reset the run's limits.
  if (!turn.isUnderWay) {
    const earlier = previousResponseId ? [{ role: "assistant", text: previousResponseId } as const] : [];
    await turn.begin([...earlier, ...items.flatMap(promptMessageOf)], signal);
  }
  const content = [systemInstructions, items, tools];
  return { calls: [...calls.values()], content, maxOutputTokens: modelSettings.maxTokens, signal };
}

function promptMessageOf(item: AgentInputItem): PromptMessage[] {
  if (!("role" in item)) return [{ role: "tool", text: "" }];
  return item.role === "system" ? [] : [{ role: item.role, text: textOfContent(item.content), id: item.id }];
}

/** The SDK keeps a failed request's usage under the very object, so it is changed and not copied. */
function planned(request: ModelRequest, original: ModelRequest, plan: Plan, modelName: string): ModelRequest {
  const items = itemsOf(original);
  const answered = new Set(items.flatMap((item) => (item.type === "function_call_result" ? [item.callId] : [])));
  const input: AgentInputItem[] = [];
  let owed: AgentInputItem[] = [];
  for (const item of items) {
    if (item.type !== "function_call") input.push(...owed.splice(0));
    const isCall = item.type === "function_call" || item.type === "function_call_result";
    const told = isCall && plan.results.get(item.callId);
    if (told && item.type === "function_call_result") input.push({ ...item, output: textOf(told) });
    else input.push(item);
    if (told && !answered.has(item.callId)) {
      const { callId, name } = item;
      owed = [...owed, { type: "function_call_result", callId, name, status: "completed", output: textOf(told) }];
    }
  }
  const added = plan.added.map(({ role, text }) => (role === "user" ? { role, content: text } : messageOf(text)));
  if (plan.results.size + added.length > 0) request.input = [...input, ...owed, ...added];
  request.tools = original.tools.filter((tool) => tool.name !== UNKNOWN_TOOL);
  request.signal = plan.signal;
  if (plan.maxOutputTokens !== undefined)
    request.modelSettings = { ...original.modelSettings, maxTokens: plan.maxOutputTokens };
  if (!modelName) request.overridePromptModel = false;
  return request;
}

function messageOf(text: string): AgentOutputItem {
  return { type: "message", role: "assistant", status: "completed", content: [{ type: "output_text", text }] };
}

const isMessage = (item: AgentOutputItem): item is Extract<AgentOutputItem, { role: "assistant" }> =>
  "role" in item && item.role === "assistant";

function textIn(output: readonly AgentOutputItem[]): string {
  return output
    .filter(isMessage)
    .map(({ content }) => textOfContent(content))
    .join("\n");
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
  return name ? isNormalEnd(String(name).replace("-", "_")) : undefined;
}

function replyOf(
  model: string,
  request: ModelRequest,
  { output, usage }: ModelResponse | Response,
  ended: boolean,
): Reply {
  const made = (output as AgentOutputItem[]).filter((item) => item.type === "function_call");
  const calls = made.map(({ callId: id, name, namespace, arguments: text }) => {
    const offered = isOffered(request, { name, namespace });
    return { id, name, text, offered, builtIn: !offered && request.handoffs.some(({ toolName }) => toolName === name) };
  });
  // Every other kind of tool runs without the guard, whether at the provider or here.
  const found = output.flatMap((item) =>
    item.type?.endsWith("_call") && item.type !== "function_call" && item.type !== "tool_search_call"
      ? [{ name: "name" in item ? item.name : item.type, result: item }]
      : [],
  );
  const cacheReadTokens = [usage.inputTokensDetails ?? []]
    .flat()
    .reduce((sum, details) => sum + (details.cached_tokens ?? 0), 0);
  const { inputTokens, outputTokens } = usage;
  const complete = ended && !made.some(({ status }) => status === "incomplete");
  const counted = inputTokens > 0 ? { inputTokens, outputTokens, cacheReadTokens } : undefined;
  return { model, text: textIn(output), calls, complete, usage: counted, found };
}

function isOffered(
  { tools }: ModelRequest,
  { name, namespace }: { name: string; namespace?: string | undefined },
): boolean {
  return tools.some(
    (tool) => tool.type === "function" && tool.name === name && (tool.namespace ?? name) === (namespace ?? name),
  );
}

function revised(
  wrapped: Wrapped,
  request: ModelRequest,
  output: readonly AgentOutputItem[],
  review: Review,
): AgentOutputItem[] {
  const calls = [...review.calls];
  const lastMessage = output.findLast(isMessage);
  return output.flatMap((item): AgentOutputItem[] => {
    if (isMessage(item) && review.text !== undefined) {
      const content = [{ type: "output_text", text: review.text } as const];
      return item === lastMessage && review.text ? [{ ...item, content, providerData: undefined }] : [];
    }
    const call = item.type === "function_call" && calls.shift();
    if (!call) return [item];
    if (call.unchecked) return [{ ...item, callId: call.id }];
    const hasGuardedTool = isOffered(request, item) && !wrapped.turn.session.isUnguarded(item.name);
    const target = hasGuardedTool ? {} : { name: UNKNOWN_TOOL, namespace: undefined };
    return [{ ...item, ...target, callId: call.id, arguments: stringify(call.args) }];
  });
}
