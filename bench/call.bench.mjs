// One guarded call, against the least that checks anything: JSON.parse, a compiled schema, and the same tool.
import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import { cpuPer, interleave, printRatio, printSides } from "./measure.mjs";
import { ORDER, REFUND_SCHEMA, refund, refundText, shop } from "./shop.mjs";

const CALLS = 50_000;
const texts = Array.from({ length: CALLS }, (_, n) => refundText(n));
const validate = new Ajv2020().compile(REFUND_SCHEMA);

function calls(conversation) {
  return cpuPer(CALLS, async () => {
    for (const text of texts)
      if ((await conversation.call("refund", text)).status !== "ok") assert.fail("a call was refused");
  });
}

function withFacts(count) {
  const orders = Object.fromEntries(Array.from({ length: count }, (_, n) => [`A${n}`, ORDER]));
  return shop().open({ facts: { orders } });
}

const results = await interleave({
  "JSON.parse and ajv": cpuPer(CALLS, () => {
    for (const text of texts) if (!validate(JSON.parse(text))) assert.fail("a call was refused");
  }),
  "JSON.parse, ajv and the tool": cpuPer(CALLS, async () => {
    for (const text of texts) {
      const args = JSON.parse(text);
      if (!validate(args) || !(await refund(args))) assert.fail("a call was refused");
    }
  }),
  "checkrein, no policy": calls(shop({ guarded: false }).open()),
  "checkrein, policy, 100 facts": calls(withFacts(100)),
  "checkrein, policy, 100,000 facts": calls(withFacts(100_000)),
});
printSides(results, "µs a call");

const [bare, withTool, open, few, many] = Object.values(results).map(({ median }) => median);
printRatio("with a policy, against JSON.parse and ajv", few / bare, { atMost: 12 });
printRatio("without a policy, against JSON.parse and ajv", open / bare);
printRatio("with a policy, against those and the tool", few / withTool);
printRatio("without a policy, against those and the tool", open / withTool);
printRatio("100,000 facts against 100", many / few, { atMost: 1.5 });
