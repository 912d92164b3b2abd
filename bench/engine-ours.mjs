import { createGuard, parsePolicy } from "checkrein";

const properties = { amount: { type: "number" }, currency: { type: "string" }, to: { type: "string" } };
const input = { type: "object", properties, required: Object.keys(properties) };

export function load(source) {
  const tools = [{ name: "refund", input, execute: () => "paid" }];
  const conversation = createGuard({ tools, policy: parsePolicy(String(source)) }).open();
  return async (text) => (await conversation.check("refund", text)).verdict === "allow";
}
