import { quote } from "../../core/index.js";
import { type CallPart, embedded, endingOf, isUnique, type ResultPart } from "../messages/index.js";
import { type Merged, mergeMessages, sameArguments } from "./merge.js";
import type { BrokenRecord, Moment, Note, Placed, ReadSteps, RecordedCall, Step } from "./recording.js";

/** Calls under one id or name. `next` stands in for `shift`, which copies long lists. */
interface Queue {
  readonly calls: RecordedCall[];
  next: number;
  /** The calls that `takeLatest` has reached. */
  readonly reached: RecordedCall[];
}

type Executed = Extract<Placed, { kind: "execution" }>;

interface Turn {
  readonly calls: RecordedCall[];
  readonly waiting: Map<string, Queue>;
  answered: boolean;
}

/** The steps of a conversation whose records hold messages, and perhaps the runs of its tools. */
export function readMessageSteps(fragments: readonly Placed[]): ReadSteps {
  const builder = new StepBuilder();
  for (const message of mergeMessages(fragments)) builder.add(message);
  // A span may be exported twice, and an interrupted tool runs again under its call's id.
  const all = fragments.filter((one) => one.kind === "execution").sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
  const spans = lastEndings(all, ({ label }) => label);
  const traces = new Set(fragments.flatMap((one) => ("messages" in one ? [one.trace] : [])));
  return builder.finish(
    lastEndings(spans, ({ execution: { id } }) => isUnique(id) && id),
    traces,
  );
}

/** Of the executions that share a key, the last that shows how it ended. */
function lastEndings(executions: readonly Executed[], keyOf: (one: Executed) => unknown): Executed[] {
  const byKey = new Map<unknown, Executed>();
  for (const one of executions) {
    const key = keyOf(one) || one;
    if (!byKey.has(key) || one.execution.ending.kind !== "unknown") byKey.set(key, one);
  }
  return [...byKey.values()];
}

/** Pairs results with calls. Logs reuse call ids, so a result belongs to the latest turn that waits for it. */
class StepBuilder {
  private readonly steps: Step[] = [];
  private readonly notes: (Note | BrokenRecord)[] = [];
  private format: string | undefined;
  private turn: Turn | undefined;
  private readonly ids = new Map<RecordedCall, string>();
  private readonly latestById = new Map<string, RecordedCall>();
  /** Results whose call has not come, by id. Rows with the same time may stand in either order. */
  private readonly early = new Map<string, { readonly result: ResultPart; readonly from: Placed }>();
  /** The calls of each turn that has a result with neither an id nor a name. */
  private readonly unlabelled = new Set<readonly RecordedCall[]>();
  private moment: Moment = { at: undefined, position: 0 };
  private from: Placed | undefined;

  add({ at, parts, from }: Merged): void {
    // A message's own time is closer to the next message than the time of the record around them both.
    this.moment = { at: at ?? (from === this.from ? undefined : from.at) ?? this.moment.at, position: from.position };
    if (from.context && from !== this.from) this.steps.push({ kind: "opened", context: from.context, ...this.moment });
    this.from = from;
    const calls = parts.filter((part) => part.kind === "call");
    if (calls.some(({ id }) => id !== "" && this.turn?.waiting.has(`id ${id}`))) this.turn = undefined;
    for (const part of parts) {
      if (part.kind === "call") this.addCall(part);
      else if (part.kind === "result") this.addResult(part, from);
      else if (part.kind === "note") this.note(part.note, from, part.detail);
      else if (part.kind !== "next_turn") this.steps.push({ ...part, ...this.moment });
      if (part.kind === "user" || part.kind === "next_turn") this.turn = undefined;
    }
    // A result in the message that made the call does not mean that the model saw it before that message's next call.
    if (this.turn && parts.some(({ kind }) => kind === "result")) this.turn.answered = true;
  }

  /** `traces` are those that have messages. */
  finish(executions: readonly Executed[], traces: Set<string | undefined>): ReadSteps {
    for (const calls of this.unlabelled) shareOut(calls);
    const unmatched = new Map<string, Queue>();
    for (const [call, id] of executions.length > 0 ? this.ids : []) {
      for (const key of [`id ${id}`, `${call.tool} ${sameArguments(call.arguments)}`, call.tool]) {
        enqueue(unmatched, key, call);
        if (id === "") enqueue(unmatched, `no id ${key}`, call);
      }
    }
    const matched = new Set<RecordedCall>();
    const added: Step[] = [];
    for (const fragment of executions) {
      const { at, position, file, line, trace } = fragment;
      const { id, tool, arguments: args, ending } = fragment.execution;
      const isFree = (call: RecordedCall): boolean => !matched.has(call);
      // Two ids that differ are two calls, however alike.
      const alike = (key: string): Queue | undefined => unmatched.get(id ? `no id ${key}` : key);
      const call =
        (id ? take(unmatched.get(`id ${id}`), isFree) : undefined) ??
        take(alike(`${tool} ${sameArguments(args ?? "")}`), isFree) ??
        takeLatest(alike(tool), at, isFree);
      if (call) {
        matched.add(call);
        // The model's history shows a failure only as text, which may look like a result.
        if (call.ending.kind === "unknown" || (ending.kind === "failed" && call.ending.kind === "returned"))
          call.ending = ending;
      } else if (args === undefined) {
        const message = `the log lacks the arguments of this call of ${quote(tool)}. Turn on the capture of content.`;
        this.notes.push({ kind: "broken", file, line, message });
      } else {
        // A user's message begins a trace, though only its tools were logged. A write made again there is no duplicate.
        if (trace && traces.size < traces.add(trace).size) added.push({ kind: "user", text: "", at, position });
        added.push({ kind: "turn", calls: [{ tool, arguments: args, at, ending }], at, position });
      }
      this.early.delete(id);
    }
    for (const { from } of this.early.values()) this.note("strayResult", from);
    return { steps: woven(this.steps, added), format: this.format ?? "messages without calls", others: this.notes };
  }

