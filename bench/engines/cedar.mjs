import { preparsePolicySet, statefulIsAuthorized } from "@cedar-policy/cedar-wasm/nodejs";

const request = {
  principal: { type: "Agent", id: "shop" },
  action: { type: "Action", id: "refund" },
  resource: { type: "Tool", id: "refund" },
  entities: [],
};
let loaded = 0;

export function load(source) {
  const preparsedPolicySetId = String(loaded++);
  preparsePolicySet(preparsedPolicySetId, { staticPolicies: String(source) });
  return (text) =>
    statefulIsAuthorized({ ...request, preparsedPolicySetId, context: JSON.parse(text) }).response.decision === "allow";
}
