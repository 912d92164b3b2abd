// Peak memory and time of `checkrein replay` on a log at 10 and 100 times its size.
// REPLAY_LOG (JSON Lines of conversations), REPLAY_TOOLS, REPLAY_POLICY and REPLAY_NOW choose the input.
// Without them it makes a log of about 1 MB from the sample shop.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { printRatio } from "./measure.mjs";

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const {
  REPLAY_LOG,
  REPLAY_TOOLS = at("examples/shop/tools.json"),
  REPLAY_POLICY = at("examples/shop/policy.yaml"),
  REPLAY_NOW = "2025-03-03T09:00:00Z",
} = process.env;
const REPORT_USAGE = `data:text/javascript,import{writeSync}from"node:fs";process.on("exit",()=>writeSync(3,JSON.stringify(process.resourceUsage())))`;
const CHATTER = "Let me check the details of that order before I change anything. ".repeat(16);

const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const samples = readFileSync(at("examples/shop/log.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

/** 100 conversations of three samples each, with as much talk around the calls as a real log has. */
function shopLog(copy) {
  const talk = (message) => (message.role === "tool" ? [message, { role: "assistant", content: CHATTER }] : message);
  const conversations = Array.from({ length: 100 }, (_, n) => ({
    id: `${copy}-${n}`,
    messages: [0, 1, 2].flatMap((next) => samples[(n + next) % samples.length].messages).flatMap(talk),
  }));
  return conversations.map((one) => lines([one]).replaceAll("A-10", `${one.id}-`)).join("");
}

/** About 1 MB of trace, in which conversations interleave ten at a time. */
function shopTrace(copy) {
  const events = [];
  for (let first = 0; first < 200; first += 10) {
    const bodies = Array.from({ length: 10 }, (_, n) => traceOf(`${copy}-${first + n}`));
    for (let seq = 0; seq < bodies[0].length; seq += 1) events.push(...bodies.map((body) => body[seq]));
  }
  return lines(events);
}

function traceOf(conversationId) {
  const call = (tool, args, result) => [
    { type: "model_replied", text: CHATTER },
    { type: "call_started", callId: tool, tool, args },
    { type: "call_ended", callId: tool, tool, arguments: JSON.stringify(args), outcome: { status: "ok", result } },
  ];
  return [
    { type: "opened", context: {} },
    { type: "run_started", input: CHATTER },
    ...call("get_order", { order_id: "A" }, { id: "A", status: "shipped" }),
    ...call("cancel_order", { order_id: "A" }, {}),
  ].map((body, seq) => ({ version: 1, conversationId, run: 1, seq, at: 1_740_000_000_000, ...body }));
}

function measure(args) {
  const command = ["--import", REPORT_USAGE, at("dist/cli/main.js"), "replay", ...args, "--now", REPLAY_NOW];
  const { status, output } = spawnSync(process.execPath, command, { stdio: ["ignore", "ignore", "pipe", "pipe"] });
  assert.equal(status, 0, String(output[2]));
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(output[3]);
  return { megabytes: maxRSS / 1024, seconds: (userCPUTime + systemCPUTime) / 1e6 };
}

const folder = mkdtempSync(join(tmpdir(), "checkrein-"));

function write(name, copyOf) {
  return [10, 100].map((times) => {
    const path = join(folder, `${name}-${times}.jsonl`);
    for (let copy = 0; copy < times; copy += 1) appendFileSync(path, copyOf(copy));
    return path;
  });
}

function compare(title, paths, args) {
  console.log(`\n${title}`);
  const [small, large] = paths.map((path) => {
    const { megabytes, seconds } = measure([...args, path]);
    const size = (statSync(path).size / 2 ** 20).toFixed(0).padStart(4);
    console.log(`${size} MB of log: ${megabytes.toFixed(0)} MB at its peak, ${seconds.toFixed(2)} s of CPU`);
    return { megabytes, seconds };
  });
  printRatio("peak memory, 100 times against 10", large.megabytes / small.megabytes, { atMost: 1.5 });
  printRatio("time, 100 times against 10", large.seconds / small.seconds, { atMost: 11 });
}

try {
  const given = REPLAY_LOG && `${readFileSync(REPLAY_LOG, "utf8")}\n`;
  // Each copy gets ids of its own, since a repeated record is counted once.
  const copyOf = (copy) => given.replace(/^\{"id": ?"/gm, `$&${copy}-`);
  const logs = write("log", given ? copyOf : shopLog);
  const args = [REPLAY_POLICY, "--tools", REPLAY_TOOLS];
  compare("The table", logs, args);
  compare("--json", logs, [...args, "--json"]);
  compare("--html", logs, [...args, "--html", join(folder, "report.html")]);
  const shop = [at("examples/shop/policy.yaml"), "--tools", at("examples/shop/tools.json")];
  compare("A trace of the sample shop", write("trace", shopTrace), shop);
} finally {
  rmSync(folder, { recursive: true });
}
