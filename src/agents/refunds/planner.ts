import type { Model } from "checkrein";
import { finish, type Move, rulePlanner, type Step } from "../planner.js";
import { REASONS } from "./answer.js";
import { ordersIn, readRequest } from "./request.js";
import type { Order } from "./tools.js";

const MAX_ORDERS = 5;

/** `sentences` are the reasons that `finish` takes. */
export function refundsPlanner(sentences: readonly string[]): Model {
  return rulePlanner(({ question, steps }, earlier) => {
    const refunds = steps.filter(({ tool }) => tool === "refund");
    // Refunds are asked for once, together, and never again: a second try could pay twice.
    if (refunds.length > 0) return report(refunds, sentences);

    const request = readRequest(question, earlier.at(-1)?.steps.some(({ tool }) => tool === "refund") ?? false);
    if (request.kind === "unclear") return finish({ help: request.why });
    const recent = earlier.map((turn) => ordersIn(turn.question)).findLast((ids) => ids.length > 0) ?? [];
    const named = request.kind === "look" ? request.orders : request.asks.flatMap(({ order }) => order ?? []);
    const ids = named.length > 0 ? [...new Set(named)] : recent.length === 1 ? recent : [];
    if (ids.length === 0 || ids.length > MAX_ORDERS) return finish({ help: "which_order" });

    if (steps.length === 0) return ids.map((id) => ({ tool: "get_order", args: { order_id: id } }));
    const unknown = steps.filter(({ error }) => error).map(({ args }) => args.order_id);
    if (unknown.length > 0) return finish({ unknown_orders: unknown });
    const orders = steps.map(({ data }) => data as Order);
    if (request.kind === "look") return finish({ orders });
    return request.asks.flatMap(({ order = ids[0], amount, currency }) =>
      orders
        .filter(({ id }) => id === order)
        .map(({ id, remaining, currency: own }) => ({
          tool: "refund",
          args: { order_id: id, amount: amount === "rest" ? remaining : amount, currency: currency ?? own },
        })),
    );
  });
}

function report(refunds: readonly Step[], sentences: readonly string[]): Move {
  const unpaid = refunds.filter(({ error }) => error && error !== "outcome_unknown");
  return finish({
    paid: refunds.filter(({ error }) => !error).map(({ data }) => data),
    in_doubt: refunds.filter(({ error }) => error === "outcome_unknown").map(({ args }) => args),
    not_paid: unpaid.map(({ args, data, error = "" }) => ({
      ...args,
      reasons: sentences.filter((one) => one === REASONS[error] || JSON.stringify(data).includes(one)),
    })),
  });
}
