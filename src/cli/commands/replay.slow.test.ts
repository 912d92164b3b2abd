import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { checkrein, ROOT, scratch } from "../../../test/cli.js";
import { createGuard, parsePolicy } from "../../index.js";
import { exchange, lines } from "../../replay/replay.fixture.js";
import { openStore } from "../../store/index.js";
import { readTools } from "../tool-lists/index.js";

const sample = (name) => readFileSync(join(ROOT, "examples/shop", name), "utf8");
const [POLICY, TOOLS, LOG] = ["policy.yaml", "tools.json", "log.jsonl"].map(sample);
const RECORDS = LOG.trim().split("\n");
const TOTALS = "shop: 15 calls in 8 conversations: 10 allowed, 4 denied, 1 held.";

/** Replays in a folder that holds the sample shop, with `files` written over it. */
async function replay(args, files = {}, input = "" as string | Buffer) {
  const cwd = scratch();
  for (const [name, content] of Object.entries({
    "policy.yaml": POLICY,
    "tools.json": TOOLS,
    "log.jsonl": LOG,
    ...files,
  })) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content);
  }
  const result = await checkrein(["replay", "policy.yaml", "--tools", "tools.json", ...args], { cwd, input });
  return { ...result, read: (name) => readFileSync(join(cwd, name), "utf8") };
}

test("the terminal shows each check's counts with examples, and denials do not fail the command", async () => {
  const { code, stdout, stderr } = await replay(["log.jsonl"]);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/^Check +Evaluated +Denied +Held +Errored$/m);
  expect(stdout).toMatch(/^original-method +5 +1 +0 +0\nlarge-refund +5 +0 +1 +0$/m);
  expect(stdout).toContain('  other-card, call 2\n    refund {"order_id":"A-1002","amount":64,"method":"card_9920"}');
  expect(stdout).toContain('order.method = "card_3051"');
  expect(stdout).toContain(TOTALS);
});

test("--json has every call in order, and --fail-on-deny exits 1", async () => {
  const { code, stdout } = await replay(["log.jsonl", "--json", "--fail-on-deny"]);
  const { conversations, summary } = JSON.parse(stdout);
  expect(code).toBe(1);
  expect(conversations[2]).toMatchObject({
    id: "asked-twice",
    line: 3,
    calls: [
      { tool: "get_order", verdict: "allow" },
      { tool: "refund", verdict: "allow" },
      { tool: "refund", verdict: "deny", code: "over_limit", rules: ["order-total"] },
    ],
  });
  expect(conversations[4].calls[1]).toMatchObject({ verdict: "hold", rules: ["large-refund"] });
  expect(summary).toMatchObject({ conversations: 8, calls: 15, allow: 10, deny: 4, hold: 1, broken: 0 });
});

test("--fail-on-deny passes a held call, and fails one that could not be judged", async () => {
  expect((await replay(["--fail-on-deny"], {}, RECORDS[4])).code).toBe(0);
  const files = { "policy.yaml": POLICY.replace("<= approval_above", "<= context.ceiling") };
  const unsure = await replay(["--fail-on-deny"], files, RECORDS[0]);
  expect([unsure.code, unsure.stdout]).toEqual([1, expect.stringContaining("Give --now or --context.")]);
  expect((await replay(["--fail-on-deny", "--context", '{"ceiling":20}'], files, RECORDS[0])).code).toBe(0);
});

test("--against shows only what changes, and old denials do not fail it", async () => {
  const files = { "old.yaml": POLICY.replace("approval_above: 200", "approval_above: 500") };
  const args = ["log.jsonl", "--against", "old.yaml", "--fail-on-deny"];
  const { code, stdout } = await replay(args, files);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^allow → hold {2}large-refund\n {2}standing-desk, call 2$/m);
  expect(stdout).not.toContain("other-card");
  expect(JSON.parse((await replay([...args, "--json"], files)).stdout).conversations).toMatchObject([
    { id: "standing-desk", calls: [{ index: 1, verdict: "hold", was: { verdict: "allow" } }] },
  ]);
});

