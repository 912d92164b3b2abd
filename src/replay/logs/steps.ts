import { type CallPart, isUnique, type ResultPart } from "../messages/index.js";
import { type Merged, mergeMessages, sameArguments } from "./merge.js";
import type { Moment, Note, Placed, ReadSteps, RecordedCall, Step } from "./recording.js";

/** Calls under one id or name. `next` stands in for `shift`, which copies long lists. */
interface Queue {
  readonly calls: RecordedCall[];
  next: number;
}

interface Turn {
  readonly calls: RecordedCall[];
  readonly waiting: Map<string, Queue>;
  answered: boolean;
}

/** The steps of a conversation whose records hold messages, and perhaps the runs of its tools. */
export function readMessageSteps(fragments: readonly Placed[]): ReadSteps {
  const builder = new StepBuilder();
  for (const message of mergeMessages(fragments)) builder.add(message);
  // A span may be exported twice, and an interrupted tool runs again under its call's id. The last ending counts.
  const executions = new Map<unknown, Extract<Placed, { kind: "execution" }>>();
  for (const one of fragments.filter((one) => one.kind === "execution").sort((a, b) => (a.at ?? 0) - (b.at ?? 0))) {
    const key = isUnique(one.execution.id) ? one.execution.id : one.label || one;
    if (!executions.has(key) || one.execution.ending.kind !== "unknown") executions.set(key, one);
  }
  return builder.finish([...executions.values()]);
}

/** Pairs results with calls. Logs reuse call ids, so a result belongs to the latest turn that waits for it. */
class StepBuilder {
  private readonly steps: Step[] = [];
  private readonly notes: Note[] = [];
  private format: string | undefined;
  private turn: Turn | undefined;
  private readonly ids = new Map<RecordedCall, string>();
  private readonly latestById = new Map<string, RecordedCall>();
  /** Results whose call has not come, by id. Rows with the same time may stand in either order. */
  private readonly early = new Map<string, { readonly result: ResultPart; readonly from: Placed }>();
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

  finish(executions: readonly Extract<Placed, { kind: "execution" }>[]): ReadSteps {
    const unmatched = new Map<string, Queue>();
    for (const call of executions.length > 0 ? this.ids.keys() : []) {
      const keys = [`id ${this.ids.get(call)}`, `${call.tool} ${sameArguments(call.arguments)}`, call.tool];
      for (const key of keys) enqueue(unmatched, key, call);
    }
    const matched = new Set<RecordedCall>();
    for (const fragment of executions) {
      const { id, tool, arguments: args, ending } = fragment.execution;
      const isFree = (call: RecordedCall): boolean => !matched.has(call);
      // Two ids that differ are two calls, however alike.
      const mayBe = (call: RecordedCall): boolean => isFree(call) && !(id && this.ids.get(call));
      const cameBefore = (call: RecordedCall): boolean => mayBe(call) && (call.at ?? 0) <= (fragment.at ?? Infinity);
      const call =
        (id ? take(unmatched.get(`id ${id}`), isFree) : undefined) ??
        unmatched.get(`${tool} ${sameArguments(args ?? "")}`)?.calls.find(mayBe) ??
        unmatched.get(tool)?.calls.findLast(cameBefore);
      if (call) {
        matched.add(call);
        // The model's history shows a failure only as text, which may look like a result.
        if (call.ending.kind === "unknown" || (ending.kind === "failed" && call.ending.kind === "returned"))
          call.ending = ending;
      } else if (args === undefined) this.note("noArguments", fragment, tool);
      else {
        const { at, position } = fragment;
        const before = this.steps.findLastIndex((step) => (step.at ?? 0) <= (at ?? Infinity));
        this.steps.splice(before + 1, 0, {
          kind: "turn",
          calls: [{ tool, arguments: args, at, ending }],
          at,
          position,
        });
      }
      this.early.delete(id);
    }
    for (const { from } of this.early.values()) this.note("strayResult", from);
    return { steps: this.steps, format: this.format ?? "messages without calls", others: this.notes };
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

function enqueue(queues: Map<string, Queue>, key: string, call: RecordedCall): void {
  const queue = queues.get(key);
  if (queue) queue.calls.push(call);
  else queues.set(key, { calls: [call], next: 0 });
}

/** The next call of a queue that passes a test. Those before it are passed over for good. */
function take(queue: Queue | undefined, test: (call: RecordedCall) => boolean): RecordedCall | undefined {
  while (queue && queue.next < queue.calls.length) {
    const call = queue.calls[queue.next++];
    if (call && test(call)) return call;
  }
  return undefined;
}
