// The same rules in checkrein, OPA and Cedar: the first decision of a fresh process, a later decision, and the size.
// Each engine gets the model's raw text. OPA needs its compiler, `opa`, on the PATH.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { cpuPer, interleave, printRatio, printSides, summarise } from "./measure.mjs";

// Node 20 crashes when it undoes an inlined call into Cedar's WebAssembly.
setFlagsFromString("--no-turbo-inline-js-wasm-calls");

const here = (file) => fileURLToPath(new URL(file, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "checkrein-engines-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

const ALLOWED = '{"amount":120,"currency":"EUR","to":"ann"}';
const DENIED = [
  '{"amount":9000,"currency":"EUR","to":"ann"}',
  '{"amount":1,"currency":"XXX","to":"ann"}',
  '{"amount":1,"currency":"EUR","to":"blocked-2"}',
];

/** What a call must satisfy, in each language. */
const CONDITIONS = [
  (n) => ({
    cel: `args.amount <= ${500 + n}`,
    rego: `input.args.amount <= ${500 + n}`,
    cedar: `context.amount <= ${500 + n}`,
  }),
  (n) => ({
    cel: `args.currency in ["EUR", "C${n}"]`,
    rego: `input.args.currency in {"EUR", "C${n}"}`,
    cedar: `["EUR", "C${n}"].contains(context.currency)`,
  }),
  (n) => ({
    cel: `args.to != "blocked-${n}"`,
    rego: `input.args.to != "blocked-${n}"`,
    cedar: `context.to != "blocked-${n}"`,
  }),
];
const rules = (count, write) => Array.from({ length: count }, (_, n) => write(CONDITIONS[n % 3](n), n)).join("\n");

const yaml = (count) =>
  `version: 1\ntools:\n  refund:\n    rules:\n${rules(count, ({ cel }, n) => `      - { id: r${n}, says: Rule ${n}., require: '${cel}' }`)}`;

const cedar = (count) =>
  `permit(principal, action, resource);\n${rules(count, ({ cedar }) => `forbid(principal, action == Action::"refund", resource) unless { ${cedar} };`)}`;

function wasm(count) {
  const body = rules(count, ({ rego }, n) => `deny contains "r${n}" if { input.tool == "refund"; not ${rego} }`);
  writeFileSync(join(folder, "shop.rego"), `package shop\n${body}`);
  execFileSync("opa", ["build", "-t", "wasm", "-e", "shop/deny", "shop.rego"], { cwd: folder });
  return execFileSync("tar", ["-xzOPf", "bundle.tar.gz", "/policy.wasm"], { cwd: folder, maxBuffer: 2 ** 26 });
}

const ENGINES = {
  checkrein: { module: "engine-ours.mjs", policy: yaml },
  OPA: { module: "engines/opa.mjs", policy: wasm },
  Cedar: { module: "engines/cedar.mjs", policy: cedar },
};
if (spawnSync("opa", ["version"]).status !== 0) {
  console.log("OPA is left out: there is no `opa` on the PATH to compile its policy.");
  delete ENGINES.OPA;
}
if (!existsSync(here("engines/node_modules"))) {
  execFileSync("npm", ["install", "--no-package-lock", "--no-audit", "--no-fund", "--prefix", here("engines")]);
}
const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([name, one]) => [name, map(one, name)]));

function printAgainstPeers(what, results) {
  for (const name of Object.keys(ENGINES).slice(1)) {
    printRatio(`${what}, against ${name}`, results.checkrein.median / results[name].median, { atMost: 1 });
  }
}

async function firstDecision() {
  const sides = { ...ENGINES, "yaml and cel-js": { module: "engine-floor.mjs", policy: yaml } };
  const cpuTimes = mapValues(sides, () => []);
  const fresh = ({ module, policy }, name) => {
    writeFileSync(join(folder, name), policy(3));
    const program = `
      import { readFileSync } from "node:fs";
      const [began, before] = [performance.now(), process.cpuUsage()];
      const { load } = await import(${JSON.stringify(new URL(module, import.meta.url))});
      const decide = await load(readFileSync(${JSON.stringify(join(folder, name))}));
      const allowed = await decide('${ALLOWED}');
      const { user, system } = process.cpuUsage(before);
      console.log(JSON.stringify([allowed, performance.now() - began, (user + system) / 1000]));`;
    return () => {
      const [allowed, elapsed, cpu] = JSON.parse(
        execFileSync(process.execPath, ["--input-type=module", "-e", program]),
      );
      assert.equal(allowed, true);
      cpuTimes[name].push(cpu);
      return elapsed;
    };
  };
  const elapsed = await interleave(mapValues(sides, fresh), { warmUp: 1 });
  for (const [unit, results] of [
    ["ms", elapsed],
    ["ms of CPU", mapValues(cpuTimes, summarise)],
  ]) {
    printSides(results, `${unit} to the first decision`);
    printAgainstPeers("the first decision", results);
    printRatio(
      "the first decision, against yaml and cel-js",
      results.checkrein.median / results["yaml and cel-js"].median,
      { atMost: 1.5 },
    );
  }
}

async function laterDecision(count) {
  const sides = {};
  for (const [name, { module, policy }] of Object.entries(ENGINES)) {
    const decide = await (await import(`./${module}`)).load(policy(count));
    for (const text of DENIED) assert.equal(await decide(text), false);
    // Cedar is slow enough to be timed in a tenth of the decisions.
    const decisions = Math.ceil((name === "Cedar" ? 30_000 : 300_000) / (count + 20));
    sides[name] = cpuPer(decisions, async () => {
      for (let done = 0; done < decisions; done += 1) if (!(await decide(ALLOWED))) assert.fail("a call was refused");
    });
  }
  const results = await interleave(sides, { rounds: 9 });
  printSides(results, `µs a decision at ${count} rules`);
  printAgainstPeers(`a decision at ${count} rules`, results);
}

/** A minified bundle, with the WebAssembly that it loads and a policy of three rules. */
function compressedSize({ module, policy }, name) {
  const options = { bundle: true, minify: true, platform: "node", format: "esm", write: false };
  const parts = [buildSync({ ...options, entryPoints: [here(module)] }).outputFiles[0].contents, policy(3)];
  if (name === "Cedar")
    parts.push(readFileSync(here("engines/node_modules/@cedar-policy/cedar-wasm/nodejs/cedar_wasm_bg.wasm")));
  return Math.round(parts.reduce((sum, part) => sum + gzipSync(part).length, 0) / 1024);
}

await firstDecision();
for (const count of [3, 100, 1000]) await laterDecision(count);
for (const [name, size] of Object.entries(mapValues(ENGINES, compressedSize)))
  console.log(`${name}: ${size} KB compressed`);
