import { loadPolicy } from "@open-policy-agent/opa-wasm";

export async function load(wasm) {
  const policy = await loadPolicy(wasm);
  return (text) => policy.evaluate({ tool: "refund", args: JSON.parse(text) })[0].result.length === 0;
}
