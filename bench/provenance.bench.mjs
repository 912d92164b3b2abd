// What provenance adds to a call, and whether that grows with the text that a conversation has read.
import assert from "node:assert/strict";
import { createGuard, defineTool, memoryLedger, parsePolicy } from "checkrein";
import { cpuPer, interleave, printRatio, printSides } from "./measure.mjs";

const CALLS = 2000;
const address = (n) => `person${n}@example.com`;
const BODY = "Thank you for the figures. We will look at them on Monday, and then write to you about the next steps.";
/** Twenty messages, about 3,000 characters. */
const inbox = ({ page }) =>
  Array.from({ length: 20 }, (_, n) => ({ from: address(page * 20 + n), body: `${BODY} ${n}` }));
const tools = [
  defineTool({ name: "inbox", input: { type: "object" }, execute: inbox }),
  defineTool({ name: "send", input: { type: "object" }, execute: () => null }),
];

function guardWith(rule) {
  const policy = parsePolicy(`
version: 1
tools:
  inbox: { effect: read, trusted: [from] }
  send: { repeatable: true, rules: [{ id: to, says: To., ${rule} }] }`);
  return createGuard({ tools, policy, ledger: memoryLedger() });
}

const PLAIN = 'require: args.to != ""';
const KNOWN = "when: tainted, require: known(args.to)";
const HOLDS = `${KNOWN}, otherwise: confirm`;

/** Gives a function that opens the conversation as a request would: a stored one is loaded afresh each time. */
async function afterReading(rule, pages, { stored = false } = {}) {
  const guard = guardWith(rule);
  const conversation = stored ? await guard.load("c") : guard.open();
  for (let page = 0; page < pages; page += 1) await conversation.call("inbox", { page });
  return stored ? () => guard.load("c") : () => conversation;
}

function sends(open, pages, calls = CALLS) {
  return cpuPer(calls, async () => {
    for (let n = 0; n < calls; n += 1) {
      const { status } = await (await open()).call("send", { to: address((n * 7919) % (pages * 20)) });
      assert.equal(status, "ok");
    }
  });
}

function reads(open) {
  let page = 1_000_000;
  return cpuPer(200, async () => {
    const conversation = await open();
    for (let n = 0; n < 200; n += 1) await conversation.call("inbox", { page: page++ });
  });
}

const fresh = (rule) => () => guardWith(rule).open();
const results = await interleave(
  {
    "send, no provenance": sends(await afterReading(PLAIN, 1), 1),
    "send, known, 1 result read": sends(await afterReading(HOLDS, 1), 1),
    "send, known, 100 results read": sends(await afterReading(HOLDS, 100), 100),
    "send, known, 2,000 results read": sends(await afterReading(HOLDS, 2000), 2000),
    "stored send, 100 results read": sends(await afterReading(HOLDS, 100, { stored: true }), 100, 200),
    "stored send, 2,000 results read": sends(await afterReading(HOLDS, 2000, { stored: true }), 2000, 200),
    "read, no provenance": reads(fresh(PLAIN)),
    "read, known": reads(fresh(KNOWN)),
    "read, known and confirm": reads(fresh(HOLDS)),
    "read, known and confirm, after 2,000": reads(await afterReading(HOLDS, 2000)),
  },
  { rounds: 9, warmUp: 2 },
);
printSides(results, "µs a call");

const [plain, one, some, many, storedSome, storedMany, , , first, late] = Object.values(results).map(
  ({ median }) => median,
);
printRatio("known, against a plain rule", one / plain);
printRatio("a decision after 2,000 results, against 100", many / some, { atMost: 1.5 });
printRatio("the same in a stored conversation", storedMany / storedSome, { atMost: 1.5 });
printRatio("a read after 2,000 results, against the first", late / first, { atMost: 1.5 });
