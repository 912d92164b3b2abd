import type { Model } from "checkrein";
import { BLOCKED, type Move, reasonOf, rulePlanner, type Step, type Turn } from "../planner.js";
import { type Ask, ordersIn, readRequest } from "./request.js";
import type { Order, Receipt } from "./tools.js";

const MAX_ORDERS = 5;

export const refundsPlanner: Model = rulePlanner((turn, earlier) => {
  const refunds = turn.steps.filter(({ tool }) => tool === "refund");
  // Refunds are asked for once, together, and never again: a second try could pay twice.
  if (refunds.length > 0) return report(refunds);
  return turn.corrected ? BLOCKED : plan(turn, earlier);
});

function plan(turn: Turn, earlier: readonly Turn[]): Move {
  const followsRefund = earlier.at(-1)?.steps.some(({ tool }) => tool === "refund") ?? false;
  const request = readRequest(turn.question, followsRefund);
  if (request.kind === "unclear") return `cannot: ${request.why}`;

  const recent = earlier.map(({ question }) => ordersIn(question)).findLast((ids) => ids.length > 0) ?? [];
  const implied = recent.length === 1 ? recent : [];
  const named = request.kind === "look" ? request.orders : request.asks.flatMap(({ order }) => order ?? []);
  const ids = named.length > 0 ? [...new Set(named)] : implied;
  if (ids.length === 0) return 'cannot: say which order, such as "order A1".';
  if (ids.length > MAX_ORDERS) return `cannot: I handle at most ${MAX_ORDERS} orders at once.`;

  const lookups = turn.steps.filter(({ tool }) => tool === "get_order");
  if (lookups.length === 0) return ids.map((id) => ({ tool: "get_order", args: { order_id: id } }));
  const orders = lookups.filter(({ error }) => !error).map(({ data }) => data as Order);
  if (orders.length < lookups.length)
    return `cannot: ${lookups
      .filter(({ error }) => error)
      .map(reasonOf)
      .join(" ")}`;
  if (request.kind === "look") return orders.map(describeOrder).join(" ");
  return request.asks.flatMap((ask) =>
    orders
      .filter(({ id }) => id === (ask.order ?? ids[0]))
      .map((order) => ({ tool: "refund", args: argsOf(ask, order) })),
  );
}

function argsOf({ amount, currency }: Ask, order: Order): Record<string, unknown> {
  return {
    order_id: order.id,
    amount: amount === "rest" ? order.remaining : amount,
    currency: currency ?? order.currency,
  };
}

function describeOrder({ id, item, total, currency, refunded, remaining }: Order): string {
  return `Order ${id} (${item}) came to ${money(total, currency)}: ${money(refunded, currency)} is refunded and ${money(remaining, currency)} is left.`;
}

function report(refunds: readonly Step[]): string {
  const sentences = refunds.map((step) => {
    const { order_id, amount, currency, refund_id } = { ...step.args, ...step.data } as Receipt;
    const what = `${money(amount, currency)} on order ${order_id}`;
    if (!step.error) return `Refunded ${what} (refund ${refund_id}).`;
    if (step.error === "outcome_unknown") return `${what} may or may not have been refunded. Have a person check.`;
    if (step.error === "approval_rejected") return `The refund of ${what} was turned down by the approver.`;
    return `${what} was not refunded. ${reasonOf(step)}`;
  });
  return `${refunds.every(({ error }) => error) ? "cannot: " : ""}${sentences.join(" ")}`;
}

function money(amount: number, currency: string): string {
  return `${/\.\d$/.test(String(amount)) ? `${amount}0` : amount} ${currency}`;
}
