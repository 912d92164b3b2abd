import { asSchema, jsonSchema, type ModelMessage, type Schema, type Tool, type ToolExecutionOptions } from "ai";
import { keyOf, type Step } from "./model.js";

type AnyTool = Tool<unknown, unknown>;

/** The same tool, with its `execute` and `needsApproval` behind the guard. */
export function guardTool(step: Step, name: string, given: object): AnyTool {
  const tool = given as AnyTool;
  const { calls } = step.session;

  const run = async (input: unknown, options: ToolExecutionOptions, report?: Report): Promise<unknown> => {
    const { toolCallId: id, abortSignal: signal, messages } = options;
    step.ran = true;
    const answer = answerTo(id, messages);
    const ending = await calls.run(
      id,
      name,
      input,
      {
        signal,
        execute: (args, { signal: abortSignal }) =>
          lastOf(tool.execute?.(args, { ...options, abortSignal }), abortSignal, report),
      },
      { approve: answer?.approved === true, by: step.approver, reason: answer?.reason },
    );
    // The SDK gives a thrown message to the model as an error result, which leaves the tool's output type true.
    if ("error" in ending) throw new Error(ending.error);
    return ending.value;
  };

  const guarded: AnyTool = {
    ...tool,
    inputSchema: guardSchema(step, name, asSchema(tool.inputSchema)),
    async needsApproval(input, options) {
      const own = tool.needsApproval;
      const resumed = answerTo(options.toolCallId, options.messages) !== undefined;
      const toolAsks = (): unknown => (typeof own === "function" ? own.call(tool, input, options) : own);
      const needed = await calls.needsApproval(options.toolCallId, toolAsks, resumed);
      step.paused ||= needed && !resumed;
      return needed;
    },
    execute: (input, options) =>
      tool.execute?.constructor.name === "AsyncGeneratorFunction"
        ? relay((report) => run(input, options, report))
        : run(input, options),
  };
  if (guarded.type === "provider") {
    guarded.args = { ...guarded.args };
    step.guarded.add(guarded.args);
  }
  return guarded;
}

/**
 * A call that is already denied fails validation, so the SDK marks it invalid, keeps it from the tool's callbacks and
 * tells the model why. Any other gets the typed input that callbacks and interfaces expect, which is only for show.
 */
function guardSchema(step: Step, name: string, schema: Schema<unknown>): Schema<unknown> {
  const marked = async (): Promise<Awaited<Schema["jsonSchema"]>> => {
    const copy = { ...(await schema.jsonSchema) };
    step.guarded.add(copy);
    return copy;
  };
  return jsonSchema(marked, {
    async validate(value) {
      const refusal = step.refusals.get(keyOf(name, value));
      if (refusal !== undefined) return { success: false, error: new Error(refusal) };
      let own: Awaited<ReturnType<NonNullable<Schema["validate"]>>> = { success: true, value };
      try {
        own = (await schema.validate?.(value)) ?? own;
      } catch {
        // The SDK would give the model a refinement's thrown text. The guard validates again before the tool runs.
      }
      if (own.success) return own;
      // The guard's fixes accept a few things that the schema alone does not.
      const verdict = await step.session.calls.check(name, value);
      if (verdict.verdict !== "deny") return { success: true, value: verdict.args };
      return verdict.code === "bad_args" ? own : { success: true, value };
    },
  });
}

/** A person's first answer about this call, which is the one that the SDK acts on. */
function answerTo(
  id: string,
  messages: readonly ModelMessage[] = [],
): { approved: boolean; reason?: string } | undefined {
  const last = messages.at(-1);
  const answers = last?.role === "tool" ? last.content.filter((part) => part.type === "tool-approval-response") : [];
  if (answers.length === 0) return undefined;
  const requests = messages
    .flatMap((message) => (message.role === "assistant" && Array.isArray(message.content) ? message.content : []))
    .flatMap((part) => (part.type === "tool-approval-request" && part.toolCallId === id ? [part.approvalId] : []));
  return answers.find((answer) => requests.includes(answer.approvalId));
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

/** Yields what `run` reports while it works, and then fails if it does. */
async function* relay(run: (report: Report) => Promise<unknown>): AsyncGenerator<unknown> {
  const reported: unknown[] = [];
  let wake = (): void => {};
  let over = false;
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
    if (reported.length > 0) yield reported.shift();
    else await new Promise<void>((resolve) => (wake = resolve));
  }
  await finished;
}
