import { type Part, partsOf } from "./message-parts.js";
import type { RecordedCall, Step, StepReader, Surroundings } from "./recording.js";
import { timeOf } from "./time.js";

/** Calls that wait for a result, under one id or name. `next` stands in for `shift`, which copies long lists. */
interface Queue {
  readonly calls: RecordedCall[];
  next: number;
}

interface Turn {
  readonly calls: RecordedCall[];
  readonly waiting: Map<string, Queue>;
  answered: boolean;
}

/** Reads a provider's messages. Logs reuse call ids, so a result belongs to the latest turn that waits for it. */
export class MessageReader implements StepReader {
  private steps: Step[] = [];
  private turn: Turn | undefined;
  /** Where the open turn stands in `steps`. What comes before it is final. */
  private settled = 0;
  private readonly overdue = new Map<string, Queue>();
  private at: number | undefined;
  private recordAt: number | undefined;
  private context: Surroundings["context"];

  add(message: Record<string, unknown>, around: Surroundings): void {
    const parts = partsOf(message);
    // A message's own time is closer to the next message than the time of the record around them both.
    this.at = timeOf(message) ?? (around.at === this.recordAt ? undefined : around.at) ?? this.at;
    this.recordAt = around.at;
    if (around.context && around.context !== this.context) this.steps.push({ kind: "opened", context: around.context });
    this.context = around.context;
    const calls = parts.filter((part) => part.kind === "call");
    if (calls.some(({ id }) => id !== "" && this.turn?.waiting.has(`id ${id}`))) this.endTurn();
    // A result in the message that made the call does not mean that the model saw it before the next call.
    const ownResults = calls.length > 0;
    for (const part of parts) {
      if (part.kind === "call") this.addCall(part, around);
      else if (part.kind === "result") this.addResult(part, ownResults);
      else if (part.kind === "next_turn") this.endTurn();
      else {
        if (part.kind === "user") this.endTurn();
        this.steps.push(part);
      }
    }
    if (ownResults && parts.some((part) => part.kind === "result")) this.endTurn();
  }

  take(): Step[] {
    const steps = this.steps.splice(0, this.turn ? this.settled : this.steps.length);
    this.settled = 0;
    return steps;
  }

  close(): Step[] {
    this.endTurn();
    return this.take();
  }

  private addCall({ id, tool, args }: Extract<Part, { kind: "call" }>, around: Surroundings): void {
    if (this.turn?.answered) this.endTurn();
    if (!this.turn) {
      this.turn = { calls: [], waiting: new Map(), answered: false };
      this.settled = this.steps.length;
      this.steps.push({ kind: "turn", calls: this.turn.calls });
    }
    const text = typeof args === "object" && args !== null ? around.textOf(args) : String(args ?? "");
    // Until a result turns up, the call counts as one that may have run.
    const call: RecordedCall = { tool, arguments: text, at: this.at, ending: { kind: "unknown" } };
    this.turn.calls.push(call);
    this.overdue.delete(`id ${id}`);
    for (const key of [`id ${id}`, `name ${tool}`, "any"]) {
      const queue = this.turn.waiting.get(key);
      if (queue) queue.calls.push(call);
      else this.turn.waiting.set(key, { calls: [call], next: 0 });
    }
  }

  private addResult({ id, tool, ending }: Extract<Part, { kind: "result" }>, sameMessage: boolean): void {
    const waiting = this.turn?.waiting;
    const byName = waiting?.get(typeof tool === "string" ? `name ${tool}` : "any");
    const call = unanswered(id === "" ? byName : waiting?.get(`id ${id}`));
    if (call && this.turn) {
      call.ending = ending;
      this.turn.answered ||= !sameMessage;
      return;
    }
    const late = unanswered(this.overdue.get(`id ${id}`));
    if (!late) this.steps.push({ kind: "gap", gap: "strayResults" });
    else if ("result" in ending) this.steps.push({ kind: "result", call: late, ending });
  }

  private endTurn(): void {
    for (const [key, { calls }] of this.turn?.waiting ?? []) {
      const open = /^id ./s.test(key) ? calls.filter((call) => call.ending.kind === "unknown") : [];
      if (open.length > 0) this.overdue.set(key, { calls: open, next: 0 });
    }
    this.turn = undefined;
  }
}

function unanswered(queue: Queue | undefined): RecordedCall | undefined {
  while (queue && queue.next < queue.calls.length) {
    const call = queue.calls[queue.next++];
    if (call?.ending.kind === "unknown") return call;
  }
  return undefined;
}
