import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLI, checkrein, scratch } from "../../../test/cli.js";
import { loopback } from "../../agents/agents.fixture.js";
import { loopback as provider } from "../../models/loopback.fixture.js";

const KEY = `sk-ant-api03-${"aB3dE5gH7j".repeat(5)}`;
const LARGE = ["run", "refunds", "Refund 350 USD on order A1"];

function folderWith(files: Record<string, string>) {
  const cwd = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

/** Sends Ctrl-C's signal once `cue` has been printed. Standard input stays open. */
async function interrupt(args: string[], cue: string, cwd?: string) {
  const child = spawn(process.execPath, [CLI, ...args, "--json"], { cwd });
  let [stdout, stderr] = ["", ""];
  child.stdout.on("data", (text) => {
    stdout += text;
  });
  child.stderr.on("data", (text) => {
    if (!stderr.includes(cue) && (stderr + text).includes(cue)) child.kill("SIGINT");
    stderr += text;
  });
  const [code] = await once(child, "close");
  return { code, result: JSON.parse(stdout) };
}

test("a run shows its notice, each step, the answer and its cost, in plain text under NO_COLOR", async () => {
  const { code, stdout } = await checkrein(["run", "weather", "Oslo", "weather", "--flaky"], {
    env: { FORCE_COLOR: "1" },
  });
  expect(code).toBe(0);
  expect(stdout).toMatch(/rule-based planner\n.*simulated/);
  expect(stdout).toMatch(/1 {2}ok +geocode.*2 {2}failed +weather.*timeout.*3 {2}ok +weather/s);
  expect(stdout).toMatch(/\nOslo: 6 °C, rain\.\nok · 4 steps · 0 tokens · cost 0\n$/);
  expect(stdout).not.toContain("\u001b");
});

test("a refusal exits 1, with the sentence of every broken rule", async () => {
  const { code, stdout } = await checkrein(["run", "refunds", "Refund 9000 BTC on order A1"]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/denied +refund.*\n.*One refund is at most 500\. \[ceiling]\n.*USD or EUR\. \[currency]/);
});

test("--json prints the result alone, and neither it nor the trace nor the steps hold a secret", async () => {
  const cwd = scratch();
  const args = [
    "run",
    "research",
    `Who was Ada Lovelace ${KEY}`,
    "--json",
    "--trace",
    "t.jsonl",
    "--context",
    '{"user":"u1"}',
  ];
  const { code, stdout, stderr } = await checkrein(args, { cwd });
  const trace = readFileSync(join(cwd, "t.jsonl"), "utf8");
  const events = trace
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { status: "ok", steps: 3, validationErrors: 0 }]);
  expect([events[0], events.at(-1)]).toMatchObject([{ context: { user: "u1" } }, { type: "run_ended" }]);
  expect(stderr).toContain("wiki_search");
  expect(stdout + stderr + trace).not.toContain(KEY.slice(0, 20));
});

test.each([
  ["y\n", 0, /"amount": 350.*Refunded 350 USD/s],
  ["n\n", 1, /cannot: .*turned down/],
  ["", 1, /standard input has ended.*\nheld/],
])("an approval answered with %j exits %i", async (input, exit, shown) => {
  const { code, stdout, stderr } = await checkrein(LARGE, { input });
  expect(code).toBe(exit);
  expect(stderr + stdout).toMatch(shown);
  expect(stdout.includes("refund_id")).toBe(exit === 0);
});

test("the prompt shows where each argument came from, and the user cannot approve their own refund", async () => {
  const options = { input: "y\ny\n", env: { USER: "sam" } };
  const { code, stdout, stderr } = await checkrein([...LARGE, "--context", '{"user":"sam"}'], options);
  expect(stderr).toMatch(/amount: Typed by the user/);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/someone else must approve it\.\nheld/)]);
  expect(stdout).not.toContain("refund_id");
});

test("each held call is asked about on its own", async () => {
  const question = "Refund 300 USD on A1 and 400 EUR on D4";
  const { stdout } = await checkrein(["run", "refunds", question], { input: "no\r\nyes\r\n" });
  expect(stdout).toMatch(/Refunded 400 EUR.*300 USD on order A1 was not refunded. It was turned down/);
});

test("Ctrl-C at the prompt aborts the run, and the call never runs", async () => {
  const { code, result } = await interrupt(LARGE, "Approve?");
  expect([code, result.status]).toEqual([1, "aborted"]);
  expect(result.events).not.toContainEqual(expect.objectContaining({ type: "call_started", tool: "refund" }));
});

test("Ctrl-C ends a run whose tool ignores its signal and keeps the process busy", async () => {
  const cwd = folderWith({
    "slow.mjs": `import { scriptedModel } from "checkrein/testing";
      const execute = () => new Promise(() => { console.log("working"); setInterval(() => {}, 1000); });
      export default { name: "slow", tools: [{ name: "wait", input: { type: "object" }, execute }],
        model: scriptedModel([{ calls: [{ name: "wait", arguments: "{}" }] }]) };`,
  });
  expect(await interrupt(["run", "slow.mjs", "wait"], "working", cwd)).toMatchObject({
    code: 1,
    result: { status: "aborted" },
  });
});

