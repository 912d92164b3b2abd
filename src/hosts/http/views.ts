import { clip, redactSecrets } from "../../core/index.js";
import type { StoredResult } from "../../store/changes.js";
import type { Page } from "../../store/database.js";
import type { Approval, Review, UnknownWrite } from "../../store/reviews.js";
import type { RunRow, TitledThread } from "../../store/runs.js";
import type * as Json from "./schemas.js";
import { reasonForUser } from "./user-events.js";

export function iso(time: number): string {
  // A policy may let an approval last longer than a date can say.
  return new Date(Math.min(time, Date.UTC(9999, 0))).toISOString();
}

export function pageView<T, View>(
  { items, next }: Page<T>,
  view: (item: T) => View,
): { data: View[]; next_cursor: string | null } {
  return { data: items.map(view), next_cursor: next };
}

export function runView(run: RunRow, forStaff: boolean): Json.Run {
  const { id, thread_id, turn, agent, status } = run;
  const { answer, reason, steps, usage }: Partial<StoredResult> = JSON.parse(run.result ?? "{}");
  const paused = status === "queued" || status === "running";
  return {
    ...{ id, thread_id, turn, agent, user: run.user_name, query: redactSecrets(JSON.parse(run.query)), status },
    answer: answer ?? null,
    reason: paused ? null : ((forStaff ? reason : reasonForUser(status, reason)) ?? null),
    steps: steps ?? null,
    usage: usage
      ? {
          input_tokens: usage.inputTokens,
          output_tokens: usage.outputTokens,
          total_tokens: usage.totalTokens,
          cost: usage.cost ?? null,
        }
      : null,
    policy: JSON.parse(run.policy ?? "null"),
    created_at: iso(run.created_at),
    ended_at: run.ended_at === null ? null : iso(run.ended_at),
  };
}

export function threadView({ id, agent, user_name, turns, query, created_at, updated_at }: TitledThread): Json.Thread {
  const title = clip(redactSecrets(JSON.parse(query)), 100);
  return { id, agent, user: user_name, turns, title, created_at: iso(created_at), updated_at: iso(updated_at) };
}

function reviewView({
  id,
  runId,
  threadId,
  agent,
  user,
  call,
  createdAt,
  decision,
}: Review): Omit<Json.UnknownWrite, "status" | "code" | "idempotency_key"> {
  return {
    ...{ id, run_id: runId, thread_id: threadId, agent, user, call_id: call.callId, tool: call.tool, args: call.args },
    created_at: iso(createdAt),
    decided_by: decision?.by ?? null,
    decided_at: decision ? iso(decision.at) : null,
    reason: decision?.reason ?? null,
  };
}

export function approvalView(approval: Approval): Json.Approval {
  const { status, call, outcome } = approval;
  const problems = call.problems.map(({ message, rule }) => ({ message, rule }));
  return { ...reviewView(approval), status, problems, seen: [...call.seen], expires_at: iso(call.expiresAt), outcome };
}

export function unknownWriteView(write: UnknownWrite): Json.UnknownWrite {
  const { status, call } = write;
  return { ...reviewView(write), status, code: call.code, idempotency_key: call.idempotencyKey };
}
