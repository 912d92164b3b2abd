// Fuzzes the policy loader with damaged files, and the compiler with generated expressions.
// FUZZ_SEED repeats a run. Whatever the input: only ConfigError at load, only a real EvaluationError later,
// every place inside the file, types that change nothing but what is refused at load,
// and an incomplete memory that gives the right value or none.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { MACROS } from "../dist/policy/cel/macros.js";
import { checkPolicy, EvaluationError, parseYamlResult, urlsIn } from "../dist/policy/index.js";
import { FUNCTIONS } from "../dist/policy/library/index.js";

const seed = Number(process.env.FUZZ_SEED ?? 1);
const deadline = Date.now() + Number(process.env.FUZZ_SECONDS ?? 120) * 1000;
let state = seed;
function below(count) {
  state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
  return Math.floor((state / 2 ** 32) * count);
}
const pick = (options) => options[below(options.length)];

const [text, number] = [{ type: "string" }, { type: "number" }];
const object = (properties) => ({ type: "object", properties });
const list = (items) => ({ type: "array", items });
const TYPED = object({
  n: number,
  s: text,
  e: { enum: ["a", "b"] },
  maybe: { type: ["string", "null"] },
  gone: number,
  ns: list(number),
  rows: list(object({ n: number, s: text })),
  m: { type: "object", additionalProperties: number },
});
const page = readFileSync(new URL("../docs/reference/policy.md", import.meta.url), "utf8");
const SAMPLES = Array.from(page.matchAll(/^```yaml\n(.*?)^```$/gms), ([, code]) => code);
const NAMES = "get_order refund send_voucher search open_page send_mail forecast finish balance list_mail".split(" ");

const NUMBERS = [0, 1, 2, -1, 0.1, 19.99, 1e21, 1e308, 5e-324, 2 ** 53 - 1];
const STRINGS = [
  "",
  "a",
  "b",
  "n",
  "~1",
  "__proto__",
  "😀",
  "2025-03-10",
  "1h",
  "UTC",
  "/a/../b",
  "**/{a,[b-c]}",
  "(",
  "-3,5 °C a@b.co",
];

function scope() {
  const [n, s] = [pick(NUMBERS), pick(STRINGS)];
  const args = { n, s, e: "a", maybe: pick([null, s]), ns: [n, 1, 2].slice(below(4)), rows: [{ n, s }], m: { a: n } };
  const entries = new Map([
    ["a", args],
    ["~1", null],
  ]);
  const memoryOf = ({ facts, calls, incomplete }) => ({
    table: () => ({ get: (key) => facts.get(key), size: () => facts.size, all: () => facts, incomplete }),
    calls: () => ({ items: calls, complete: !incomplete }),
    userMessages: () => [s],
    assistantMessages: () => [],
    tainted: () => n > 0,
    said: (value) => value === s,
    known: (value) => value === s || value === n,
  });
  const calls = ["ok", "failed"].map((status) => ({ tool: "tool", args, status }));
  return {
    args,
    context: { user: s },
    now: 0,
    memory: memoryOf({ facts: entries, calls }),
    // The same memory after it has lost its last fact and its last call.
    partial: memoryOf({ facts: new Map([["a", args]]), calls: calls.slice(0, 1), incomplete: "Lost." }),
    fetched: new Map([["account", args]]),
    result: args,
    answer: s,
  };
}

const ATOMS = [
  ...NUMBERS.map(String),
  ...STRINGS.map((one) => JSON.stringify(one)),
  ...Object.keys(TYPED.properties).flatMap((name) => [`args.${name}`, `args.${name}`, `args.?${name}`]),
  ...["true", "false", "null", "now", "t", "args", "context.user", "user_messages", "[]", "{}", 'duration("1h")'],
  ...["t", "calls", "calls", "tainted", "assistant_messages"],
];
const CALLS = [...FUNCTIONS].flatMap(([name, overloads]) => overloads.map(({ params }) => [name, params.length]));

function expression(depth, variables = []) {
  if (depth === 0) return pick(variables.length > 0 && below(2) ? variables : ATOMS);
  const part = (more = []) => expression(below(depth), [...variables, ...more]);
  const call = ([name, count]) => `${name}(${Array.from({ length: count }, () => part()).join(", ")})`;
  return pick([
    () => `(${part()} ${pick("+ - * / % == != < <= > >= in && ||".split(" "))} ${part()})`,
    () => `(${pick(["!", "-"])}${part()})`,
    () => `(${part()} ? ${part()} : ${part()})`,
    () => `(${part()})${pick([".", ".?"])}${pick(["n", "s", "a", "length", "constructor"])}`,
    () => `(${part()})${pick(["[", "[?"])}${part()}]`,
    () => pick([`[${part()}]`, `[${part()}, ${part()}]`, `{${part()}: ${part()}}`]),
    () => call(pick(CALLS)),
    () => call(pick(CALLS)),
    () => call([pick(["said", "known"]), 1]),
    () => `has((${part()}).n)`,
    () => `(${part()}).${pick(["orValue", "or"])}(${part()})`,
    () => `(${part()}).${pick(MACROS)}(${pick(["x, ", "x, ", "y, x, "])}${part(["x"])})`,
    () => `cel.bind(z, ${part()}, ${part(["z"])})`,
  ])();
}

