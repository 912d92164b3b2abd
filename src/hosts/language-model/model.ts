import type { ToolSet } from "ai";
import { ConfigError, canonical, isNormalEnd, quote, stringify, type TokenUsage } from "../../core/index.js";
import { type Plan, type Reply, type Review, reject, type Turn } from "../adapter/index.js";
import { callsIn, type Model, messagesIn, planned, type Request, resultsIn } from "./prompt.js";
import { type Originals, redactReasoning, restoreReasoning } from "./reasoning.js";

/** What one wrapped model and its tools share. */
export interface Wrapped {
  readonly turn: Turn;
  /** As they were given. */
  readonly tools: ReadonlyMap<string, ToolSet[string]>;
  /** The schemas of the guarded tools. A request that offers any other has gone around `wrap`. */
  readonly guarded: WeakSet<object>;
  /** The denials in the latest reply, by `keyOf`. Undefined where a call that reads the same was not denied. */
  readonly refusals: Map<string, string | undefined>;
}

type Generated = Awaited<ReturnType<Model["doGenerate"]>>;
type Streamed = Awaited<ReturnType<Model["doStream"]>>;
type Part = Streamed["stream"] extends ReadableStream<infer Item> ? Item : never;
type Call = Extract<Part, { type: "tool-call" }>;
type Finish = Pick<Generated, "finishReason" | "usage">;

/** The model-level hook: it sees each request, each call's raw text, and the reason that its reply stopped. */
export function guardModel(wrapped: Wrapped, model: Model): Model {
  const { turn, tools } = wrapped;
  const originals: Originals = new Map();
  const toSend = (request: Request, plan: Plan): Promise<Request> =>
    planned(restoreReasoning(request, originals), plan, tools);
  const redacted = <P>(parts: P[]): P[] => {
    const { redact } = turn.session.conversation.setup.policy.answer;
    return redact ? redactReasoning(parts, redact, originals) : parts;
  };
  return {
    specificationVersion: model.specificationVersion,
    provider: model.provider,
    modelId: model.modelId,
    supportedUrls: model.supportedUrls,

    async doGenerate(request) {
      return turn.ask<Generated>(await begin(wrapped, request), {
        async send(plan) {
          const raw = await model.doGenerate(await toSend(request, plan));
          return { raw, reply: replyOf(model, request, raw.content, raw) };
        },
        answer: (text) => ({ content: [{ type: "text", text }], warnings: [], ...freeFinish(model) }),
        revise(raw, review) {
          const calls = revisedCalls(wrapped, raw.content.filter(isCall), review);
          let { text } = review;
          const content = raw.content.flatMap((part): Generated["content"] => {
            if (isCall(part)) return calls.splice(0, 1);
            if (part.type !== "text" || text === undefined) return [part];
            const shown = text ? [{ type: part.type, text }] : [];
            text = "";
            return shown;
          });
          return { ...raw, content: redacted(content) };
        },
      });
    },

    async doStream(request) {
      const seen = await begin(wrapped, request);
      const open = async (plan: Plan): Promise<Streamed> => model.doStream(await toSend(request, plan));
      if (!turn.judgesText) {
        const plan = await turn.beforeRequest(seen);
        const reply = await open(plan).catch(async (error) => Promise.reject(await turn.failed(plan, error)));
        return { ...reply, stream: streamOf(holdCallsBack(wrapped, model, request, plan, reply.stream)) };
      }
      // Nothing of a reply is shown until its text has passed.
      const { parts, ...reply } = await turn.ask<Omit<Streamed, "stream"> & { parts: Part[] }>(seen, {
        async send(plan) {
          const { stream, ...rest } = await open(plan);
          const parts: Part[] = [];
          for await (const part of stream) {
            if (part.type === "error") throw part.error;
            if (part.type !== "raw" && !part.type.startsWith("tool-input-")) parts.push(part);
          }
          const finish = parts.findLast((part) => part.type === "finish");
          return { raw: { ...rest, parts }, reply: replyOf(model, request, parts, finish) };
        },
        answer: (text) => ({ parts: [...textParts(text), { type: "finish", ...freeFinish(model) }] }),
        revise({ parts, ...rest }, review) {
          const others = parts.filter((part) => !isCall(part) && !/^(text-|finish$)/.test(part.type));
          const calls = revisedCalls(wrapped, parts.filter(isCall), review);
          const finish = parts.filter((part) => part.type === "finish");
          return { ...rest, parts: [...redacted(others), ...textParts(review.text ?? ""), ...calls, ...finish] };
        },
      });
      return { ...reply, stream: streamOf(parts.values()) };
    },
  };
}

async function begin(wrapped: Wrapped, request: Request): Promise<Parameters<Turn["ask"]>[0]> {
  const { turn, guarded } = wrapped;
  const { tools = [], prompt, abortSignal: signal, maxOutputTokens } = request;
  for (const tool of tools) {
    const isGuarded = guarded.has(tool.type === "function" ? tool.inputSchema : tool.args);
    if (isGuarded || turn.session.isUnguarded(tool.name)) continue;
    const fix = "Pass the `tools` that `wrap` returns, and no others.";
    throw new ConfigError([{ message: `The model was offered ${quote(tool.name)} without its guard.`, fix }]);
  }
  for (const { toolCallId, output } of resultsIn(prompt)) {
    if (output.type === "execution-denied") await reject(turn, toolCallId, output.reason);
  }
  const [calls, messages] = [callsIn(prompt), messagesIn(prompt)];
  // Between two steps of one run, a user message comes from `prepareStep`, and must not reset the run's limits.
  const isNextStep =
    turn.isUnderWay && calls.some(({ id }) => turn.latestCalls.includes(id)) && messages.at(-1)?.id === undefined;
  if (!isNextStep) await turn.begin(messages, signal);
  return { calls, content: [prompt, tools], maxOutputTokens, signal };
}

