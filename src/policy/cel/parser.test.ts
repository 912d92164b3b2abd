import { Environment, ParseError } from "@marcbachmann/cel-js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { faultsOf } from "../policy.fixture.js";
import { parseExpression } from "./parser.js";

// Stored policies were first read by cel-js with these settings, so its trees are what they mean.
const reference = new Environment({
  enableOptionalTypes: true,
  limits: { maxDepth: 128, maxListElements: 10_000, maxMapEntries: 10_000 },
});
/** What cel-js refuses as it parses, and the type checker refuses here. */
const CHECKED_LATER = ["invalid_macro_argument", "bytes_unicode_escape", "invalid_integer", "invalid_hex_integer"];

function plain(part) {
  if (Array.isArray(part)) return part.map(plain);
  if (!part?.op) return part?.valueOf() ?? null;
  return { op: part.op, args: plain(part.args), start: part.start, end: part.end, pos: part.pos, input: part.input };
}

/** Gives whether the text parsed. */
function expectAgreement(text) {
  const ours = parseExpression(text);
  let tree: unknown;
  try {
    tree = reference.parse(text).ast;
  } catch (error) {
    if (!(error instanceof ParseError)) throw error;
    if ("tree" in ours) expect(CHECKED_LATER).toContain(error.code);
    else expect(ours.offset).toBeLessThanOrEqual(text.length);
    return false;
  }
  expect(ours).toEqual({ tree: plain(tree) });
  return true;
}

const oneOf = (words) => fc.constantFrom(...words.split(" "));
const joined = (...parts) =>
  fc.tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part))).map((all) => all.join(""));
const several = (part, between) => fc.array(part, { maxLength: 3 }).map((all) => all.join(between));
const mostly = (usual, rare) => fc.oneof({ weight: 60, arbitrary: usual }, rare);

const gap = mostly(fc.constantFrom("", " "), fc.constantFrom("\t", "\r\n", "// it's \"\r + 1\n", "\f", "\u00a0"));
const name = mostly(
  oneOf("a args _x1 b r R u e5 x inn truer has all map bind constructor"),
  oneOf(
    "in true null as break const continue else for function if import let loop namespace package return var void while __proto__ prototype",
  ),
);
const number = fc.oneof(
  joined(oneOf("0 7 007 9007199254740993 18446744073709551616 0x1e 0XfF"), oneOf("   u U")),
  joined(oneOf("0 12"), oneOf(" .0 .25"), mostly(oneOf(" e3 E+2 e-400"), oneOf("e e+ e999 . u x"))),
);
const piece = mostly(
  oneOf(
    String.raw`a é 😀 // ( \\ \? \" \' \a \b \f \n \r \t \v \000 \377 \x41 \XfF \u00e9 \ud7ff \uE000 \U0001F600 \U0010ffff`,
  ),
  fc.oneof(
    oneOf(String.raw`" ' "" \ \d \400 \08 \x4 \u12 \ud800 \udfff \U00110000 \😀`),
    fc.constantFrom("\n", "\r", "\\\n", "\\`", "\0", "\u2028", "\ud83d"),
  ),
);
const string = oneOf(`" ' """ '''`).chain((quote) => joined(oneOf("    r R b B"), quote, several(piece, ""), quote));
const { expression } = fc.letrec((tie) => {
  const part = joined(gap, tie("expression"), gap);
  const items = (item) => joined(several(item, ","), mostly(fc.constant(""), fc.constant(",")));
  return {
    expression: fc.oneof(
      { maxDepth: 4, depthSize: "medium" },
      fc.oneof(name, number, string, oneOf("true false null")),
      {
        weight: 3,
        arbitrary: joined(part, fc.constantFrom(" in ", ..."|| && == != < <= > >= + - * / %".split(" ")), part),
      },
      joined(oneOf("! - !- --"), part),
      joined(part, "?", part, ":", part),
      joined("(", part, ")"),
      joined(part, oneOf(". .?"), gap, name),
      joined(part, oneOf("[ [?"), part, "]"),
      joined(fc.oneof(name, joined(part, ".", name)), "(", items(part), ")"),
      joined("[", items(part), "]"),
      joined("{", items(joined(part, ":", part)), "}"),
    ),
  };
});
const mutated = fc
  .tuple(expression, fc.nat(), fc.nat(2), fc.constantFrom("", ..."\"'\\()[]{}.,:?!=&|<-/ \n0exurb#"))
  .map(([text, at, cut, put]) => text.slice(0, at % text.length) + put + text.slice((at % text.length) + cut));

