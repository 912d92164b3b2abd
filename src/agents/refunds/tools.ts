import { defineTool, type Ledger, type Tool } from "checkrein";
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

/** Where the order book keeps its totals. */
export type Book = Pick<Ledger, "commit">;

/** The book's own counters, apart from the policy's: the cents refunded on each order, and the number of receipts. */
const counter = (...name: string[]): string => JSON.stringify(["refunds-order-book", name[0], "all", ...name.slice(1)]);

/** Tools over an order book that lasts as long as `book` does, so that it agrees with the guard's totals after a restart. */
export function refundsTools(book: Book): Tool[] {
  const receipts = new Map<string, Receipt>();

  async function find(id: string): Promise<Order | undefined> {
    const order = ORDERS.find((one) => one.id === id);
    if (!order) return undefined;
    const charges = [{ key: counter("refunded", id), amount: 0, max: cents(order.total) }];
    const read = await book.commit({ at: Date.now(), charges });
    const refunded = "readings" in read ? (read.readings[0]?.used ?? 0) : 0;
    return { ...order, refunded: refunded / 100, remaining: (cents(order.total) - refunded) / 100 };
  }

  /** Gives the receipt's number, or nothing if the order has too little left. */
  async function pay({ id, total }: (typeof ORDERS)[number], amount: number): Promise<number | undefined> {
    const charges = [
      { key: counter("receipts"), amount: 1, max: Number.MAX_SAFE_INTEGER },
      { key: counter("refunded", id), amount: cents(amount), max: cents(total), over: false },
    ];
    const paid = await book.commit({ at: Date.now(), charges, reserve: true });
    return paid.status === "stored" ? (paid.readings[0]?.used ?? 0) + 1 : undefined;
  }

  const getOrder = defineTool({
    name: "get_order",
    description: "Look up an order: its total, its currency and how much of it has been refunded.",
    input: z.object({ order_id: OrderId }),
    output: Order,
    execute: async ({ order_id }) =>
      (await find(order_id)) ?? { error: "unknown_order", message: `There is no order ${order_id}.` },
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
    async execute({ order_id, amount, currency }, { idempotencyKey }) {
      const earlier = receipts.get(idempotencyKey);
      if (earlier) return earlier;
      const order = ORDERS.find((one) => one.id === order_id && one.currency === currency);
      const number = order && cents(amount) > 0 ? await pay(order, amount) : undefined;
      if (number === undefined) return { error: "declined", message: "The payment provider declined the refund." };
      const receipt = { refund_id: `R${number}`, order_id, amount, currency };
      receipts.set(idempotencyKey, receipt);
      return receipt;
    },
  });

  return [getOrder, refund];
}