function isCall(part: Part | Generated["content"][number]): part is Call {
  return part.type === "tool-call" && !part.providerExecuted;
}

function replyOf(
  { modelId, provider }: Model,
  { tools = [] }: Request,
  parts: readonly (Part | Generated["content"][number])[],
  finish: Finish | undefined,
): Reply {
  const calls = parts.filter(isCall).map(({ toolCallId: id, toolName: name, input: text }) => {
    return { id, name, text, offered: tools.some((tool) => tool.name === name) };
  });
  const texts = parts.map((part) => (part.type === "text" ? part.text : part.type === "text-delta" ? part.delta : ""));
  const found = parts.flatMap((part) => {
    if (part.type === "tool-result") return [{ name: part.toolName, result: part.result as unknown }];
    return part.type === "source" ? [{ name: "source", result: part }] : [];
  });
  const complete = finish !== undefined && isComplete(finish.finishReason);
  return { model: modelId, provider, text: texts.join(""), calls, complete, usage: usageOf(finish?.usage), found };
}

/** Version 2 of the specification has a bare reason and bare counts. */
function isComplete(reason: Finish["finishReason"] | string): boolean {
  const { unified, raw = "" } = typeof reason === "string" ? { unified: reason, raw: "" } : reason;
  return unified === "stop" || unified === "tool-calls" || (unified === "other" && isNormalEnd(raw));
}

function usageOf(usage: Finish["usage"] | undefined): TokenUsage {
  const total = (count: number | { total: number | undefined } | undefined): number =>
    (typeof count === "object" ? count.total : count) ?? Number.NaN;
  return {
    inputTokens: total(usage?.inputTokens),
    outputTokens: total(usage?.outputTokens),
    cacheReadTokens: usage?.inputTokens?.cacheRead,
    cacheWriteTokens: usage?.inputTokens?.cacheWrite,
  };
}

/** The end of a reply that no model was asked for. */
function freeFinish({ specificationVersion }: { specificationVersion: string }): Finish {
  if (specificationVersion === "v2")
    return { finishReason: "stop", usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 } } as never;
  const inputTokens = { total: 0, noCache: 0, cacheRead: 0, cacheWrite: 0 };
  const outputTokens = { total: 0, text: 0, reasoning: 0 };
  return { finishReason: { unified: "stop", raw: undefined }, usage: { inputTokens, outputTokens } };
}

function revisedCalls(wrapped: Wrapped, calls: readonly Call[], review: Review): Call[] {
  const { refusals } = wrapped;
  refusals.clear();
  return review.calls.map(({ id, args, refusal, unchecked }, at) => {
    const call = { ...(calls[at] as Call), toolCallId: id };
    if (unchecked) return call;
    const key = keyOf(call.toolName, args);
    if (refusal === undefined || !refusals.has(key)) refusals.set(key, refusal);
    // An unguarded tool has no check of its own, so its call from an unusable reply is left unparsable.
    return { ...call, input: wrapped.turn.session.isUnguarded(call.toolName) ? "{" : stringify(args) };
  });
}

/** A validator is given a call's arguments, and not its id. */
export function keyOf(name: string, args: unknown): string {
  return canonical([name, args]);
}

function textParts(text: string): Part[] {
  if (text === "") return [];
  const id = "answer";
  return [
    { type: "text-start", id },
    { type: "text-delta", id, delta: text },
    { type: "text-end", id },
  ];
}

/** Text and partial arguments stream on. Whole calls wait for the finish reason, and without one count as cut off. */
async function* holdCallsBack(
  wrapped: Wrapped,
  model: Model,
  request: Request,
  plan: Plan,
  stream: Streamed["stream"],
): AsyncGenerator<Part> {
  const { turn } = wrapped;
  const started = new Map<string, string[]>();
  const taken: string[] = [];
  const seen: Part[] = [];
  let finish: Extract<Part, { type: "finish" }> | undefined;
  try {
    for await (const part of stream) {
      if (part.type === "tool-input-start" && !part.providerExecuted) {
        const id = await turn.freeId(part.id, taken);
        taken.push(id);
        started.set(part.id, [...(started.get(part.id) ?? []), id]);
        yield { ...part, id };
      } else if (part.type === "tool-input-delta" || part.type === "tool-input-end") {
        yield { ...part, id: started.get(part.id)?.at(-1) ?? part.id };
      } else if (isCall(part)) {
        seen.push({ ...part, toolCallId: started.get(part.toolCallId)?.shift() ?? part.toolCallId });
      } else if (part.type === "finish") finish = part;
      else {
        seen.push(part);
        yield part;
      }
    }
  } catch (error) {
    throw await turn.failed(plan, error);
  }
  const reply = replyOf(model, request, seen, finish);
  const complete = reply.complete && !seen.some((part) => part.type === "error");
  yield* revisedCalls(wrapped, seen.filter(isCall), await turn.afterReply(plan, { ...reply, complete }));
  if (finish) yield finish;
}

function streamOf(parts: Iterator<Part> | AsyncIterator<Part>): ReadableStream<Part> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await parts.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await parts.return?.()),
  });
}