test.each([
  ["generated", expression],
  ["mutated", mutated],
])("a %s expression has the tree that cel-js gives it, or is refused by both", (_, texts) => {
  const outcomes = [];
  fc.assert(
    fc.property(texts, (text) => void outcomes.push(expectAgreement(text))),
    { seed: 1, numRuns: 1500 },
  );
  expect(outcomes.filter((parsed) => parsed).length).toBeGreaterThan(150);
  expect(outcomes.filter((parsed) => !parsed).length).toBeGreaterThan(150);
});

test.each([
  ["parentheses", 127, (n) => `${"(".repeat(n)}a${")".repeat(n)}`],
  ["fields in parentheses", 27, (n) => `${"(".repeat(100)}a${".b".repeat(n)}${")".repeat(100)}`],
  ["indexes in parentheses", 26, (n) => `${"(".repeat(100)}a${"[0]".repeat(n)}${")".repeat(100)}`],
  ["arguments", 32, (n) => `f(${Array(n).fill("a")})`],
])("the limit on %s is %i, as in cel-js", (_, most, write) => {
  expect([most, most + 1].map((count) => expectAgreement(write(count)))).toEqual([true, false]);
});

test("a tree may have 64 levels", () => {
  expect(expectAgreement(`${"!".repeat(63)}a`)).toBe(true);
  expect(parseExpression(`${"!".repeat(64)}a`).message).toContain("more than 64 levels");
});

test.each([
  ["", 0, "unexpected end of the expression."],
  ["a b", 2, 'unexpected "b".'],
  ["a 😀", 2, 'unexpected "😀".'],
  ["a.in", 2, 'unexpected "in": expected a name.'],
  ["[1 2]", 3, 'unexpected "2": expected "]".'],
  ["a ? 1", 5, 'expected ":".'],
  ["a > .5", 4, "as in 0.5."],
  ["a > 1e999", 4, "1e999 is too large a number."],
  ["1 + if", 4, '"if" is a reserved word.'],
  ['a == "x\ny"', 5, "this string is not closed."],
  ["a == r'''x'", 5, "this string is not closed."],
  ['"ab\\d"', 3, "\\d is not a valid escape. For a backslash itself, double it"],
  ['"""\\x4"""', 3, "two hexadecimal digits"],
  ['"\\ud800"', 1, "\\ud800 is not a valid escape. Write a code point that is no surrogate"],
  ['"\\400"', 1, "up to \\377"],
  [`f(${Array(33).fill("a")})`, 66, "at most 32 arguments."],
])("%j is refused at %i: %s", (text, offset, message) => {
  const fault = parseExpression(text);
  expect([fault.offset, `${fault.message} ${fault.fix}`]).toEqual([offset, expect.stringContaining(message)]);
});

test.each([
  ...["all", "exists", "exists_one", "map", "filter"].map((loop) => [`[1].${loop}(1, true)`, "takes a name"]),
  ["[1].map(1, true, 2)", "takes a name"],
  ["cel.bind(1, 2, true)", "takes a name first."],
  ['b"\\u0041" == ""', "bytes are not supported."],
  ["18446744073709551616u > 0", "too large to be exact."],
])("%s parses, and does not load", (text, message) => {
  expect(faultsOf(text)).toEqual([expect.stringContaining(message)]);
});
