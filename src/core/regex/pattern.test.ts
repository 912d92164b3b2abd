import fc from "fast-check";
import { expect, test } from "vitest";
import { isNativelyLinear } from "./cost.js";
import { boundedTest, compilePattern, TooManySteps } from "./index.js";
import { parseTokens, tokenize } from "./syntax.js";

const CHARS = String.raw`a b K é 😀 . \s \S \d \w \W \n \cJ \x61 \u00e9 \u{1F600} \ud83d\ude00 \. [ab] [^a] [^] [] [\s\d] [^\S\n] [a-é] [\b] [\u2000-\u3000] \p{L} \P{Ll}`;
const QUANTIFIERS = ["*", "+", "?", "*?", "+?", "{2}", "{0,2}", "{1,}", "{1,20}", "{0}"];

const { source: sources } = fc.letrec((tie) => ({
  source: fc.oneof(
    { maxDepth: 4, depthSize: "large" },
    fc.constantFrom(...CHARS.split(" "), "^", "$", "\\b"),
    fc.array(tie("source"), { maxLength: 3 }).map((parts) => parts.join("")),
    fc.tuple(tie("source"), tie("source")).map(([a, b]) => `(${a}|${b})`),
    fc.tuple(tie("source"), fc.constantFrom(...QUANTIFIERS)).map(([body, count]) => `(?:${body})${count}`),
  ),
}));
const texts = fc.string({ unit: fc.constantFrom(..."aabkKAé😀1_. \n\r\u00a0\u2028\ufeff\b"), maxLength: 6 });

test("a pattern accepts exactly what JavaScript's own engine does", () => {
  const cases = fc.tuple(sources, fc.constantFrom("", "i", "s"), fc.array(texts, { minLength: 8, maxLength: 8 }));
  fc.assert(
    fc.property(cases, ([body, flag, samples]) => {
      for (const source of [body, `^(?:${body})$`, `(?:${body})+$`]) {
        const native = new RegExp(source, `u${flag}`);
        const pattern = compilePattern(flag ? `(?${flag})${source}` : source);
        for (const text of samples) expect(pattern.test(text), `${native} on ${text}`).toBe(native.test(text));
      }
    }),
    { seed: 1, numRuns: Number(process.env.RUNS ?? 400) },
  );
});

const { source: irregular } = fc.letrec((tie) => ({
  source: fc.oneof(
    { maxDepth: 4, depthSize: "large" },
    fc.constantFrom("a", "b", "K", ".", "[^a]", "😀", "^", "$", "\\b", "\\1", "\\k<n>", "\\w", "\\n"),
    fc.array(tie("source"), { minLength: 2, maxLength: 3 }).map((parts) => parts.join("")),
    fc.tuple(tie("source"), tie("source")).map(([a, b]) => `(${a}|${b})`),
    fc.tuple(fc.constantFrom("=", "!", "<=", "<!"), tie("source")).map(([kind, body]) => `(?${kind}${body})`),
    fc.tuple(tie("source"), fc.constantFrom(...QUANTIFIERS)).map(([body, count]) => `(?:${body})${count}`),
  ),
}));

function unlessItGivesUp(search) {
  try {
    return search();
  } catch (error) {
    if (!(error instanceof TooManySteps)) throw error;
  }
}

test("a RegExp's bounded test agrees with its own, whatever its flags, lookaround and backreferences", () => {
  const flags = fc.constantFrom("", "i", "m", "s", "u", "iu", "v", "gy");
  const bodies = fc.oneof(sources, irregular);
  const cases = fc.tuple(bodies, bodies, flags, fc.array(texts, { minLength: 12, maxLength: 12 }));
  let compared = 0;
  fc.assert(
    fc.property(cases, ([first, second, flag, samples]) => {
      // Node's engine misreads [^] under the flag v, and tries a match inside a surrogate pair in Unicode mode.
      fc.pre(!(flag === "v" && (first + second).includes("[^]")));
      const start = /[uv]/.test(flag) ? "^[\\s\\S]*?" : "";
      for (const source of [`${start}(?<n>${first})${second}`, `^(?:(?<n>${first})|${second})+$`]) {
        const native = new RegExp(source, flag);
        const bounded = boundedTest(native);
        for (const text of bounded ? samples : []) {
          native.lastIndex = 0;
          const verdict = unlessItGivesUp(() => bounded(text));
          if (verdict === undefined) continue;
          expect(verdict, `${native} on ${JSON.stringify(text)}`).toBe(native.test(text));
          compared += 1;
        }
      }
    }),
    { seed: 1, numRuns: Number(process.env.RUNS ?? 300) },
  );
  expect(compared).toBeGreaterThan(3000);
});

