import { gateway, type LanguageModel } from "ai";
import { ConfigError, canonical, quote, stringify } from "../../core/index.js";
import type { Session } from "../adapter/adapter.js";
import { textOfContent } from "../adapter/user-turns.js";

/** What one wrapped model and its tools share. */
export interface Step {
  readonly session: Session;
  readonly approver: string | undefined;
  /** The schemas of the guarded tools. A request that offers any other has gone around `wrap`. */
  readonly guarded: WeakSet<object>;
  /** The denials in the latest reply, by `keyOf`. Undefined where a call that reads the same was not denied. */
  readonly refusals: Map<string, string | undefined>;
  /** The latest reply or approval led to a tool, so the run is under way. */
  ran: boolean;
  /** Since the latest reply, a person was asked. */
  paused: boolean;
}

// The parts read here are the same in versions 2, 3 and 4 of the provider specification.
type Model = Extract<LanguageModel, { specificationVersion: "v3" }>;
type Request = Parameters<Model["doGenerate"]>[0];
type Reply = Awaited<ReturnType<Model["doGenerate"]>>;
type Part = Awaited<ReturnType<Model["doStream"]>>["stream"] extends ReadableStream<infer Item> ? Item : never;
type Call = Extract<Part, { type: "tool-call" }>;

/** The model-level hook: it sees each call's raw text, and the reason that its reply stopped. */
export function guardModel(step: Step, given: LanguageModel): Model {
  const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
  const model = (typeof given === "string" ? provider.languageModel(given) : given) as Model;
  return {
    specificationVersion: model.specificationVersion,
    provider: model.provider,
    modelId: model.modelId,
    supportedUrls: model.supportedUrls,
    async doGenerate(request) {
      await beforeRequest(step, request);
      const reply = await model.doGenerate(request);
      beginReply(step);
      const content: Reply["content"] = [];
      for (const part of reply.content) {
        if (part.type !== "tool-call" || part.providerExecuted) content.push(part);
        else {
          const call = { ...part, toolCallId: step.session.calls.uniqueId(part.toolCallId) };
          content.push(await review(step, request, call, isComplete(reply.finishReason)));
        }
      }
      return { ...reply, content };
    },
    async doStream(request) {
      await beforeRequest(step, request);
      const reply = await model.doStream(request);
      return { ...reply, stream: reply.stream.pipeThrough(holdCallsBack(step, request)) };
    },
  };
}

async function beforeRequest(step: Step, { tools = [], prompt }: Request): Promise<void> {
  const { session } = step;
  for (const tool of tools) {
    if (session.isUnguarded(tool.name) || step.guarded.has(tool.type === "function" ? tool.inputSchema : tool.args)) {
      continue;
    }
    const fix = "Pass the `tools` that `wrap` returns, and no others.";
    throw new ConfigError([{ message: `The model was offered ${quote(tool.name)} without its guard.`, fix }]);
  }
  for (const part of prompt.flatMap((message) => (message.role === "tool" ? message.content : []))) {
    if (part.type !== "tool-result") continue;
    const { output } = part;
    await session.calls.answered(part.toolCallId, step.approver, () =>
      output.type === "execution-denied" ? output.reason : output.type === "error-text" ? output.value : undefined,
    );
  }
  // Between two steps of one run, a user message comes from `prepareStep`, and must not reset the run's limits.
  if (step.ran && !step.paused) return;
  const spoken = prompt.filter((message) => message.role !== "system");
  session.turns.heard(spoken, (message) => (message.role === "user" ? textOfContent(message.content) : undefined));
}

function beginReply(step: Step): void {
  step.session.turns.replied();
  step.refusals.clear();
  step.ran = false;
  step.paused = false;
}

function isComplete(finishReason: Reply["finishReason"] | string): boolean {
  const reason = typeof finishReason === "string" ? finishReason : finishReason.unified;
  return reason === "stop" || reason === "tool-calls";
}

async function review(step: Step, request: Request, call: Call, complete: boolean): Promise<Call> {
  const { toolCallId: id, toolName: name, input: text } = call;
  step.ran = true;
  if (step.session.isUnguarded(name)) return call;
  const offered = request.tools?.some((tool) => tool.name === name) ?? false;
  const { args, refusal } = await step.session.calls.review({ id, name, text, offered, complete });
  const key = keyOf(name, args);
  if (refusal === undefined || !step.refusals.has(key)) step.refusals.set(key, refusal);
  return { ...call, input: stringify(args) };
}

/** A validator is given a call's arguments, and not its id. */
export function keyOf(name: string, args: unknown): string {
  return canonical([name, args]);
}

/** Text and partial arguments stream on. Whole calls wait for the finish reason, and without one count as cut off. */
function holdCallsBack(step: Step, request: Request): TransformStream<Part, Part> {
  const { calls } = step.session;
  const started = new Map<string, string[]>();
  const waiting: Call[] = [];
  let failed = false;
  const release = async (controller: TransformStreamDefaultController<Part>, complete: boolean): Promise<void> => {
    for (const call of waiting.splice(0)) controller.enqueue(await review(step, request, call, complete));
  };
  return new TransformStream({
    async transform(part, controller) {
      if (part.type === "tool-input-start" && !part.providerExecuted) {
        const id = calls.uniqueId(part.id);
        started.set(part.id, [...(started.get(part.id) ?? []), id]);
        controller.enqueue({ ...part, id });
      } else if (part.type === "tool-input-delta" || part.type === "tool-input-end") {
        controller.enqueue({ ...part, id: started.get(part.id)?.at(-1) ?? part.id });
      } else if (part.type === "tool-call" && !part.providerExecuted) {
        waiting.push({ ...part, toolCallId: started.get(part.toolCallId)?.shift() ?? calls.uniqueId(part.toolCallId) });
      } else {
        failed ||= part.type === "error";
        if (part.type === "finish") {
          if (!failed) beginReply(step);
          await release(controller, !failed && isComplete(part.finishReason));
        }
        controller.enqueue(part);
      }
    },
    flush: (controller) => release(controller, false),
  });
}
