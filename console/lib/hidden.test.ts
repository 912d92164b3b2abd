import fc from "fast-check";
import { expect, test } from "vitest";
import { visible } from "../../src/core/text.js";
import { byDirection, escaped, hidesSomething, pieces } from "./hidden.js";

const text = fc.string({
  unit: fc.oneof(fc.constantFrom(...'a \n\t\u202e\u200b\u{e0041}\\"'), fc.string({ unit: "binary", maxLength: 1 })),
});

test("every character that the terminal spells out is spelled out in arguments too", () => {
  const all = Array.from({ length: 0xe1000 }, (_, code) => String.fromCodePoint(code));
  expect(all.filter((char) => char !== "\n" && visible(char) !== char && !hidesSomething(char))).toEqual([]);
});

test("spelling out loses nothing, as pieces or as JSON", () => {
  const whole = fc.property(text, (value) => {
    const parts = pieces(value, true).map((part) => (typeof part === "string" ? part : part.char.repeat(part.times)));
    expect(parts.join("")).toBe(value);
    const json = escaped(JSON.stringify(value));
    expect([JSON.parse(json), hidesSomething(json)]).toEqual([value, false]);
  });
  fc.assert(whole, { seed: 1 });
});

test("accents are spelled out only once they pile up", () => {
  for (const word of ["Việt".normalize("NFD"), "လျှော့", "שָּׁלוֹם"]) expect(hidesSomething(word)).toBe(false);
  const pile = (times: number) => `x${"\u030d".repeat(times)}`;
  for (const exact of [true, false]) expect(pieces(pile(50), exact)).toEqual([pile(6), { char: "\u030d", times: 44 }]);
  expect(escaped(pile(3))).toBe(pile(1) + String.raw`\u030d\u030d`);
});

test("a right-to-left phrase is kept whole, and takes in no number", () => {
  const [hebrew, arabic] = ["שלום, עולם", "مرحبا بكم"];
  expect(byDirection(`a ${hebrew} 12 ${arabic} \u0661\u0662`)).toEqual(["a ", hebrew, " 12 ", arabic, " \u0661\u0662"]);
});

test("prose keeps its emoji and its Persian, but not an override of direction", () => {
  for (const prose of ["👩‍💻 ❤️", "می‌خواهم", "10\u00a0€"]) expect(pieces(prose, false)).toEqual([prose]);
  expect(pieces("a\u202eb", false)).toEqual(["a", { char: "\u202e", times: 1 }, "b"]);
});