test.each(["^(?=a)(a+)+$", "^(a+)+\\1$", "(?<=^b(a+)+)!", "(?=.*x)"])(
  "%s gives up on a text that it would backtrack on",
  (source) => {
    const pattern = compilePattern(source);
    expect(() => pattern.test(`${"a".repeat(2000)}!`)).toThrow(TooManySteps);
    expect(pattern.test("!")).toBe(false);
  },
);

test("lookaround reads a long text when it need not backtrack", () => {
  const pattern = compilePattern("^(?:(?!drop).)*$");
  expect(["", "drop"].map((end) => pattern.test("a".repeat(200_000) + end))).toEqual([true, false]);
});

test.each([
  [String.raw`^id\:[0-9]+\_\-$`, "id:42_-", "id:x_-"],
  [String.raw`^[\w-.]+\@[\#a]+$`, "a-b.c@#", "a,b@#"],
  ["(?im)^drop .+$", "select 1;\nDROP x\n", "a drop x"],
  ["^{a}]+$", "{a}]", "a"],
  [String.raw`^\p{Lu}\p{Script=Greek}+\:+$`, "Aαβ:", "aαβ:"],
  [String.raw`^(?<year>\d+)-(?<rest>.+)$`, "2030-x", "2030-x\n"],
  ["(?i)^(?:é|[^b])+x+$", "ÉAX", "ÉBX"],
])("%s keeps its meaning", (source, good, bad) => {
  const pattern = compilePattern(source);
  expect([pattern.linear, pattern.test(good), pattern.test(bad)]).toEqual([true, true, false]);
});

test.each([
  ["^.{2,100000}$", 2, 100_000],
  ["^(?:a|b){1500,4200}$", 1500, 4200],
  ["^(?:a|b){2,3000}?$", 2, 3000],
  ["^(?:a{40}|b){2,127}$", 80, 40 * 127],
])("%s counts exactly", (source, min, max) => {
  const accepts = (length) => compilePattern(source).test("a".repeat(length));
  expect([min - 1, min, max, max + 1].map(accepts)).toEqual([false, true, true, false]);
});

test.each(["^(a+)+$", "^(a|a)*$", "^(a|aa){1,60}$", "a*a*a*a*b", "^a*a*b", "a+$", "^(?:a?){40}a{40}$", "^a|a*b"])(
  "%s, which backtracks, is kept from the native engine",
  (source) => {
    expect(isNativelyLinear(parseTokens(tokenize(source, "u")))).toBe(false);
    expect(compilePattern(source).test(`!${"a".repeat(100_000)}!`)).toBe(false);
    expect(compilePattern(source).test(`${"a".repeat(100_000)}!`)).toBe(source === "^a|a*b");
  },
);

test.each([String.raw`^[A-Z]{2}\d+$`, String.raw`^\d{4}-\d\d?(?:-\d\d)?$`, "EMP-[0-9]{6}"])(
  "%s does not need the linear engine",
  (source) => expect(isNativelyLinear(parseTokens(tokenize(source, "u")))).toBe(true),
);

test.each([
  [String.raw`^(?!\.)\w+`, "ab", ".a"],
  [String.raw`(?<=\$)\d`, "$1", "1"],
  [String.raw`^(\w)\1$`, "aa", "ab"],
  [String.raw`^(?<c>\w)\k<c>$`, "aa", "ab"],
])("%s works, and is flagged as not linear", (source, good, bad) => {
  const pattern = compilePattern(source);
  expect([pattern.linear, pattern.test(good), pattern.test(bad)]).toEqual([false, true, false]);
});

test.each([
  ["(a", "unterminated group"],
  ["[a", "unterminated character class"],
  ["a\\", "at end of pattern"],
  ["^(?P<word>a)$", "invalid group"],
  [String.raw`\Aabc\Z`, "another regular expression dialect"],
  ["^[[:alpha:]]+$", "another regular expression dialect"],
  ["(?i:a)", /invalid group|leading/],
  [String.raw`\p{Nope}`, "invalid property name"],
  ["(?:a|b){1,900000}", "repeats add up"],
  [`${"(".repeat(200)}a${")".repeat(200)}`, "nests more than"],
])("%s is refused with its cause", (source, cause) => {
  expect(() => compilePattern(source)).toThrow(SyntaxError);
  expect(() => compilePattern(source)).toThrow(cause);
});

