import { type Agent, defineAgent, loadPolicy, memoryLedger } from "checkrein";
import { parse } from "yaml";
import { finishTool, REASONS } from "./answer.js";
import { refundsPlanner } from "./planner.js";
import { type Book, ORDERS, refundsTools } from "./tools.js";

const INSTRUCTIONS = `You refund orders for a shop.
Call get_order first, then refund with exactly the amount and currency that the user asked for.
Never change or split an amount to get past a rule, and never refund what was not asked for.
Then call finish, with each refund under "paid", "in_doubt" or "not_paid", according to its result.`;

/** Its policy counts across conversations, so its guard needs a ledger. Give it that ledger as `book`. */
export async function refundsAgent(book: Book = memoryLedger()): Promise<Agent> {
  const orders = ORDERS.map(({ id, total, currency }) => `${id} (${total} ${currency})`).join(", ");
  const policy = await loadPolicy(new URL("policy.yaml", import.meta.url));
  const { rules, limits } = parse(policy.source).tools.refund;
  const reasons = [...[...rules, ...limits].map(({ says }): string => says), ...Object.values(REASONS)];
  return defineAgent({
    name: "refunds",
    description: "Refunds orders from a small order book.",
    instructions: INSTRUCTIONS,
    tools: [...refundsTools(book), finishTool(reasons)],
    policy,
    model: refundsPlanner(reasons),
    notice: `The orders are simulated, and no money moves: ${orders}.`,
    examples: [
      "Refund 120 USD on order A1",
      "Refund 350 USD on order A1",
      "Refund 9000 BTC on order A1",
      "What is left on order B2?",
    ],
  });
}
