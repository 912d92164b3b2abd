import { clip, redactSecrets } from "../../../core/index.js";
import type {
  Approval,
  ConversationInfo,
  Page,
  Review,
  RunRow,
  StoredResult,
  TitledThread,
  UnknownWrite,
} from "../../../store/index.js";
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

export function runView(run: RunRow, { forStaff }: { forStaff: boolean }): Json.Run {
  const { id, thread_id, turn, agent, status } = run;
  const { answer, reason, steps, usage }: Partial<StoredResult> = JSON.parse(run.result ?? "{}");
  const isActive = status === "queued" || status === "running";
  return {
    ...{ id, thread_id, turn, agent, user: run.user_name, query: redactSecrets(JSON.parse(run.query)), status },
    answer: answer ?? null,
    reason: isActive ? null : ((forStaff ? reason : reasonForUser(status, reason)) ?? null),
    steps: steps ?? null,
    usage: usage
      ? {
          input_tokens: usage.inputTokens,
          output_tokens: usage.outputTokens,
          total_tokens: usage.totalTokens,
          cost: usage.cost ?? null,
          estimated: usage.estimated === true,
        }
      : null,
    stopped_by: run.stopped_by,
    policy: JSON.parse(run.policy ?? "null"),
    created_at: iso(run.created_at),
    ended_at: run.ended_at === null ? null : iso(run.ended_at),
  };
}

export function threadView({ id, agent, user_name, turns, query, created_at, updated_at }: TitledThread): Json.Thread {
  const title = clip(redactSecrets(JSON.parse(query)), 100);
  return { id, agent, user: user_name, turns, title, created_at: iso(created_at), updated_at: iso(updated_at) };
}

export function conversationView(conversation: ConversationInfo, firstMessage: string | undefined): Json.Conversation {
  const { id, host, agent, user, policy, denials, createdAt, updatedAt, deletedAt } = conversation;
  return {
    ...{ id, host, agent, user, policy_hash: policy, denials, last_seq: conversation.revision },
    title: firstMessage === undefined ? null : clip(redactSecrets(firstMessage), 100),
    created_at: iso(createdAt),
    updated_at: iso(updatedAt),
    deleted_at: deletedAt === null ? null : iso(deletedAt),
  };
}

function reviewView(review: Review): Omit<Json.UnknownWrite, "status" | "code" | "idempotency_key"> {
  const { id, host, conversationId, runId, agent, user, call, createdAt, decision } = review;
  return {
    ...{ id, host, conversation_id: conversationId, run_id: runId, thread_id: conversationId, agent, user },
    ...{ call_id: call.callId, tool: call.tool, args: call.args },
    created_at: iso(createdAt),
    decided_by: decision?.by ?? null,
    decided_at: decision ? iso(decision.at) : null,
    reason: decision?.reason ?? null,
  };
}

export function approvalView(approval: Approval): Json.Approval {
  const { status, call, decision, outcome } = approval;
  return {
    ...reviewView(approval),
    status,
    otherwise: call.otherwise,
    problems: [...call.problems],
    seen: [...call.seen],
    facts: [...call.facts],
    limits: [...call.limits],
    origins: call.origins.map(({ path, from, says }) => ({ path, from, says })),
    expires_at: iso(call.expiresAt),
    sent_args: call.sentArgs ?? null,
    changed_args: decision?.args ?? null,
    outcome: outcome as Json.Approval["outcome"],
  };
}

export function unknownWriteView(write: UnknownWrite): Json.UnknownWrite {
  const { status, call } = write;
  return { ...reviewView(write), status, code: call.code, idempotency_key: call.idempotencyKey };
}
