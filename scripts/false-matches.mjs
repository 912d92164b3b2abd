// Counts what each kind of redaction hides in logs, and shows where, so that false matches can be judged.
// Usage, after a build: node scripts/false-matches.mjs <log>...
import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { decodeStream, REDACTED, REDACTION_KINDS, redactor, visible } from "../dist/core/index.js";

const EXAMPLES = 10;

const decoded = (path) => decodeStream(createReadStream(path));

/** The strings in a line of JSON. Any other line is one text. */
function textsOf(line) {
  const texts = [];
  try {
    JSON.parse(line, (_, value) => void (typeof value === "string" && texts.push(value)));
    return texts;
  } catch {
    return line.trim() ? [line] : [];
  }
}

const paths = process.argv.slice(2);
if (paths.length === 0) {
  console.error("Usage: node scripts/false-matches.mjs <log>...");
  process.exit(2);
}

const tallies = REDACTION_KINDS.map((kind) => ({ kind, redact: redactor([kind]), matches: 0, places: new Map() }));
let texts = 0;
let characters = 0;

function tally(text) {
  texts += 1;
  characters += text.length;
  for (const one of tallies) {
    const before = one.redact(text).split(REDACTED).slice(0, -1);
    one.matches += Math.max(0, before.length - (text.split(REDACTED).length - 1));
    // Only what precedes a match is shown, since the match may be real.
    for (const place of before.map((part) => part.slice(-12))) one.places.set(place, (one.places.get(place) ?? 0) + 1);
  }
}

for (const path of paths) {
  try {
    for await (const line of createInterface({ input: Readable.from(decoded(path)), crlfDelay: Infinity })) {
      for (const text of textsOf(line)) tally(text);
    }
  } catch (error) {
    console.error(`Cannot read ${path}: ${error.message}`);
    process.exit(2);
  }
}

console.log(`${texts} texts, ${characters} characters`);
for (const { kind, matches, places } of tallies) {
  console.log(`${kind}: ${matches} matches`);
  const commonest = [...places].sort((a, b) => b[1] - a[1]).slice(0, EXAMPLES);
  for (const [place, count] of commonest) console.log(`  ${count} after "${visible(place)}"`);
}