test("files as PowerShell writes them read like clean ones", async () => {
  const utf16 = (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
  const log = JSON.stringify(
    RECORDS.map((record) => JSON.parse(record)),
    null,
    4,
  );
  const { code, stdout } = await replay(
    ["-"],
    { "policy.yaml": utf16(POLICY), "tools.json": utf16(TOOLS) },
    utf16(log),
  );
  expect([code, stdout]).toEqual([0, (await replay(["log.jsonl"])).stdout]);
});

test("a folder is read in natural order, each log once, without the tools file", async () => {
  const files = {
    "log.jsonl": "",
    "days/10.jsonl.gz": gzipSync(RECORDS[2]),
    "days/9.json": RECORDS[1],
    "a.ndjson": RECORDS[0],
    "notes.txt": "not a log",
    ".hidden/x.jsonl": RECORDS[3],
  };
  const { code, stdout } = await replay([".", "a.ndjson", "--json"], files);
  expect([code, JSON.parse(stdout).conversations.map(({ id }) => id)]).toEqual([
    0,
    ["broken-mug", "other-card", "asked-twice"],
  ]);
});

test("a broken record is named, the rest is replayed, and the exit code says so", async () => {
  const files = { "log.jsonl": RECORDS.toSpliced(2, 0, RECORDS[0].slice(0, 99)).join("\n"), "cut.jsonl.gz": "plain" };
  const { code, stdout, stderr } = await replay(["log.jsonl", "cut.jsonl.gz", "--fail-on-deny"], files);
  expect(code).toBe(2);
  expect(stderr).toMatch(/^log\.jsonl:3: this record is cut short.*\ncut\.jsonl\.gz:1: the rest cannot be read/);
  expect(stdout).toContain(`${TOTALS}\nRead as OpenAI chat.\n2 records could not be read`);
});

test("a log's text cannot steer the terminal, and its keys stay out of every report", async () => {
  const key = `sk-${"a1B2c3D4e5".repeat(4)}`;
  const input = lines({ id: "\u001b[2Jhi", messages: exchange("get_order", { order_id: "A", [key]: "\u202e" }) });
  const shown = await replay(["--html", "report.html"], {}, input);
  expect(shown.stdout).toContain("\\u{1b}[2Jhi");
  for (const char of ["\u001b", "\u202e"]) expect(shown.stdout).not.toContain(char);
  for (const text of [shown.stdout, shown.read("report.html"), (await replay(["--json"], {}, input)).stdout]) {
    expect(text).toContain("[redacted]");
    expect(text).not.toContain(key.slice(0, 12));
  }
});

test("our own export of a run without calls replays, and a partial tool list says so", async () => {
  const event = { version: 1, conversationId: "c", seq: 1, at: 1, type: "run_started", input: "Hi." };
  const files = { "tools.json": JSON.stringify({ tools: JSON.parse(TOOLS), nextCursor: "2" }) };
  const { code, stdout, stderr } = await replay(["--json", "--fail-on-deny"], files, lines(event));
  expect([code, stderr]).toEqual([0, expect.stringContaining("tools.json is incomplete")]);
  expect(JSON.parse(stdout).summary).toMatchObject({ conversations: 1, calls: 0, formats: { "checkrein trace": 1 } });
});

test("an audit export replays to the verdicts that were given, and names what was deleted", async () => {
  const db = join(scratch(), "shop.db");
  const store = await openStore(db);
  const order = { id: "A", total: 300, method: "m" };
  const tools = (await readTools(join(ROOT, "examples/shop/tools.json"))).map(({ annotations: _, ...tool }) => ({
    ...tool,
    execute: () => order,
  }));
  const guard = createGuard({ tools, policy: parsePolicy(POLICY), ledger: store.ledger });
  const [erased, kept] = [await guard.load("erased"), await guard.load("kept")];
  const pay = (conversation, amount) => conversation.call("refund", { order_id: "A", amount, method: "m" });
  for (const one of [erased, kept]) await one.call("get_order", { order_id: "A" });
  await pay(erased, 50);
  await guard.delete("erased");
  const args = { order_id: "A", amount: 150, method: "m" };
  await kept.resolve((await pay(kept, 250)).approvalId, { approve: true, by: "lead", args });
  await store.pauses.pause({ by: "lead" });
  await pay(kept, 1);
  await store.pauses.unpause({ by: "lead" });
  for (const amount of [101, 100]) await pay(kept, amount);
  await store.close();
  const { stdout } = await replay(["--json"], {}, (await checkrein(["audit", "export", "--db", db])).stdout);
  const { conversations, summary } = JSON.parse(stdout);
  const verdicts = conversations.flatMap(({ calls }) => calls.map(({ verdict, code }) => code ?? verdict));
  expect([verdicts, summary.broken]).toEqual([["allow", "hold", "paused", "over_limit", "allow"], 0]);
  expect(summary.remarks.join()).toMatch(/1 write of a deleted conversation.*taken for 2 calls/);
});

test.each([
  [[], '{"messages":[{"role":"user","content":"Hi."}]}', "No tool call was recognised in stdin"],
  [[], "", "No tool call was recognised"],
  [["nowhere.jsonl"], "", "There is no log nowhere.jsonl."],
  [["--now", "1/2/2025"], LOG, "Write a time such as"],
  [["--context", "[]"], LOG, "one JSON object"],
  [["--context", '{"a":1,"a":2}'], LOG, "appears twice"],
  [["--against", "tools.json"], LOG, "tools.json:1:1"],
  [["--html", "no/report.html"], LOG, "cannot be written"],
  [["--html", "log.jsonl"], LOG, "would overwrite log.jsonl"],
])("%j with unusable input exits 2 and judges nothing", async (args, input, cause) => {
  const { code, stdout, stderr, read } = await replay(args, {}, input);
  expect([code, stdout, read("log.jsonl")]).toEqual([2, "", LOG]);
  expect(stderr).toContain(cause);
});
