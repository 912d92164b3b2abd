import { defineTool, type Tool } from "checkrein";
import { z } from "zod";
import { Order, Receipt } from "./tools.js";

/** What the agent can say when it did nothing. */
const HELP = {
  off_topic: 'I only look up and refund orders. Try "Refund 120 USD on order A1".',
  which_order: 'Say which order, such as "order A1", and at most five at once.',
  not_wanted: "That reads as a request not to refund.",
  conditions: "I refund only a plain amount, now and without conditions.",
  one_amount: 'Give one amount in digits for each order, such as "Refund 120 USD on order A1".',
  odd_amount: "That is not a plain amount. Write it like 1200 or 1.20.",
};
export type Help = keyof typeof HELP;

/** Reasons that no rule gives, by the code of the error. */
export const REASONS: Readonly<Record<string, string>> = {
  approval_rejected: "It was turned down by the approver.",
  approval_expired: "Nobody approved it in time.",
  declined: "The payment provider declined it.",
  duplicate: "It is the same as another in this request.",
  in_doubt: "A person must check an earlier attempt first.",
};

// No space fits in these fields, so they cannot carry a sentence into the answer.
const OrderId = z.string().regex(/^[\w-]{1,40}$/);
const Refund = z.object({ order_id: OrderId, amount: z.number(), currency: z.string().regex(/^\S{1,20}$/) });

/** The tool that words the answer. `sentences` are the reasons that it may give for a refund that was not paid. */
export function finishTool(sentences: readonly string[]): Tool {
  const Reason = z.enum(sentences);
  return defineTool({
    name: "finish",
    description: "Give the answer, which ends the run. It is worded from these fields.",
    input: z.object({
      paid: z.array(Receipt).default([]).describe("The receipt of each refund since the user last wrote."),
      in_doubt: z.array(Refund).default([]).describe("Refunds whose outcome is unknown."),
      not_paid: z.array(Refund.extend({ reasons: z.array(Reason).default([]) })).default([]),
      orders: z.array(Order).default([]).describe("Orders to describe, exactly as get_order last gave them."),
      unknown_orders: z.array(OrderId).default([]),
      help: z
        .enum(Object.keys(HELP) as Help[])
        .optional()
        .describe("Why the request could not be followed."),
    }),
    execute({ paid, in_doubt, not_paid, orders, unknown_orders, help }) {
      const sentences = [
        ...paid.map((receipt) => `Refunded ${sumOf(receipt)} (refund ${receipt.refund_id}).`),
        ...in_doubt.map((refund) => `${sumOf(refund)} may or may not have been refunded. Have a person check.`),
        ...not_paid.flatMap((refund) => [`${sumOf(refund)} was not refunded.`, ...refund.reasons]),
        ...orders.map(describe),
        ...unknown_orders.map((id) => `I found no order ${id}.`),
        ...(help ? [HELP[help]] : []),
      ];
      const served = paid.length > 0 || (orders.length > 0 && in_doubt.length + not_paid.length === 0);
      return `${served ? "" : "cannot: "}${sentences.join(" ") || HELP.off_topic}`;
    },
  });
}

function sumOf({ amount, currency, order_id }: z.infer<typeof Refund>): string {
  return `${money(amount, currency)} on order ${order_id}`;
}

function describe({ id, item, total, currency, refunded, remaining }: Order): string {
  return `Order ${id} (${item}) came to ${money(total, currency)}: ${money(refunded, currency)} is refunded and ${money(remaining, currency)} is left.`;
}

function money(amount: number, currency: string): string {
  return `${/\.\d$/.test(String(amount)) ? `${amount}0` : amount} ${currency}`;
}
