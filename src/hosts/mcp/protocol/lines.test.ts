import fc from "fast-check";
import { expect, test } from "vitest";
import { LineReader } from "./lines.js";

function read(text, size, maxBytes) {
  const heard = [];
  const reader = new LineReader(maxBytes, { line: (line) => heard.push(line), tooLong: (id) => heard.push({ id }) });
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
  reader.end();
  return heard;
}

test("lines come out whole, wherever the chunks end", () => {
  const line = fc.string({ unit: "grapheme", minLength: 1 });
  const check = (lines, size) => void expect(read(lines.join("\n"), size, 1e6)).toEqual(lines);
  fc.assert(fc.property(fc.array(line), fc.integer({ min: 1, max: 9 }), check), { seed: 1 });
});

test.each([
  ['{"jsonrpc":"2.0","id":7,"result":"…"}', 7],
  ['{"result":"…","jsonrpc":"2.0","id":"a-1"}', "a-1"],
  ['{"result":{"id":3,"text":"…","last":{"id":4}}}', undefined],
])("a line past the limit is dropped, and its id is read from %s", (form, id) => {
  expect(read(`${form.replace("…", "x".repeat(5000))}\nnext`, 64, 1000)).toEqual([{ id }, "next"]);
});