  private addCall({ id, tool, format, arguments: text }: CallPart): void {
    this.format ??= format;
    if (!this.turn || this.turn.answered) {
      this.turn = { calls: [], waiting: new Map(), answered: false };
      this.steps.push({ kind: "turn", calls: this.turn.calls, ...this.moment });
    }
    // Until a result turns up, the call counts as one that may have run.
    const ending = (isUnique(id) && this.early.get(id)?.result.ending) || ({ kind: "unknown" } as const);
    if (isUnique(id)) this.early.delete(id);
    const call: RecordedCall = { tool, arguments: text, at: this.moment.at, ending };
    this.turn.calls.push(call);
    this.ids.set(call, id);
    if (id !== "") this.latestById.set(id, call);
    for (const key of [`id ${id}`, `name ${tool}`, "any"]) enqueue(this.turn.waiting, key, call);
  }

  private addResult(result: ResultPart, from: Placed): void {
    const { id, tool, ending } = result;
    const waiting = (key: string): RecordedCall | undefined =>
      take(this.turn?.waiting.get(key), (call) => call.ending.kind === "unknown");
    const earlier = this.latestById.get(id);
    const byName = tool === "" ? "any" : `name ${tool}`;
    // Some clients give a result an id although its call had none.
    const hasIds = id !== "" && (earlier !== undefined || !this.turn?.waiting.has("id "));
    const call = waiting(hasIds ? `id ${id}` : byName);
    if (this.turn && id === "" && tool === "") this.unlabelled.add(this.turn.calls);
    if (call) call.ending = ending;
    else if (!earlier && id === "") this.note("strayResult", from);
    else if (!earlier) this.early.set(id, { result, from });
    else if ("result" in ending && earlier.ending.kind === "never_ran") {
      this.steps.push({ kind: "approved", call: earlier, arguments: earlier.arguments, ...this.moment });
      this.steps.push({ kind: "result", call: earlier, ending, ...this.moment });
      Object.assign(earlier, { ending, wasHeld: true });
    } else if (earlier.ending.kind === "unknown") {
      this.steps.push({ kind: "result", call: earlier, ending, ...this.moment });
      Object.assign(earlier, { ending, endsLater: true });
    }
  }

  private note(note: Note["note"], { file, line }: Placed, detail?: string): void {
    this.notes.push({ kind: "note", note, detail, file, line });
  }
}

/** ShareGPT may answer parallel calls with one result: a list that has an entry for each. */
function shareOut(calls: readonly RecordedCall[]): void {
  const [first, ...others] = calls.map(({ ending }) => ending);
  if (first?.kind !== "returned" || others.length === 0 || others.some(({ kind }) => kind !== "unknown")) return;
  const results = embedded(first.result);
  if (!Array.isArray(results) || results.length !== calls.length) return;
  for (const [index, call] of calls.entries()) call.ending = endingOf(results[index], { failed: false });
}

function enqueue(queues: Map<string, Queue>, key: string, call: RecordedCall): void {
  const queue = queues.get(key);
  if (queue) queue.calls.push(call);
  else queues.set(key, { calls: [call], next: 0, reached: [] });
}

/** The next call of a queue that passes a test. Those before it are passed over for good. */
function take(queue: Queue | undefined, test: (call: RecordedCall) => boolean): RecordedCall | undefined {
  while (queue && queue.next < queue.calls.length) {
    const call = queue.calls[queue.next++];
    if (call && test(call)) return call;
  }
  return undefined;
}

/** The latest call made by a time that passes a test. Each time must be no earlier than the one before. */
function takeLatest(
  queue: Queue | undefined,
  at: number | undefined,
  test: (call: RecordedCall) => boolean,
): RecordedCall | undefined {
  if (!queue) return undefined;
  for (let call = queue.calls[queue.next]; call && (call.at ?? 0) <= (at ?? Infinity); call = queue.calls[++queue.next])
    queue.reached.push(call);
  let call = queue.reached.pop();
  while (call && !test(call)) call = queue.reached.pop();
  return call;
}

/** Puts each added step after the last step that is no later. Both lists are used up. */
function woven(steps: Step[], added: Step[]): Step[] {
  const backwards: Step[] = [];
  for (const one of added.reverse()) {
    while (steps.length > 0 && (steps.at(-1)?.at ?? 0) > (one.at ?? Infinity)) backwards.push(steps.pop() as Step);
    backwards.push(one);
  }
  return steps.concat(backwards.reverse());
}
