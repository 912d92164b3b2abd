import { z } from "zod";
import type { TraceEvent } from "../../core/events.js";

const time = z.iso.datetime();
const id = z.string().regex(/^[\w.-]{1,128}$/, "This is not an id.");
const name = z
  .string()
  .regex(/^[^\p{Cc}\p{Cs}]{1,256}$/u, "Give 1 to 256 characters, none of them a control character.");
const paging = {
  limit: z.coerce.number().int().min(1).max(200).default(50),
  cursor: id.optional().describe("The `next_cursor` of the page before."),
};
const page = <Item extends z.ZodType>(item: Item) =>
  z.object({ data: z.array(item), next_cursor: z.string().nullable() });

export const Problem = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  code: z.string().describe("Stable, such as `query_too_short`, `thread_full`, `rate_limited` or `already_decided`."),
  detail: z.string().describe("The cause and the fix, in words that a person can be shown."),
  retry_after: z.int().optional().describe("Seconds, as in the Retry-After header."),
});

export const Health = z.object({ status: z.literal("ok") });

export const Role = z.enum(["user", "approver", "admin"]);
export const Me = z.object({
  user: z.string(),
  role: Role,
  self_approval: z.boolean().describe("Whether approvers may approve their own calls."),
});
export const SignIn = z.strictObject({ token: z.string().max(200) });
export const SignedIn = z.object({ key: z.string(), user: z.string(), role: Role });

export const Agent = z.object({
  name: z.string(),
  description: z.string().nullable(),
  notice: z.string().nullable().describe("To be shown beside its answers."),
  examples: z.array(z.string()),
  input: z.object({ min_length: z.int(), max_length: z.int() }).describe("In code points."),
  max_turns: z.int(),
  public: z.boolean(),
});
export const AgentList = z.object({ data: z.array(Agent) });

export const NewRun = z.strictObject({ agent: z.string(), query: z.string(), thread_id: id.nullish() });
const runStatus = z
  .string()
  .describe("`queued`, `running`, `held`, or how it ended: `ok`, `refused`, `aborted`, `max_steps` and so on.");
export const AcceptedRun = z.object({ id, thread_id: id, status: runStatus });
const PolicyRef = z.object({ name: z.string(), hash: z.string() });
export const Run = z.object({
  id,
  thread_id: id,
  turn: z.int().describe("Its place in the thread, from 1."),
  agent: z.string(),
  user: z.string(),
  query: z.string(),
  status: runStatus,
  answer: z.string().nullable().describe("Cut, checked and redacted."),
  reason: z.string().nullable().describe("Why there is no answer."),
  steps: z.int().nullable().describe("Like `usage`, null until the run first ends or is held."),
  usage: z
    .object({
      input_tokens: z.number(),
      output_tokens: z.number(),
      total_tokens: z.number(),
      cost: z.number().nullable(),
    })
    .nullable(),
  policy: PolicyRef.nullable().describe("The policy that judged its latest step."),
  created_at: time,
  ended_at: time.nullable().describe("Null until its status is final."),
});
export const RunFilter = z.strictObject({
  agent: name.optional(),
  user: name.optional(),
  status: id.optional(),
  rule: name.optional().describe("Runs in which this rule or limit denied, held or would have denied."),
  thread_id: id.optional(),
  ...paging,
});
export const RunPage = page(Run);

export const Event = z
  .looseObject({ version: z.int(), type: z.string(), seq: z.int(), at: z.number() })
  .describe("An event of the trace format.");
export const EventFilter = z.strictObject({
  after: z.coerce.number().int().min(-1).optional().describe("A `seq`, as in Last-Event-ID."),
});
export const EventPage = z.object({
  data: z.array(Event).readonly(),
  next_after: z.int().nullable().describe("Set when more events are stored than fit one reply."),
});

export const Thread = z.object({
  id,
  agent: z.string(),
  user: z.string(),
  turns: z.int(),
  title: z.string().describe("Its first query, clipped."),
  created_at: time,
  updated_at: time,
});
export const ThreadWithRuns = Thread.extend({ runs: z.array(Run).describe("The latest 200, oldest first.") });
export const ThreadFilter = z.strictObject({ agent: name.optional(), user: name.optional(), ...paging });
export const ThreadPage = page(Thread);

const review = {
  id,
  run_id: id.nullable().describe("Null for a call through the MCP gateway."),
  thread_id: id,
  agent: z.string(),
  user: z.string().describe("Whose call it is."),
  call_id: z.string(),
  tool: z.string(),
  args: z.unknown().describe("Exact, and not redacted."),
  created_at: time,
  decided_by: z.string().nullable(),
  decided_at: time.nullable(),
  reason: z.string().nullable().describe("The decider's."),
};
const reviewFilter = { agent: name.optional(), user: name.optional(), run_id: id.optional(), ...paging };
const reason = z.string().max(2000).optional();

