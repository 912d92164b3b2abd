import fc from "fast-check";
import { expect, test } from "vitest";
import { source } from "../replay.fixture.js";
import { piecesOf } from "./split.js";

async function read(text, { size = 7, maxMb = undefined } = {}) {
  const found = { values: [], lines: [], broken: [], messages: [] };
  for await (const piece of piecesOf(source(text, "log", size).bytes(), maxMb)) {
    if (piece.kind === "list_end") continue;
    found[piece.kind === "value" ? "lines" : "broken"].push(piece.line);
    if (piece.kind === "value") found.values.push(piece.value);
    else found.messages.push(piece.message);
  }
  return found;
}

const RECORDS = [1, 2, 3].map((n) => ({ n, list: [{ text: 'a "}{" \\ é 😀\n' }, [n]], empty: {} }));
const compact = RECORDS.map((record) => JSON.stringify(record));
const pretty = RECORDS.map((record) => JSON.stringify(record, null, 2));
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");

test.each([
  ["JSON Lines", compact.join("\n")],
  ["a BOM, CRLF and blank lines", `\ufeff\r\n${compact.join("\r\n \r\n")}\r\n`],
  ["files joined with their BOMs", compact.map((line) => `\ufeff${line}\n`).join("")],
  ["UTF-16", utf16(compact.join("\r\n"))],
  ["big-endian UTF-16", utf16(compact.join("\n")).swap16()],
  ["records with nothing between them", compact.join("")],
  ["a list on one line", JSON.stringify(RECORDS)],
  ["a list with a record on each line", `[\n${compact.join(",\n")}\n]`],
  ["a pretty list", JSON.stringify(RECORDS, null, "\t")],
  ["pretty records", pretty.join("\n")],
  ["pretty records without indents", pretty.join("\n").replace(/^ +/gm, "")],
])("%s gives the same records, in chunks of any size", async (_, text) => {
  for (const size of [1, 7, 10_000]) expect(await read(text, { size })).toMatchObject({ values: RECORDS, broken: [] });
});

test("a line that is cut anywhere is reported, and costs no other line", async () => {
  for (const victim of [0, 1, 2]) {
    for (let end = 1; end < compact[victim].length; end += 1) {
      const found = await read(compact.with(victim, compact[victim].slice(0, end)).join("\n"));
      expect(found).toMatchObject({ values: RECORDS.toSpliced(victim, 1), broken: [victim + 1] });
      expect(found.lines).toEqual([1, 2, 3].toSpliced(victim, 1));
    }
  }
});

test.each([
  ["a missing brace", (text) => text.replace(/\}$/, "")],
  ["a missing quote", (text) => text.replace('"list"', '"list')],
  ["a missing comma", (text) => text.replace(",", "")],
])("a pretty record with %s costs no other, alone or in a list", async (_, damage) => {
  const records = pretty.with(1, damage(pretty[1]));
  const line = pretty[0].split("\n").length + 1;
  const values = [RECORDS[0], RECORDS[2]];
  expect(await read(records.join("\n"))).toMatchObject({ values, broken: [line] });
  expect(await read(`[\n${records.join(",\n").replace(/^/gm, "  ")}\n]`)).toMatchObject({ values, broken: [line + 1] });
});

test("each line of other text is reported", async () => {
  const found = await read(`starting up\n${compact[0]}\n[INFO] ready\n42\n${compact[1]}`);
  expect(found).toMatchObject({ values: RECORDS.slice(0, 2), broken: [1, 3, 4] });
});

test("a list that is never closed is reported after its records", async () => {
  expect(await read(`[\n${compact[0]},\n`)).toMatchObject({ values: [RECORDS[0]], broken: [1] });
});

test("an error does not quote the record", async () => {
  const { messages } = await read('{"password": hunter2}\n{"a":1,}');
  expect(messages).toHaveLength(2);
  expect(messages.join()).not.toMatch(/hunter|position/);
});

test.each([
  ["long", `{"a":"${"x".repeat(2 ** 20)}"}`, "over the limit of 1 MB"],
  ["full of short values", `{"a":[${"0,".repeat(70_000)}0]}`, "65,536 values"],
  ["deep, and never closed", `{"a":${"[".repeat(600)}`, "500 levels"],
  ["deep", `{"a":${"[".repeat(600)}${"]".repeat(600)}}`, "500 levels"],
])("a record that is too %s is refused, and the next is read", async (_, record, cause) => {
  const found = await read(`${record}\n${compact[0]}`, { size: 65_536, maxMb: 1 });
  expect(found).toMatchObject({ values: [RECORDS[0]], broken: [1], messages: [expect.stringContaining(cause)] });
});

test("a cut first line does not swallow a log that is larger than the limit", async () => {
  const line = `${JSON.stringify({ text: "x".repeat(100_000) })},\n`;
  const found = await read(`{"list":[\n${line.repeat(20)}`, { size: 65_536, maxMb: 1 });
  expect([found.values.length, found.broken]).toEqual([20, [1]]);
});

test("any records come back as they were written", async () => {
  const records = fc.array(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3 })), { maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(
      records,
      fc.nat(3),
      fc.boolean(),
      fc.integer({ min: 1, max: 50 }),
      async (all, indent, list, size) => {
        const write = (value) => JSON.stringify(value, null, indent);
        fc.pre(!/\d{16}/.test(write(all)));
        const found = await read(list ? write(all) : all.map(write).join("\n"), { size });
        expect([JSON.stringify(found.values), found.broken]).toEqual([JSON.stringify(all), []]);
      },
    ),
    { seed: 3, numRuns: 200 },
  );
});
