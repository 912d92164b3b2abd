// Whether finished conversations leave anything behind in a guard that lives on.
import assert from "node:assert/strict";
import { runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
import { printRatio } from "./measure.mjs";
import { refundText, shop } from "./shop.mjs";

const guard = shop();
const turns = [
  { calls: [{ name: "get_order" }] },
  { calls: [{ name: "refund", arguments: refundText(0) }] },
  { text: "Done." },
];
let finished = 0;

async function heapAfter(conversations) {
  for (; finished < conversations; finished += 1) {
    const run = await runAgent({
      guard,
      model: scriptedModel(turns),
      input: "Refund A1.",
      context: { user: `u${finished}` },
    });
    assert.equal(run.events.at(-3).outcome.status, "ok");
  }
  await new Promise((done) => setTimeout(done, 50));
  globalThis.gc();
  const { heapUsed } = process.memoryUsage();
  console.log(`after ${conversations.toLocaleString("en")} conversations: ${(heapUsed / 2 ** 20).toFixed(2)} MB`);
  return heapUsed;
}

const early = await heapAfter(10_000);
printRatio("the heap at 100,000 against 10,000", (await heapAfter(100_000)) / early, { atMost: 1.1 });
