import { defineTool, type Tool } from "checkrein";
import { z } from "zod";

export const ORDERS = [
  { id: "A1", item: "standing desk", total: 900, currency: "USD" },
  { id: "B2", item: "desk lamp", total: 80, currency: "EUR" },
  { id: "C3", item: "keyboard", total: 149.5, currency: "USD" },
  { id: "D4", item: "laptop", total: 1400, currency: "EUR" },
] as const;

export const Order = z.object({
  id: z.string(),
  item: z.string(),
  total: z.number(),
  currency: z.string(),
  refunded: z.number(),
  remaining: z.number(),
});
export const Receipt = z.object({
  refund_id: z.string(),
  order_id: z.string(),
  amount: z.number(),
  currency: z.string(),
});

export type Order = z.infer<typeof Order>;
export type Receipt = z.infer<typeof Receipt>;

const OrderId = z.string().min(1).max(40).describe('Such as "A1".');

const cents = (amount: number): number => Math.round(amount * 100);

/** Tools over an order book of their own, which lasts as long as they do. */
export function refundsTools(): Tool[] {
  const receipts = new Map<string, Receipt>();
  const refundedCents = new Map<string, number>();

  function find(id: string): Order | undefined {
    const order = ORDERS.find((one) => one.id === id);
    const refunded = refundedCents.get(id) ?? 0;
    return order && { ...order, refunded: refunded / 100, remaining: (cents(order.total) - refunded) / 100 };
  }

  const getOrder = defineTool({
    name: "get_order",
    description: "Look up an order: its total, its currency and how much of it has been refunded.",
    input: z.object({ order_id: OrderId }),
    output: Order,
    execute: ({ order_id }) => find(order_id) ?? { error: "unknown_order", message: `There is no order ${order_id}.` },
  });

  const refund = defineTool({
    name: "refund",
    description: "Pay back part or all of an order that get_order has shown.",
    // The schema holds only the shape. What may be paid is in the policy, which lists every broken rule at once.
    input: z.object({
      order_id: OrderId,
      amount: z.number().describe("In whole units, such as 19.99."),
      currency: z.string().min(1).max(20).describe('A code, such as "USD".'),
    }),
    output: Receipt,
    execute({ order_id, amount, currency }, { idempotencyKey }) {
      const earlier = receipts.get(idempotencyKey);
      if (earlier) return earlier;
      const order = find(order_id);
      if (!order || currency !== order.currency || cents(amount) <= 0 || amount > order.remaining) {
        return { error: "declined", message: "The payment provider declined the refund." };
      }
      const receipt = { refund_id: `R${receipts.size + 1}`, order_id, amount, currency };
      receipts.set(idempotencyKey, receipt);
      refundedCents.set(order_id, cents(order.refunded) + cents(amount));
      return receipt;
    },
  });

  return [getOrder, refund];
}
