import { asSchema, jsonSchema, type ModelMessage, type Schema, type Tool, type ToolExecutionOptions } from "ai";
import { withBoundPatterns } from "../../schema/index.js";
import {
  type Answer,
  checkShape,
  judgesResult,
  needsApproval,
  refuseUnasked,
  runCall,
  toldOf,
} from "../adapter/index.js";
import { keyOf, PLACEHOLDER, type Wrapped } from "../language-model/index.js";

type AnyTool = Tool<unknown, unknown>;

/** The same tool, with its `execute` and `needsApproval` behind the guard. */
export function guardTool(wrapped: Wrapped, name: string, given: object): AnyTool {
  const tool = given as AnyTool;
  const { turn } = wrapped;
  const { conversation } = turn;

  const run = async (input: unknown, options: ToolExecutionOptions, report?: Report): Promise<unknown> => {
    const { toolCallId: id, abortSignal: signal, messages } = options;
    const answer = answerTo(id, messages);
    const shown = judgesResult(conversation, name) ? undefined : report;
    const outcome = await runCall(turn, {
      id,
      name,
      args: input,
      signal,
      answer: answer?.reason === PLACEHOLDER ? undefined : answer,
      run: (args, { signal: abortSignal }) =>
        lastOf(tool.execute?.(args, { ...options, abortSignal }), abortSignal, shown),
    });
    const told = toldOf(conversation, outcome);
    // The SDK gives a thrown message to the model as an error result, which leaves the tool's output type true.
    if ("error" in told) throw new Error(told.error);
    return told.value;
  };

  const guarded: AnyTool = {
    ...tool,
    inputSchema: guardSchema(wrapped, name, asSchema(tool.inputSchema)),
    async needsApproval(input, options) {
      const { toolCallId: id, messages } = options;
      if (answerTo(id, messages)) {
        // A yes sends a stale or forged approval on to `execute`, which refuses it and traces that.
        await refuseUnasked(conversation, id);
        return true;
      }
      const own = tool.needsApproval;
      return needsApproval(turn, id, () => (typeof own === "function" ? own.call(tool, input, options) : own));
    },
    execute: (input, options) =>
      tool.execute?.constructor.name === "AsyncGeneratorFunction"
        ? relay((report) => run(input, options, report))
        : run(input, options),
  };
  if (guarded.type === "provider") {
    guarded.args = { ...guarded.args };
    wrapped.guarded.add(guarded.args);
  }
  return guarded;
}

/** Runs a tool outside the SDK's loop, where there is no history to give it. */
export function runAlone(
  tool: object,
  args: unknown,
  options: { readonly toolCallId: string; readonly abortSignal: AbortSignal },
): Promise<unknown> {
  return lastOf((tool as AnyTool).execute?.(args, { messages: [], ...options }), options.abortSignal, undefined);
}

/**
 * A call that is already denied fails validation, so the SDK marks it invalid, keeps it from the tool's callbacks and
 * tells the model why. Any other gets the typed input that callbacks and interfaces expect, which is only for show.
 */
function guardSchema(wrapped: Wrapped, name: string, schema: Schema<unknown>): Schema<unknown> {
  const marked = async (): Promise<Awaited<Schema["jsonSchema"]>> => {
    const copy = { ...(await schema.jsonSchema) };
    wrapped.guarded.add(copy);
    return copy;
  };
  return jsonSchema(marked, {
    async validate(value) {
      const refusal = wrapped.refusals.get(keyOf(name, value));
      if (refusal !== undefined) return { success: false, error: new Error(refusal) };
      let own: Awaited<ReturnType<NonNullable<Schema["validate"]>>> = { success: true, value };
      try {
        own = (await withBoundPatterns(() => schema.validate?.(value))) ?? own;
      } catch {
        // The SDK would give the model a refinement's thrown text. The guard validates again before the tool runs.
      }
      if (own.success) return own;
      // The guard's fixes accept a few things that the schema alone does not.
      const checked = await checkShape(wrapped.turn.conversation, name, value);
      return checked.kind === "deny" ? own : { success: true, value: checked.args };
    },
  });
}

/** A person's first answer about this call, which is the one that the SDK acts on. */
function answerTo(id: string, messages: readonly ModelMessage[] = []): Answer | undefined {
  const last = messages.at(-1);
  const answers = last?.role === "tool" ? last.content.filter((part) => part.type === "tool-approval-response") : [];
  if (answers.length === 0) return undefined;
  const requests = messages
    .flatMap((message) => (message.role === "assistant" && Array.isArray(message.content) ? message.content : []))
    .flatMap((part) => (part.type === "tool-approval-request" && part.toolCallId === id ? [part.approvalId] : []));
  const answer = answers.find(({ approvalId }) => requests.includes(approvalId));
  return answer && { approve: answer.approved === true, reason: answer.reason };
}

type Report = (preliminary: unknown) => void;

/** A tool that yields preliminary results has its last one as its result. */
async function lastOf(returned: unknown, signal: AbortSignal, report: Report | undefined): Promise<unknown> {
  if (typeof returned !== "object" || returned === null || !(Symbol.asyncIterator in returned)) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>) {
    signal.throwIfAborted();
    report?.(last);
  }
  return last;
}

/** Yields what `run` reports while it works, and then its result if that is another. */
async function* relay(run: (report: Report) => Promise<unknown>): AsyncGenerator<unknown> {
  const reported: unknown[] = [];
  let wake = (): void => {};
  let over = false;
  let last: unknown[] = [];
  const end = (): void => {
    over = true;
    wake();
  };
  const finished = run((value) => {
    reported.push(value);
    wake();
  });
  finished.then(end, end);
  while (!over || reported.length > 0) {
    if (reported.length > 0) {
      last = reported.splice(0, 1);
      yield last[0];
    } else await new Promise<void>((resolve) => (wake = resolve));
  }
  const result = await finished;
  if (!last.includes(result)) yield result;
}