export const Approval = z.object({
  ...review,
  status: z.enum(["pending", "approved", "rejected", "expired", "cancelled"]),
  problems: z.array(z.object({ message: z.string(), rule: z.string().optional() })).describe("Why it was held."),
  seen: z.array(z.object({ expression: z.string(), value: z.string() })).describe("What its rules read, as JSON text."),
  expires_at: time,
  outcome: z
    .object({ status: z.string(), code: z.string().optional() })
    .nullable()
    .describe("How the call ended once decided. An approved call is checked again, and may still be denied."),
});
export const ApprovalFilter = z.strictObject({
  status: z.enum([...Approval.shape.status.options, "all"]).default("pending"),
  ...reviewFilter,
});
export const ApprovalPage = page(Approval);
export const Decision = z.strictObject({ reason });

export const UnknownWrite = z.object({
  ...review,
  status: z.enum(["pending", "happened", "not_happened"]),
  code: z.string().describe("`timeout`, `tool_error`, `bad_result`, `aborted` or `interrupted`."),
  idempotency_key: z.string().describe("The key that the tool was given, to look the write up with."),
});
export const UnknownWriteFilter = z.strictObject({
  status: z.enum([...UnknownWrite.shape.status.options, "all"]).default("pending"),
  ...reviewFilter,
});
export const UnknownWritePage = page(UnknownWrite);
export const Finding = z.strictObject({ happened: z.boolean(), reason });

const check = {
  id: z.string(),
  says: z.string(),
  tools: z.array(z.string()).describe("The tools that it applies to; none for a rule on the answer."),
  when: z.string().nullable(),
  otherwise: z.enum(["deny", "ask"]),
  mode: z.enum(["enforce", "shadow"]),
};
export const Rule = z.object({ ...check, on: z.enum(["call", "answer"]), require: z.string() });
export const Limit = z.object({
  ...check,
  sum: z.string().nullable().describe("Null when calls are counted."),
  per: z.string().nullable(),
  max: z.string(),
  across: z.enum(["run", "conversation", "all"]),
  within_ms: z.number().nullable(),
});
export const PolicySource = z.object({ hash: z.string(), source: z.string() });
export const Policy = PolicyRef.extend({
  source: z.string().nullable().describe("Null for an agent without a policy."),
  mode: check.mode,
  constants: z.record(z.string(), z.unknown()),
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      effect: z.enum(["read", "write"]),
      needs: z.array(z.object({ name: z.string(), source: z.string() })),
    }),
  ),
  rules: z.array(Rule),
  limits: z.array(Limit),
});

export const RuleCountFilter = z.strictObject({
  bucket: z.enum(["hour", "day"]).default("hour"),
  buckets: z.coerce.number().int().min(1).max(366).default(24).describe("How many, ending with the present one."),
});
const counts = z.array(z.int()).describe("One for each of `buckets`.");
export const RuleCounts = z.object({
  buckets: z.array(time).describe("When each begins, in UTC, oldest first."),
  rules: z
    .array(z.object({ id: z.string(), denied: counts, held: counts, would_deny: counts }))
    .describe("The rules and limits that objected in this time."),
});

export const LimitFilter = z.strictObject({
  agent: name.optional(),
  top: z.coerce.number().int().min(1).max(200).default(20).describe("How many counters to give for each limit."),
});
export const LimitUsage = z.object({
  agent: z.string(),
  id: z.string(),
  says: z.string(),
  within_ms: z.number().nullable(),
  counters: z
    .array(
      z.object({
        per: z.unknown().describe("The value of the limit's `per`, or null."),
        used: z.number(),
        max: z.number().describe("As of its last charge."),
        updated_at: time,
      }),
    )
    .describe("The fullest first."),
});
const spend = z.object({ used: z.number(), max: z.number().nullable() });
export const LimitList = z.object({
  data: z.array(LimitUsage).describe("The limits that are `across: all`."),
  today: z.object({ tokens: spend, cost: spend }).describe("Everyone's spend in this UTC day, and its caps."),
});

export type Problem = z.infer<typeof Problem>;
export type Role = z.infer<typeof Role>;
export type Me = z.infer<typeof Me>;
export type SignedIn = z.infer<typeof SignedIn>;
export type Agent = z.infer<typeof Agent>;
export type AgentList = z.infer<typeof AgentList>;
export type AcceptedRun = z.infer<typeof AcceptedRun>;
export type Run = z.infer<typeof Run>;
export type EventPage = { data: TraceEvent[]; next_after: number | null };
export type Thread = z.infer<typeof Thread>;
export type ThreadWithRuns = z.infer<typeof ThreadWithRuns>;
export type Approval = z.infer<typeof Approval>;
export type UnknownWrite = z.infer<typeof UnknownWrite>;
export type Rule = z.infer<typeof Rule>;
export type Limit = z.infer<typeof Limit>;
export type Policy = z.infer<typeof Policy>;
export type RuleCounts = z.infer<typeof RuleCounts>;
export type LimitUsage = z.infer<typeof LimitUsage>;
export type LimitList = z.infer<typeof LimitList>;
