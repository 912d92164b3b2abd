import type { CallEnded, RunEnded, TraceEvent } from "../core/index.js";
import { redactEvent, stringify } from "../core/index.js";
import type { Batch } from "../guard/journal.js";
import type { Parameter, Row, Transaction, Value } from "./database.js";
import { newId, sha256, storedKey } from "./ids.js";
import { cancelApprovals } from "./reviews.js";
import { addTallies, type Tally, talliesOf } from "./tallies.js";

/** Whose conversation a journal writes. */
export interface Subject {
  readonly threadId: string;
  readonly agent: string;
  readonly user: string;
  /** The run that new events belong to. A gateway has none, and keeps its events in a trace file. */
  runId: string | undefined;
  /** The policy that judges that run, as JSON. A run that has ended keeps its own, so it is then absent. */
  policy?: string | undefined;
  /** The policy's `answer.from` tool. It is stored with each event, as a later policy may name another. */
  readonly answerTool?: string | undefined;
}

/** What a run's `result` column holds. */
export type StoredResult = Pick<RunEnded, "answer" | "reason" | "steps" | "validationErrors" | "usage">;

/** A worker's turn at a run has one of these, whichever run took the conversation's `opened`. */
const MILESTONES = new Set<TraceEvent["type"]>(["opened", "run_started", "approval_decided", "run_ended"]);

/** One batch as rows. They are made before the transaction, so that a batch which cannot be stored fails alone. */
export class Changes {
  readonly records: Row[] = [];
  readonly events: Row[] = [];
  readonly rules: Row[] = [];
  readonly reviews: Row[] = [];
  readonly tallies: Tally[] = [];
  readonly run: Record<string, Value> = {};
  /** The rare writes, which are not worth merging. */
  readonly statements: [sql: string, ...Parameter[]][] = [];

  constructor(
    readonly subject: Readonly<Subject>,
    batch: Batch,
    /** The calls whose approval this journal has seen decided. */
    private readonly decided: Set<string>,
  ) {
    const thread_id = subject.threadId;
    const deleted: string[] = [];
    for (const record of batch.records) {
      if (record[1] === null) deleted.push(storedKey(record[0]));
      else this.records.push({ thread_id, name: storedKey(record[0]), body: stringify(record) });
    }
    if (deleted.length > 0) {
      this.statements.push(["DELETE FROM checkrein.records WHERE thread_id = ? AND name = ANY(?)", thread_id, deleted]);
    }
    for (const event of batch.events) this.add(event);
  }

  private add(event: TraceEvent): void {
    const { threadId, runId, agent, user, policy, answerTool } = this.subject;
    const tallies = talliesOf(event, agent, user);
    this.tallies.push(...tallies);
    if (runId !== undefined) {
      const redacted = redactEvent(event);
      const answer_tool = answerTool === undefined ? null : stringify(answerTool);
      this.events.push({ thread_id: threadId, seq: event.seq, run_id: runId, body: stringify(redacted), answer_tool });
      for (const { rule } of tallies) if (rule !== undefined) this.rules.push({ rule, run_id: runId });
      if (policy !== undefined && MILESTONES.has(event.type)) this.run.policy = policy;
      if (event.type === "run_started") this.run.started = 1;
      if (redacted.type === "run_ended" && event.type === "run_ended")
        this.endRun({ ...redacted, answer: event.answer });
    }
    if (event.type === "call_ended") this.endCall(event);
    if (event.type === "approval_decided") {
      this.decided.add(event.callId);
      this.settle(event.approvalId, event.approve ? "approved" : "rejected", event);
    }
    if (event.type === "reconciled") {
      this.settle(unknownWriteId(threadId, event.callId), event.happened ? "happened" : "not_happened", event);
    }
  }

  private endRun({ status, at, answer, reason, steps, validationErrors, usage }: RunEnded & { at: number }): void {
    if (status === "store_error") return;
    this.run.result = stringify({ answer, reason, steps, validationErrors, usage } satisfies StoredResult);
    // A run is marked `held` when its worker lets go, since a decision may already be waiting.
    if (status !== "held") Object.assign(this.run, { status, ended_at: Math.round(at) });
  }

  private endCall({ callId, tool, args, outcome, pending, idempotencyKey, at }: CallEnded & { at: number }): void {
    const { threadId, runId, agent, user } = this.subject;
    const code = "code" in outcome ? outcome.code : undefined;
    if (this.decided.has(callId) || outcome.status === "unknown" || code === "approval_expired") {
      this.statements.push([
        `UPDATE checkrein.reviews SET outcome = ?, applied = 1, status = CASE status WHEN 'pending' THEN 'expired' ELSE status END
         WHERE thread_id = ? AND call_key = ? AND kind = 'approval' AND outcome IS NULL AND id <> ?`,
        stringify({ status: outcome.status, code }),
        threadId,
        storedKey(callId),
        pending?.approvalId ?? "",
      ]);
    }
    const review = (id: string, kind: string, detail: unknown, expires_at: number | null): Row => ({
      ...{ id, kind, ordinal: newId("at"), thread_id: threadId, run_id: runId ?? null, agent, user_name: user },
      ...{ call_key: storedKey(callId), detail: stringify(detail), status: "pending" },
      ...{ created_at: Math.round(at), expires_at },
    });
    if (pending)
      this.reviews.push(
        review(
          pending.approvalId,
          "approval",
          pending,
          Math.min(Math.ceil(pending.expiresAt), Number.MAX_SAFE_INTEGER),
        ),
      );
    if (outcome.status === "unknown") {
      this.reviews.push(
        review(unknownWriteId(threadId, callId), "write", { callId, tool, args, code, idempotencyKey }, null),
      );
    }
  }

  /** Marks a decision as carried out. One that was made in the conversation itself is recorded here. */
  private settle(id: string, status: string, { by, reason, at }: { by?: string; reason?: string; at: number }): void {
    this.statements.push([
      `UPDATE checkrein.reviews SET applied = 1, decision = coalesce(decision, ?),
         status = CASE status WHEN 'pending' THEN ? ELSE status END WHERE id = ?`,
      stringify({ by, reason, at }),
      status,
      id,
    ]);
  }
}

function unknownWriteId(threadId: string, callId: string): string {
  return `unk_${sha256(JSON.stringify([threadId, callId])).slice(0, 24)}`;
}

/** Writes the batches of different threads with one statement for each table. */
export function writeChanges(tx: Transaction, all: readonly Changes[]): void {
  const rows = (table: "records" | "events" | "rules" | "reviews"): Row[] => all.flatMap((changes) => changes[table]);
  tx.insert("records", rows("records"), "ON CONFLICT (thread_id, name) DO UPDATE SET body = excluded.body");
  tx.insert("events", rows("events"));
  tx.insert("run_rules", rows("rules"), "ON CONFLICT DO NOTHING");
  tx.insert("reviews", rows("reviews"), "ON CONFLICT DO NOTHING");

  const runsByColumns = new Map<string, Row[]>();
  for (const { subject, run, statements } of all) {
    for (const statement of statements) tx.run(...statement);
    const columns = Object.keys(run).join();
    if (columns === "" || subject.runId === undefined) continue;
    const alike = runsByColumns.get(columns) ?? [];
    alike.push({ id: subject.runId, ...run });
    runsByColumns.set(columns, alike);
  }
  for (const runs of runsByColumns.values()) tx.update("runs", runs);
  cancelApprovals(
    tx,
    all.flatMap(({ run, subject }) => (run.ended_at === undefined ? [] : subject.threadId)),
  );
  addTallies(
    tx,
    all.flatMap((changes) => changes.tallies),
  );
}