function load(source, tools) {
  const { problems, bound } = checkPolicy(source, tools);
  const lines = source.split(/\r\n?|\n/);
  for (const { place } of problems) {
    if (place)
      assert.ok(place.column >= 1 && place.column <= lines[place.line - 1].length + 1, "a place is outside the file");
  }
  assert.notEqual(problems.length > 0, bound !== undefined);
  return bound;
}

/** The value, or undefined after an error. "Cannot be read" stands for a crash inside the evaluator. */
function attempt(compute) {
  try {
    return compute();
  } catch (error) {
    if (!(error instanceof EvaluationError) || error.message === "A value cannot be read.") throw error;
    assert.ok(error.message.length < 600, "a message is too long");
    return undefined;
  }
}

const counts = { expressions: 0, evaluated: 0, files: 0, loaded: 0 };

function tryExpression(value) {
  const policy = JSON.stringify({
    version: 1,
    facts: ["t"],
    tools: { tool: { remember: [{ as: "out", key: 0, value }] } },
  });
  const given = scope();
  const [typed, dynamic] = [TYPED, {}].map(
    (args) => load(policy, [{ name: "tool", args }])?.tools.get("tool").remember[0],
  );
  const [first, second] = [typed, dynamic].map((remember) => attempt(() => remember?.entries({ ...given })));
  if (typed && dynamic) assert.deepEqual(first, second);
  const partial = attempt(() => dynamic?.entries({ ...given, memory: given.partial }));
  if (partial && second) assert.deepEqual(partial, second, "an incomplete memory changed a value");
  if (second) assert.equal(JSON.stringify(JSON.parse(JSON.stringify(second))), JSON.stringify(second));
  counts.evaluated += Number(second !== undefined);
  counts.expressions += 1;
}

const SCRAPS = [
  ..."{}[]:,-?!&*#|>'\"\\%@`~\t\n\r 0é\u2028\ud800",
  "  ",
  ": ",
  " #",
  "&a ",
  "*a",
  "<<: ",
  "---\n",
  "// ",
  "? ",
  "null",
  "__proto__",
  "\\x",
  "\\U0011",
];

function damaged() {
  let source = pick(SAMPLES);
  for (let edits = 1 + below(3); edits > 0; edits -= 1) {
    const at = below(source.length);
    const lines = pick(SAMPLES).split("\n");
    source = pick([
      () => source.slice(0, at) + pick(SCRAPS) + source.slice(at),
      () => source.slice(0, at) + source.slice(at + 1 + below(20)),
      () => source.slice(0, at) + source.slice(at).replace("\n", () => `\n${pick(lines)}\n`),
      () =>
        source.slice(0, at) +
        source
          .slice(at)
          .replace(/: .*/, () => `: ${pick([pick(SCRAPS), expression(2), JSON.stringify(expression(3))])}`),
    ])();
  }
  return source;
}

function tryFile(source) {
  const bound = load(
    source,
    NAMES.map((name) => ({ name, args: {} })),
  );
  counts.files += 1;
  const asResult = JSON.stringify(parseYamlResult(source));
  assert.equal(JSON.stringify(JSON.parse(asResult)), asResult);
  for (const link of urlsIn(source)) assert.ok(link && source.includes(link), "a link is not in the text");
  if (!bound) return;
  counts.loaded += 1;
  for (const { needs = [], fetch = [], result, rules, limits = [], remember = [] } of [
    ...bound.tools.values(),
    bound.answer,
  ]) {
    for (const need of needs) attempt(() => need.require(scope()));
    for (const { args } of fetch) attempt(() => args.evaluate(scope()));
    for (const one of remember) attempt(() => one.entries(scope()));
    for (const { require, when, sum, per, max } of [...rules, ...limits, ...(result?.rules ?? [])]) {
      for (const part of [require, when, sum, per, max]) part?.explain(scope());
      for (const part of [require, when])
        assert.match(typeof attempt(() => part?.evaluate(scope())), /boolean|undefined/);
      for (const part of [sum, max]) assert.ok(Number.isFinite(attempt(() => part?.evaluate(scope())) ?? 0));
    }
  }
}

for (let round = 0; Date.now() < deadline; round += 1) {
  const [input, check] = round % 3 === 0 ? [damaged(), tryFile] : [expression(1 + below(4)), tryExpression];
  try {
    check(input);
  } catch (error) {
    console.error(`Seed ${seed}, round ${round}, failed on ${JSON.stringify(input)}`);
    throw error;
  }
}
console.log(
  `${counts.files} damaged files (${counts.loaded} loaded) and ${counts.expressions} expressions (${counts.evaluated} with a value): no finding.`,
);
