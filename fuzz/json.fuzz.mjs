// Mutates JSON texts and holds the strict parser to a slow, plain reading of the same rules.
import assert from "node:assert/strict";
import { parseStrict, rawMembers, redactSecrets } from "../dist/core/index.js";
import { parseArguments } from "../dist/schema/index.js";

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const SECONDS = Number(process.env.FUZZ_SECONDS ?? 120);
const LIMITS = { maxBytes: 300, maxDepth: 4 };

const NUMBERS = "0 -0 1.5 1e308 2e308 9007199254740992 -9007199254740993 1152921504606846976 10000000000000000.0".split(
  " ",
);
const PIECES = String.raw`a a b : \" \\ \/ / \u0061 \n é 😀 \ud83d \ude00 } password api_key= __proto__`.split(" ");
const NOISE = [...'"\\{}[]:,-+.eE09 \n\0', "\ud83d", "```", "\ufeff", "null", ""];

let state = SEED;
function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}
const pick = (list) => list[below(list.length)];
const some = (most, make) => Array.from({ length: below(most + 1) }, make);
const gap = () => pick(["", "", " ", "\n"]);
const string = () => `"${some(2, () => pick(PIECES)).join("")}"`;

function generate(depth) {
  const kind = below(depth > 5 ? 3 : 6);
  if (kind < 3) return [string(), pick(NUMBERS), pick(["true", "null", "7"])][kind];
  if (kind === 3) return `[${some(3, () => gap() + generate(depth + 1))}]`;
  return `{${some(3, () => `${gap()}${string()}${gap()}:${gap()}${generate(depth + 1)}`)}}`;
}

function mutate(text) {
  const at = below(text.length + 1);
  return text.slice(0, at) + pick(NOISE) + text.slice(at + below(3));
}

function isExact(token) {
  const [, digits, zeros] = /^(\d+)(\.0+)?$/.exec(token) ?? [];
  if (!Number.isFinite(Number(token))) return false;
  if (digits === undefined) return true;
  const [mantissa, exponent] = Number(digits).toExponential().split("e");
  const printed = mantissa.replace(".", "").padEnd(Number(exponent) + 1, "0");
  return printed === digits && (zeros !== undefined || BigInt(Number(digits)) === BigInt(digits));
}

/** Whether a text that JSON.parse accepts keeps the strict rules. */
function isStrict(text) {
  if (Buffer.byteLength(text) > LIMITS.maxBytes || !text.isWellFormed()) return false;
  const tokens = text.match(/"(?:[^"\\]|\\.)*"|\d[\d.eE+-]*|[{}[\]:]/gs) ?? [];
  const open = [];
  return tokens.every((token, index) => {
    if (token === "{" || token === "[") return open.push(new Set()) <= LIMITS.maxDepth;
    if (token === "}" || token === "]") return open.pop();
    if (token !== ":") return token.startsWith('"') ? JSON.parse(token).isWellFormed() : isExact(token);
    const key = JSON.parse(tokens[index - 1]);
    return !open.at(-1).has(key) && open.at(-1).add(key);
  });
}

/** JSON.parse on plain stand-ins for the keys, since Node 24 can misread an escaped one. */
function reference(text) {
  JSON.parse(text);
  const keys = [];
  const plain = text.replace(/("(?:[^"\\]|\\.)*")(\s*:)?/gs, (all, literal, colon) =>
    colon ? `"k${keys.push(JSON.parse(literal)) - 1}":` : all,
  );
  return JSON.parse(plain, (_, value) =>
    typeof value !== "object" || value === null || Array.isArray(value)
      ? value
      : Object.fromEntries(Object.entries(value).map(([key, member]) => [keys[key.slice(1)], member])),
  );
}

function check(text) {
  const strict = parseStrict(text, LIMITS);
  const args = parseArguments(text, LIMITS);
  assert.ok(args.problem ? args.problem.message.length < 400 : "value" in args);
  let value;
  try {
    value = reference(text);
  } catch {
    assert.ok(strict.error);
    return false;
  }
  assert.equal(strict.error === undefined, isStrict(text));
  JSON.parse(redactSecrets(text));
  if (typeof value === "object" && value !== null) {
    const members = Array.from(rawMembers(text), ([key, source]) => [key, reference(source)]);
    assert.deepEqual(Object.fromEntries(members), { ...value });
  }
  if (strict.error === undefined) assert.deepEqual(strict.value, value);
  return strict.error === undefined;
}

let tried = 0;
let accepted = 0;
for (const end = Date.now() + SECONDS * 1000; Date.now() < end; tried += 1) {
  const text = some(2, () => mutate).reduce((rest, change) => change(rest), generate(0));
  try {
    accepted += Number(check(text));
  } catch (error) {
    console.error(`json: case ${tried} of seed ${SEED} fails: ${JSON.stringify(text)}\n${error.message}`);
    process.exit(1);
  }
}
console.log(`json: ${tried} texts from seed ${SEED}, ${accepted} accepted, no disagreement`);
