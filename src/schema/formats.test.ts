import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FORMATS } from "./formats.js";

const SAMPLES = {
  date: ["2028-02-29", "0001-12-31"],
  time: ["09:30:00.5+01:00", "23:59:60Z", "15:59:60-08"],
  "iso-time": ["09:30:00", "23:59:60"],
  "date-time": ["2030-01-31T09:30:00Z", "2030-01-31 09:30:00+0100"],
  "iso-date-time": ["2030-01-31t09:30:00"],
  duration: ["P1Y2M3DT4H5M6S", "P2W", "PT1M"],
  email: ["a.b+c@x-y.example", "a@b.c"],
  hostname: ["a-b.example.", `${"a".repeat(63)}.b`],
  ipv4: ["10.0.255.1"],
  ipv6: ["::1", "1:2:3:4:5:6:7:8", "::ffff:1.2.3.4"],
  uuid: ["urn:uuid:123e4567-e89b-42d3-a456-426614174000"],
  regex: ["^(a)[b]+$"],
  "json-pointer": ["/a~0/~1b", ""],
  "relative-json-pointer": ["0/a", "10#"],
  "json-pointer-uri-fragment": ["#/a%20/~0"],
};
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(1), fc.constantFrom("", ..."019afTZ:.-+@/~%# \né")), { maxLength: 2 });
const edited = (text, [place, dropped, added]) => {
  const at = place % (text.length + 1);
  return text.slice(0, at) + added + text.slice(at + dropped);
};

test.each(Object.entries(SAMPLES))("%s agrees with ajv-formats on near misses", (format, samples) => {
  const reference = addFormats(new Ajv2020()).compile({ type: "string", format });
  fc.assert(
    fc.property(fc.constantFrom(...samples), edits, (sample, changes) => {
      const text = changes.reduce(edited, sample);
      // ajv-formats takes an hour of 24 or a minute over 59 for a leap second, if the offset brings it to 23:59.
      fc.pre(!/(?:^|[T ])(?:2[4-9]|[3-9]\d|\d\d:[6-9]\d):.*[+-]/i.test(text));
      expect(FORMATS.get(format)(text), JSON.stringify(text)).toBe(reference(text));
    }),
    { seed: 1, numRuns: Number(process.env.RUNS ?? 500) },
  );
});

test.each([
  [
    "uri",
    ["https://u:p@[::1]:80/a%20?b=/?#c", "urn:a:b", "mailto:a@b.c", "file:///a", "a://[v1.b]"],
    ["/a", "a b:c", "http://a/é", "a:%2", "a:b#c#d", "http://[::g]", "http://a:b"],
  ],
  ["uri-reference", ["", "#a", "//a/b", "../a?b"], ["\\a", "a b", "#a#b"]],
  ["uri-template", ["/a/{b}{?c,d*}", "{e:12}"], ["{a", "a}", "{}", "{a:0}", "{a b}"]],
  ["int32", [2 ** 31 - 1, -(2 ** 31), "a"], [2 ** 31, 1.5]],
  ["int64", [2 ** 53, "a"], [1.5]],
])("%s takes its own values and no others", (format, good, bad) => {
  expect([...good, ...bad].filter(FORMATS.get(format))).toEqual(good);
});

test("no format backtracks on a long text", () => {
  const starts = ["", "a@", "a://", "http://", "{", "P", "#/", "0/", "00:00:00."];
  const texts = starts.flatMap((start) =>
    ["a", "1", "a.", "a-", "/", "{a"].map((unit) => `${start}${unit.repeat(50_000)}~(\n`),
  );
  for (const [name, accepts] of FORMATS) {
    if (!accepts("~(\n")) expect(texts.filter(accepts).length, name).toBe(0);
  }
});
