import { expect, test } from "vitest";
import { canonical, checkOptions, decodeFile, decodeStream, parseIsoTime, parseJsonText } from "./index.js";
import { isNormalEnd } from "./streamed-calls.js";

test("JSON text keeps an integer that a double would round, as a string", () => {
  const text =
    '[9007199254740993,-9007199254740993,9007199254740992,"a \\" 9007199254740993",0.12345678901234567,1e21]';
  expect(parseJsonText(text)).toEqual([
    "9007199254740993",
    "-9007199254740993",
    2 ** 53,
    'a " 9007199254740993',
    0.12345678901234566,
    1e21,
  ]);
  expect(() => parseJsonText("{9007199254740993:1}")).toThrow(SyntaxError);
});

test.each([
  ["2025-03-01", "2025-03-01T00:00:00.000Z"],
  ["2025-03-01 09:30", "2025-03-01T09:30:00.000Z"],
  ["2025-03-01t09:30:05,123456z", "2025-03-01T09:30:05.123Z"],
  ["2025-03-01 09:30:05 UTC", "2025-03-01T09:30:05.000Z"],
  ["2025-03-01T09:30-0130", "2025-03-01T11:00:00.000Z"],
  ["2025-03-01T09:30:00+02", "2025-03-01T07:30:00.000Z"],
])("%s is %s", (text, time) => expect(parseIsoTime(text)).toBe(Date.parse(time)));

test.each(["2025-02-30", "2025-03-01T25:00", "2025-03-01T09:00+24:00", "1 March 2025", ""])("%j is no time", (text) =>
  expect(parseIsoTime(text)).toBeUndefined(),
);

test.each([
  ["UTF-8", Buffer.from("é😀")],
  ["UTF-8 with a mark", Buffer.from("\ufeffé😀")],
  ["UTF-16", Buffer.from("\ufeffé😀", "utf16le")],
  ["big-endian UTF-16", Buffer.from("\ufeffé😀", "utf16le").swap16()],
])("%s reads the same whole and a byte at a time", async (_, bytes) => {
  let streamed = "";
  for await (const text of decodeStream(Array.from(bytes, (byte) => Uint8Array.of(byte)))) streamed += text;
  expect([decodeFile(bytes), streamed]).toEqual(["é😀", "é😀"]);
});

test("an unknown option is refused with the nearest known one", () => {
  const check = (options) => () => checkOptions("open", options, ["context", "id"]);
  expect(check(undefined)).not.toThrow();
  expect(check({ id: 1 })).not.toThrow();
  expect(check({ contxt: 1 })).toThrow('open has no option "contxt". Did you mean "context"?');
  expect(check({ user: 1 })).toThrow('open has no option "user". Its options are context, id.');
  expect(check(null)).toThrow("open: its options must be an object.");
});

test("a reply is whole only if every finish reason that was joined says so", () => {
  expect(["tool_callstool_calls", "tool_callsstop", "eos"].map(isNormalEnd)).toEqual([true, true, true]);
  expect(["", "stoplength", "lengthstop", `${"stop".repeat(1000)}!`].some(isNormalEnd)).toBe(false);
});

test("canonical text orders keys by code unit, whether there are few or many", () => {
  const keys = ["b", "10", "a", "9", "B", "", "é", "\u{1f600}", "\uffff", "ab", ..."zyxwvutsrq"];
  for (let count = 0; count <= keys.length; count += 1) {
    const some = keys.slice(0, count);
    const members = some.toSorted().map((key) => `${JSON.stringify(key)}:1`);
    expect(canonical(Object.fromEntries(some.map((key) => [key, 1])))).toBe(`{${members}}`);
  }
});