test("a pattern finds the matches that JavaScript's own engine does", () => {
  const letters = fc.string({ unit: fc.constantFrom(..."aab1 é\n"), maxLength: 12 });
  const { source } = fc.letrec((tie) => ({
    source: fc.oneof(
      { maxDepth: 3, depthSize: "large" },
      fc.constantFrom("a", "b", ".", "\\w", "\\ba", "a$", "^.", "a??", ""),
      fc.array(tie("source"), { minLength: 2, maxLength: 3 }).map((parts) => parts.join("")),
      fc.tuple(tie("source"), tie("source")).map(([a, b]) => `(${a}|${b})`),
      fc.tuple(tie("source"), fc.constantFrom(...QUANTIFIERS)).map(([body, count]) => `(?:${body})${count}`),
    ),
  }));
  fc.assert(
    fc.property(source, fc.array(letters, { minLength: 8 }), (body, samples) => {
      for (const text of samples) {
        const native = [...text.matchAll(new RegExp(body, "gmu"))].map((m) => [m.index, m.index + m[0].length]);
        expect(compilePattern(`(?m)${body}`).spans(text), `${body} on ${text}`).toEqual(native);
      }
    }),
    { seed: 1, numRuns: Number(process.env.RUNS ?? 300) },
  );
});

test("finding every match gives up before it has read a long text once for each", () => {
  expect(compilePattern("a.*z|a").spans("a".repeat(100))).toHaveLength(100);
  expect(() => compilePattern("a.*z|a").spans("a".repeat(5000))).toThrow(TooManySteps);
});

test("a pattern with more states than are remembered keeps its meaning", () => {
  const text = Array.from({ length: 3000 }, (_, n) => n.toString(2)).join("");
  const pattern = compilePattern("[01]*1[01]{14}$");
  expect(["0", "1"].map((bit) => pattern.test(`${text}${bit}${"0".repeat(14)}`))).toEqual([false, true]);
});

test.each([String.raw`\d{2}`, String.raw`\d+`, String.raw`\d+?`, String.raw`(?<!x)\d+`, String.raw`x*(?:\d??)+`])(
  "the spans of %s are JavaScript's, in UTF-16 units",
  (source) => {
    const text = "😀 12 x345";
    const native = [...text.matchAll(new RegExp(source, "gu"))].map((m) => [m.index, m.index + m[0].length]);
    expect(compilePattern(source).spans(text)).toEqual(native);
  },
);

test.each([
  [/^(.+)\1$/i, ["σς", "k\u212a", "sſ", "ßẞ", "µμ", "ΑΣασ", "𐐀𐐨"]],
  [/^(.+)\1$/iu, ["σς", "k\u212a", "sſ", "ßẞ", "µμ", "ΑΣασ", "𐐀𐐨", "ıI"]],
  [/^(.)x\1/u, ["\ud83dx😀", "\ud83dx\ud83d"]],
  [/(?<=\1x(.))$/u, ["😀x\ude00", "\ude00x\ude00"]],
  [/\c*x+$/, ["x", "\\x", "\\ccx"]],
])("%s folds case and splits characters as JavaScript does", (regexp, samples) => {
  expect(samples.map(boundedTest(regexp))).toEqual(samples.map((text) => regexp.test(text)));
});

test("a pattern with many ways open at once gives up", () => {
  expect(() => compilePattern(".{1,2000}@").test(`${"a".repeat(1999)}\n`.repeat(10))).toThrow(TooManySteps);
});

test("texts that are each under the limit share one, which the next check has afresh", async () => {
  const pattern = compilePattern("^(?=a)(a+)+$");
  const text = `${"a".repeat(7)}!`;
  expect(pattern.test(text)).toBe(false);
  expect(() => Array.from({ length: 40_000 }, () => pattern.test(text))).toThrow(TooManySteps);
  expect(pattern.test("aaaa")).toBe(true);
  await null;
  expect(pattern.test(text)).toBe(false);
});

test("a list of words is found in a long text", () => {
  const words = Array.from({ length: 100 }, (_, n) => `word${n}x`).join("|");
  expect(compilePattern(words).spans(`${"plain text ".repeat(20_000)}word7x`)).toEqual([[220_000, 220_006]]);
});
