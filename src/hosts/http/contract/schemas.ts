import { z } from "zod";
import type { TraceEvent } from "../../../core/index.js";

const time = z.iso.datetime();
export const id = z.string().regex(/^[\w.-]{1,128}$/, "This is not an id.");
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

export const Role = z.enum(["user", "approver", "admin", "host"]);
export const Me = z.object({ user: z.string(), role: Role });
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
      estimated: z
        .boolean()
        .describe("Some request was never answered, and counts as the most that it could have used."),
    })
    .nullable(),
  stopped_by: z.string().nullable().describe("Who cancelled it. Until `ended_at` is set, it is still stopping."),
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

const host = z
  .string()
  .describe("`http` for a thread, `api` for the decision API, `mcp`, `library` or an adapter's name.");
export const Conversation = z.object({
  id: z.string().describe("A thread's conversation has the thread's id. Percent-encode it in a path."),
  host,
  agent: z.string().describe("Outside the service's threads, the policy's name."),
  user: z.string().describe("Empty if it names none."),
  title: z.string().nullable().describe("The user's first message, clipped."),
  last_seq: z.int().describe("No event of its has a higher `seq`."),
  policy_hash: z.string().nullable().describe("Of the policy that last judged it."),
  denials: z.int().describe("How many of its calls and answers were denied."),
  created_at: time,
  updated_at: time,
  deleted_at: time.nullable().describe("Its text was erased then. Its writes and decisions are left."),
});
export const ConversationFilter = z.strictObject({
  host: name.optional(),
  agent: name.optional(),
  user: name.optional(),
  denied: z.stringbool().optional().describe("With `true`, only those with a denial."),
  ...paging,
});
export const ConversationPage = page(Conversation);

const review = {
  id,
  host,
  conversation_id: z.string(),
  run_id: id.nullable().describe("Null outside the service's threads."),
  thread_id: z.string().describe("The same as `conversation_id`."),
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
const reviewFilter = {
  host: name.optional(),
  agent: name.optional(),
  user: name.optional(),
  conversation_id: name.optional(),
  run_id: id.optional(),
  ...paging,
};
export const reason = z.string().max(2000).optional();
export const problems = z.array(
  z.object({ message: z.string(), rule: z.string().optional(), path: z.string().optional() }),
);
const values = z.array(z.object({ expression: z.string(), value: z.string().describe("JSON text.") }));

export const Approval = z.object({
  ...review,
  status: z
    .enum(["pending", "approved", "rejected", "expired", "cancelled"])
    .describe("`cancelled`: nobody judged it, and its run was stopped."),
  otherwise: z.enum(["ask", "confirm"]).describe("`ask` needs someone other than its user, and `confirm` does not."),
  problems: problems.describe("Why it was held."),
  seen: values.describe("What its rules read. Like `facts` and `limits`, empty for all but staff."),
  facts: values.describe("What its tool's `needs` and `fetch` gave."),
  limits: z
    .array(z.object({ id: z.string(), says: z.string(), used: z.number(), amount: z.number(), max: z.number() }))
    .describe("How full each of its limits was when it was held, and the `amount` that it would add."),
  origins: z
    .array(z.object({ path: z.string(), from: z.enum(["user", "trusted", "untrusted", "nowhere"]), says: z.string() }))
    .describe("Where each argument came from. A path may have several."),
  expires_at: time,
  sent_args: z
    .unknown()
    .describe("What the schema made `args` from, or null if they are equal. Base changes on these."),
  changed_args: z.unknown().describe("What its approver put in place of `args`, or null."),
  outcome: z
    .object({ status: z.string(), code: z.string().optional(), problems: problems.optional() })
    .nullable()
    .describe("How the call ended once its host carried the decision out. An approved call may still be denied."),
});
export const ApprovalWithTurns = Approval.extend({
  policy_hash: z.string().nullable().describe("Of the policy that held it."),
  turns: z
    .array(z.object({ role: z.enum(["user", "assistant"]), text: z.string(), at: time }))
    .describe("The latest 20 messages before it was held, oldest first, each clipped to 4,000 characters."),
});
export const ApprovalFilter = z.strictObject({
  status: z.enum([...Approval.shape.status.options, "all"]).default("pending"),
  ...reviewFilter,
});
export const ApprovalPage = page(Approval);
export const Rejection = z.strictObject({ reason });
export const Approving = Rejection.extend({
  args: z.looseObject({}).optional().describe("All of the arguments, in place of the model's. They are checked again."),
});

export const PauseList = z.object({
  data: z.array(z.object({ tool: z.string().nullable().describe("Null for every write."), by: z.string(), at: time })),
});
export const Pausing = z.strictObject({ tool: name.optional().describe("Without it, every write.") });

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
  otherwise: z.enum(["deny", "ask", "confirm"]),
  mode: z.enum(["enforce", "shadow"]),
};
export const Rule = z.object({ ...check, on: z.enum(["call", "result", "answer"]), require: z.string() });
export const Limit = z.object({
  ...check,
  sum: z.string().nullable().describe("Null when calls are counted."),
  per: z.string().nullable(),
  max: z.string(),
  across: z.enum(["run", "conversation", "all"]),
  within_ms: z.number().nullable(),
});
export const PolicyList = z.object({
  data: z.array(
    z.object({
      host,
      agent: z.string(),
      hash: z.string().nullable().describe("Of the policy that this process serves, or else the one last seen."),
      served: z.boolean(),
    }),
  ),
});
export const HostFilter = z.strictObject({ host: name.default("http") });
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

export const RuleCountFilter = HostFilter.extend({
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
  host: name.optional(),
  id: name.optional().describe("Only this limit."),
  top: z.coerce.number().int().min(1).max(200).default(20).describe("How many counters to give for each limit."),
  offset: z.coerce.number().int().min(0).max(1e9).default(0).describe("How many of the fullest to skip."),
});
export const LimitUsage = z.object({
  agent: z.string(),
  id: z.string(),
  says: z.string(),
  within_ms: z.number().nullable(),
  max: z.number().nullable().describe("Today's. Null if it depends on the call."),
  total: z.int().describe("How many counters it has; 0 for a page past the last."),
  counters: z
    .array(
      z.object({
        per: z.unknown().describe("The value of the limit's `per`, or null."),
        used: z.number(),
        max: z.number().describe("The limit's `max`, or where that is null, as of this counter's last charge."),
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
export type ApprovalWithTurns = z.infer<typeof ApprovalWithTurns>;
export type Conversation = z.infer<typeof Conversation>;
export type PauseList = z.infer<typeof PauseList>;
export type PolicyList = z.infer<typeof PolicyList>;
export type UnknownWrite = z.infer<typeof UnknownWrite>;
export type Rule = z.infer<typeof Rule>;
export type Limit = z.infer<typeof Limit>;
export type Policy = z.infer<typeof Policy>;
export type RuleCounts = z.infer<typeof RuleCounts>;
export type LimitUsage = z.infer<typeof LimitUsage>;
export type LimitList = z.infer<typeof LimitList>;
