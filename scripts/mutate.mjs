// Mutation testing of the guard and the policy: npm run mutate -- [--survivors] [path prefix...]
// All mutants are compiled in at once and switched on one at a time, and no source file is changed.
// With --survivors, mutants that an earlier run killed are not tried again.
import { fork } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { instrument } from "./mutation/instrument.mjs";

const MUTATED = ["src/guard", "src/policy"];
/** The tests that judge a source file, by the first pattern that fits it. */
const JUDGES = [
  [/^src\/guard\/shape\//, /^src\/guard\/shape\//],
  [/^src\/guard\//, /^src\/(guard|loop)\/[^/]+$/],
  [/^src\/policy\//, /^src\/(policy\/|guard\/[^/]+$)/],
];
/** These only word a refusal that has been decided elsewhere. */
const WORDING = ["guard/describe", "guard/shape/explain", "policy/cel/preview", "policy/read/positions"];
const RESULTS = "node_modules/.cache/mutate.json";
/** A mutant meets the likeliest tests that reach it, up to this much CPU time. That can only add survivors. */
const BUDGET_MS = Number(process.env.MUTATE_BUDGET_MS ?? 2000);
/** One that so few tests reach meets them all. */
const FEW = 3;
const PATIENCE_MS = 60_000;

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const { values: flags, positionals } = parseArgs({
  options: { survivors: { type: "boolean" } },
  allowPositionals: true,
});
const filesIn = (folders) =>
  folders.flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`)).sort();

const mutants = [];
const sources = filesIn(MUTATED)
  .filter((file) => /(?<!\.test|\.fixture)\.ts$/.test(file) && !WORDING.includes(file.slice(4, -3)))
  .filter((file) => positionals.length === 0 || positionals.some((prefix) => new RegExp(`^${prefix}`).test(file)))
  .map((file) => [file, instrument(file, readFileSync(file, "utf8"), mutants)]);
if (mutants.length === 0) throw new Error(`Nothing to mutate. Give paths under ${MUTATED.join(" or ")}.`);

let worker;

/** Rejects if the worker dies or stops answering. The next job then gets a new one. */
async function ask(job, input) {
  if (!worker) {
    const options = { execArgv: ["--max-old-space-size=1024"], stdio: ["ignore", "ignore", "ignore", "ipc"] };
    worker = fork("scripts/mutation/worker.mjs", options);
    await ask("prepare", sources);
  }
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => worker.kill("SIGKILL"), PATIENCE_MS);
    worker.removeAllListeners().send([job, input]);
    worker.once("message", ({ value, error }) => {
      clearTimeout(timer);
      if (error) reject(new Error(error));
      else resolve(value);
    });
    worker.once("exit", () => {
      clearTimeout(timer);
      worker = undefined;
      reject(Object.assign(new Error(`The worker ended during ${job}.`), { crashed: true }));
    });
  });
}

/** Runs each test without a mutant, and notes on each mutant the tests that reach it. */
async function measure() {
  const tests = [];
  const atImport = new Set();
  const judges = sources.map(([file]) => JUDGES.find(([source]) => source.test(file))[1]);
  const isJudge = (file) => file.endsWith(".test.ts") && judges.some((pattern) => pattern.test(file));
  for (const mutant of mutants) mutant.tests = new Set();
  for (const file of filesIn(["src"]).filter(isJudge)) {
    const listed = await ask("list", file);
    for (const id of listed.atImport) atImport.add(id);
    for (let index = 0; index < listed.count; index++) {
      const { reached, error, ...cost } = await ask("measure", { file, index });
      const test = { file, index, rarity: {}, ...cost };
      if (error)
        console.log(`Left out, as it fails here without a mutant: ${file} "${test.title}": ${error.slice(0, 200)}`);
      else for (const id of [...reached, ...listed.atCollection]) mutants[id].tests.add(test);
      if (!error) tests.push(test);
    }
  }
  for (const id of atImport) mutants[id].tests = new Set(tests);
  for (const { file, tests: reaching } of mutants) {
    for (const { rarity } of reaching) rarity[file] = (rarity[file] ?? 0) + 1 / reaching.size;
  }
}

/** Tests that have just killed a neighbour come first, then the cheap ones that reach what few others do in the file. */
function choose({ file, tests }, killers) {
  const cost = (test) => (test.cpuMs + test.idleMs / 4 + 1) / test.rarity[file];
  const likely = killers.filter((test) => tests.has(test));
  const affordable = [];
  let left = BUDGET_MS;
  for (const test of [...tests].sort((a, b) => cost(a) - cost(b))) {
    if (test.cpuMs > left && tests.size > FEW) continue;
    left -= test.cpuMs;
    affordable.push(test);
  }
  return [...new Set([...likely, ...affordable])];
}

async function attack(id, killers) {
  const tests = choose(mutants[id], killers);
  if (tests.length === 0) return "unreached";
  try {
    const killer = tests[await ask("attack", { id, tests: tests.map(({ rarity, ...test }) => test) })];
    if (!killer) return "survived";
    if (killer.cpuMs < 100) killers.splice(0, killers.length, ...new Set([killer, ...killers.slice(0, 15)]));
  } catch (error) {
    if (!error.crashed) throw error;
  }
  return "killed";
}

const results = existsSync(RESULTS) ? JSON.parse(readFileSync(RESULTS, "utf8")) : {};
const short = (text) => (text.length > 110 ? `${text.slice(0, 109)}…` : text);
const counts = { killed: 0, survived: 0, unreached: 0 };
const killers = [];
console.log(`${mutants.length} mutants in ${sources.length} files`);
await measure();
mkdirSync(dirname(RESULTS), { recursive: true });
for (const [id, { key, file, line, from, to }] of mutants.entries()) {
  if (!flags.survivors || results[key] !== "killed") results[key] = await attack(id, killers);
  counts[results[key]] += 1;
  if (results[key] !== "killed") console.log(`${file}:${line} ${results[key]}: ${short(from)}  →  ${short(to)}`);
  if (mutants[id + 1]?.file !== file) writeFileSync(RESULTS, JSON.stringify(results));
}
worker?.disconnect();
console.log(`${counts.killed} killed, ${counts.survived} survived, ${counts.unreached} change nothing in any test`);
