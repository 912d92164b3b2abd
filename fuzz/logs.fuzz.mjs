// Damages logs of every form. Replay must never throw, whatever it reads; chunk sizes must not matter;
// and in JSON Lines a damaged line must cost no other line. FUZZ_SEED repeats a run.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { createJiti } from "jiti";
import { readTools } from "../dist/cli/tool-lists/index.js";
import { createGuard, loadPolicy, memoryLedger } from "../dist/index.js";
import { HtmlReport, JsonReport, Judge, readLogs, replay, Tally } from "../dist/replay/index.js";

const seconds = Number(process.env.FUZZ_SECONDS ?? 120);
const seed = Number(process.env.FUZZ_SEED ?? 1);

const shop = (name) => fileURLToPath(new URL(`../examples/shop/${name}`, import.meta.url));
const policy = await loadPolicy(shop("policy.yaml"));
const tools = await readTools(shop("tools.json"));
const LINES = readFileSync(shop("log.jsonl"), "utf8").trim().split("\n");

async function trace() {
  const events = [];
  const running = tools.map((tool) => ({ ...tool, execute: () => ({ id: "A", total: 900, method: "m" }) }));
  const guard = createGuard({ tools: running, policy, ledger: memoryLedger(), onEvent: (event) => events.push(event) });
  const conversation = guard.open({ context: { user: "u" }, facts: { orders: { B: {} } } });
  await conversation.user("Refund A.");
  await conversation.call("get_order", { order_id: "A" });
  const { approvalId } = await conversation.call("refund", { order_id: "A", amount: 300, method: "m" });
  await conversation.resolve(approvalId, { approve: true, by: "lead" });
  await conversation.call("cancel_order", "{");
  return JSON.parse(JSON.stringify(events));
}

const { story, WRITERS, SESSION_WRITERS } = await createJiti(import.meta.url).import(
  "../src/replay/logs/writers.fixture.ts",
);
const FORMS = [
  LINES.slice(1, 3).map((line) => JSON.parse(line)),
  ...Object.values({ ...WRITERS, ...SESSION_WRITERS }).map(([, write]) =>
    JSON.parse(JSON.stringify(write(story("A").slice(0, 5)))),
  ),
  await trace(),
];

async function run(bytes, size) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += size) chunks.push(bytes.subarray(at, at + size));
  const judge = new Judge(policy, tools);
  const tally = new Tally(judge.policy);
  const [json, html] = [new JsonReport(), new HtmlReport(tally)];
  let text = "";
  const log = readLogs([{ name: "log", bytes: () => chunks }], { tools });
  for await (const entry of replay(log, { judge })) {
    tally.add(entry);
    if (entry.kind === "conversation") {
      html.add(entry);
      text += json.add(entry, false);
    }
  }
  assert(
    !html
      .end({ policy: "policy", logs: ["log"] })
      .join("")
      .includes("<img"),
    "markup reached the page",
  );
  return JSON.parse(text + json.end(tally, false));
}

/** Every object or list inside a value, with each of its keys. */
function slots(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...slots(value[key])]);
}

const odd = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(undefined, null, [], [null], { toString: 1 }, { "~": 1 }, "<img src=x>", "__proto__", 1e300, -1),
  fc.constantFrom(...slots(FORMS).map(([holder, key]) => holder[key])),
);
const junk = fc.constantFrom("", '"', "\\", "{", "}", "[", "]", ",", ":", "\0", "\r", "\ufeff", "é", "<img>");
const splices = (text) =>
  fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 9, 9999), text), { minLength: 1, maxLength: 3 });
const spliced = (text, edits) =>
  edits.reduce((rest, [at, cut, added]) => {
    const from = at % (rest.length + 1);
    return rest.slice(0, from) + added + rest.slice(from + cut);
  }, text);

const PROPERTIES = {
  "any value in any place": fc.asyncProperty(
    fc.constantFrom(...FORMS),
    fc.array(fc.tuple(fc.nat(), odd), { maxLength: 4 }),
    async (form, edits) => {
      const records = structuredClone(form);
      for (const [at, value] of edits) {
        const all = slots(records);
        const [holder, key] = all[at % all.length];
        holder[key] = structuredClone(value);
      }
      await run(Buffer.from(records.map((record) => JSON.stringify(record)).join("\n")), 65_536);
    },
  ),
  "damaged text, in chunks of any size": fc.asyncProperty(
    fc.constantFrom(...FORMS),
    fc.nat(2),
    splices(fc.oneof(junk, fc.constant("\n"))),
    fc.constantFrom("utf8", "utf16le"),
    fc.integer({ min: 1, max: 200 }),
    async (form, indent, edits, encoding, size) => {
      const bytes = Buffer.from(`\ufeff${spliced(JSON.stringify(form, null, indent), edits)}`, encoding);
      assert.deepEqual(await run(bytes, size), await run(bytes, 65_536));
    },
  ),
  "one damaged line": fc.asyncProperty(fc.nat(LINES.length - 1), splices(junk), async (victim, edits) => {
    const damaged = LINES.with(victim, spliced(LINES[victim], edits));
    const { conversations } = await run(Buffer.from(damaged.join("\n")), 65_536);
    const others = LINES.map((line, at) => [at + 1, JSON.parse(line).id]).toSpliced(victim, 1);
    const read = conversations.map(({ line, id }) => [line, id]).filter(([line]) => line !== victim + 1);
    assert.deepEqual(read, others);
  }),
};

for (const [name, property] of Object.entries(PROPERTIES)) {
  const interruptAfterTimeLimit = (seconds * 1000) / Object.keys(PROPERTIES).length;
  const result = await fc.check(property, { seed, numRuns: Number.MAX_SAFE_INTEGER, interruptAfterTimeLimit });
  console.log(`${name}: ${result.numRuns} logs, seed ${seed}`);
  if (result.counterexample) {
    console.error(fc.stringify(result.counterexample), result.errorInstance);
    process.exitCode = 1;
  }
}
