import { z } from "zod";
import { id, problems, reason } from "./schemas.js";

// The bodies and replies of the decision API.

const ownId = z.string().min(1).max(256);
const context = z
  .looseObject({})
  .nullish()
  .describe("What the host knows, such as `user`. It replaces the stored context.");
const ending = {
  result: z.unknown().optional().describe("What the tool returned."),
  error: z
    .unknown()
    .optional()
    .describe("In place of `result`, for a tool that threw. The model is not told its text."),
};
const lookUp = z.object({ tool: z.string(), args: z.unknown() });
const looked_up = z
  .array(z.strictObject({ ...lookUp.shape, ...ending }))
  .max(1000)
  .optional()
  .describe("The `look_ups` that the last reply asked for, each with its `result` or `error`.");

export const Message = z.strictObject({
  text: z.string(),
  id: ownId.nullish().describe("One id is recorded once."),
  context,
});
export const Recorded = z.object({ status: z.literal("ok") });

export const Authorize = z.strictObject({
  tool: z.string().max(1000),
  arguments: z.unknown().optional().describe("The model's raw text, or an object."),
  id: z.string().max(256).nullish().describe("Becomes `call_id`, with a suffix if the conversation has used it."),
  context,
  looked_up,
});
export const Report = z.strictObject({ call_id: z.string().min(1).max(1000), ...ending });
export const Resume = z.strictObject({
  wait: z.number().min(0).max(60).default(0).describe("Seconds to wait, if no call has been decided."),
  looked_up,
});
export const Confirm = z.strictObject({ approval_id: id, approve: z.boolean(), reason });

export const Outcome = z.object({
  status: z.enum(["allowed", "look_up", "denied", "held", "ok", "withheld", "failed", "unknown"]),
  message: z.string().describe("The text for the model."),
  call_id: z.string().optional().describe("Absent only with `look_up`."),
  tool: z.string().optional(),
  args: z.unknown().optional().describe("With `allowed`. Run the tool with these, and not with what the model sent."),
  idempotency_key: z.string().optional(),
  deadline: z.number().optional().describe("A write that is not reported by then is unknown. Milliseconds since 1970."),
  look_ups: z.array(lookUp).optional().describe("Make these reads, and send the request again with `looked_up`."),
  approval_id: z.string().optional(),
  code: z.string().optional(),
  problems: problems.readonly().optional(),
  would_deny: z
    .array(problems.element.extend({ code: z.string() }))
    .readonly()
    .optional(),
  changed_args: z.unknown().optional(),
  result: z.unknown().optional().describe("After the policy's `result.redact`."),
  cut_from: z.int().optional().describe("Set when `result` is only the beginning of its text: the whole length."),
  answer: z.string().optional().describe("From the policy's `answer.from` tool: cut, checked and redacted."),
});
export const Outcomes = z.object({ data: z.array(Outcome) });

const amount = z.number().min(0);
export const Step = z.strictObject({
  usage: z
    .strictObject({ input_tokens: amount, output_tokens: amount, cost: amount.optional() })
    .nullish()
    .describe("Of the model's reply before this request."),
  context,
});
export const Answer = z.strictObject({ text: z.string(), context });
export const Verdict = z.object({
  status: z.enum(["ok", "denied", "stopped"]).describe("`stopped`: a budget has ended the run."),
  message: z.string().optional().describe("With `denied`, for the model. With `stopped`, it names the budget."),
  code: z.string().optional().describe("With `stopped`: a status of the loop, such as `max_steps`."),
  answer: z.string().optional().describe("Cut, checked and redacted. Show this, and not the model's text."),
  problems: Outcome.shape.problems,
  would_deny: Outcome.shape.would_deny,
});

export type Outcome = z.infer<typeof Outcome>;
export type Verdict = z.infer<typeof Verdict>;
export type Usage = z.infer<typeof Step>["usage"];