test("a TypeScript module runs from a folder with nothing installed, and unchecked text is never shown", async () => {
  const cwd = folderWith({
    "tools.ts": `import { defineTool } from "checkrein"; import { z } from "zod";
      export const finish = defineTool({ name: "finish", input: z.object({ answer: z.string() }), execute: (args) => args });`,
    "agent.ts": `import { type Agent, defineAgent } from "checkrein";
      import { scriptedModel } from "checkrein/testing";
      import { finish } from "./tools.js";
      const say = (answer: string) => ({ calls: [{ name: "finish", arguments: JSON.stringify({ answer }) }] });
      const turns = [{ text: "UNCHECKED one" }, say("UNCHECKED two"), say("Mail ann@example.com \\u001b[2J")];
      export default async (): Promise<Agent> => defineAgent({ name: "mine", tools: [finish], model: scriptedModel(turns) });`,
    "strict.yaml": `version: 1\ntools: { finish: { effect: read } }\nanswer:
  from: { tool: finish, arg: answer }
  redact: [emails]
  rules: [{ id: mail, says: An answer is about mail., require: answer.startsWith("Mail") }]`,
  });
  const { code, stdout, stderr } = await checkrein(["run", "agent.ts", "hello", "--policy", "strict.yaml"], { cwd });
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/An answer is about mail\..*\nMail .*\\u\{1b}\[2J\n/s);
  expect(stdout).not.toMatch(/UNCHECKED|ann@example/);
});

test("--model puts a provider behind the same agent, and the ending gives its tokens and cost", async () => {
  const { url } = await provider([
    { blocks: [{ text: "UNCHECKED" }, { name: "geocode", args: '{"city":"Oslo"}' }] },
    { blocks: [{ name: "weather", args: '{"lat":59.91,"lon":10.75}' }] },
    { blocks: [{ name: "finish", args: '{"forecasts":[{"place":"Oslo","temp_c":6,"conditions":"rain"}]}' }] },
  ]);
  const flags = ["--model", "openai-compatible:m", "--base-url", url, "--price-input", "3", "--price-output", "15"];
  const { code, stdout } = await checkrein(["run", "weather", "Weather in Oslo", ...flags]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/6 °C, rain\.\nok · 3 steps · [1-9][\d,]* tokens \(.* in.* out\) · cost 0\.\d+\n$/);
  expect(stdout).not.toContain("UNCHECKED");
});

test("--live reads its base URLs from the environment, and shows the attribution", async () => {
  const bergen = { name: "Bergen", latitude: 60.39, longitude: 5.32, admin1: "Vestland", country: "Norway" };
  const { url } = await loopback(({ pathname, searchParams }) => {
    if (pathname === "/geo") return { results: [bergen] };
    if (pathname === "/now") return { current: { temperature_2m: 7.4, weather_code: 61 } };
    const page = { title: "Kelp", extract: "Kelp is a seaweed." };
    return { query: searchParams.has("srsearch") ? { search: [page] } : { pages: { 1: page } } };
  });
  const notes = scratch();
  const env = {
    CHECKREIN_GEOCODING_URL: `${url}/geo`,
    CHECKREIN_FORECAST_URL: `${url}/now`,
    CHECKREIN_WIKIPEDIA_URL: `${url}/api`,
    CHECKREIN_NOTES_DIR: notes,
  };
  const weather = await checkrein(["run", "weather", "Weather in Bergen", "--live"], { env });
  expect(weather.stdout).toMatch(/Open-Meteo\.com.*Bergen, Vestland, Norway: 7\.4 °C, light rain\./s);
  const research = await checkrein(["run", "research", "Take a note on kelp", "--live"], { env });
  expect(research.stdout).toMatch(/CC BY-SA.*Kelp is a seaweed\..*Saved as/s);
  expect(readdirSync(notes)).toHaveLength(1);
});

test.each([
  [["weather"], /missing required argument 'question'/],
  [["wether", "Oslo"], /Did you mean "weather"/],
  [["weather", "Oslo", "--context", "[1]"], /--context.*one JSON object/],
  [["weather", "Oslo", "--context", '{"a":1,"a":2}'], /appears twice/],
  [["weather", "Oslo", "--trace", "no/such/folder.jsonl"], /trace file .* cannot be opened/],
  [["refunds", "Refund", "--flaky"], /--flaky is for the weather agent/],
  [["refunds", "Refund", "--policy", "typo.yaml"], /typo\.yaml:5:\d+ .*ammount.*"amount"/],
  [["bare.mjs", "hello"], /No model is set/],
])("run %j is bad usage", async (args, message) => {
  const cwd = folderWith({
    "typo.yaml": "version: 1\ntools:\n  refund:\n    rules:\n      - { id: a, says: A., require: args.ammount > 0 }\n",
    "bare.mjs": 'export default { name: "bare", tools: [] };',
  });
  expect(await checkrein(["run", ...args], { cwd })).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(message),
  });
});
