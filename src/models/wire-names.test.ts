import fc from "fast-check";
import { expect, test } from "vitest";
import { WireIds, WireKeys, WireNames } from "./wire-names.js";

const name = fc.tuple(
  fc.constantFrom("", "n".repeat(62)),
  fc.string({ unit: fc.constantFrom("a", ".", "_", "1", "é"), maxLength: 3 }),
);

test("names map one to one onto names that providers accept, whatever their order", () => {
  const property = fc.property(
    fc.uniqueArray(
      name.map((parts) => parts.join("")),
      { maxLength: 30 },
    ),
    (names) => {
      const [table, reversed] = [new WireNames(names), new WireNames(names.toReversed())];
      for (const one of names) {
        expect(table.toWire(one)).toMatch(/^[a-zA-Z_][\w-]{0,63}$/);
        expect(table.fromWire(reversed.toWire(one))).toBe(one);
      }
    },
  );
  fc.assert(property, { seed: 4 });
});

test("a minted id is the one that stored conversations were sent with", () => {
  expect(new WireIds().next("first", undefined)).toBe("i0qVt3Umk");
});

test("keys are renamed in arguments of the largest size that are cut off inside a string of escapes", () => {
  const keys = new WireKeys();
  const rest = `:"${'\\"'.repeat(2_000_000)}\\`;
  expect(keys.fromWire(`{"${keys.add("$top")}"${rest}`) === `{"$top"${rest}`).toBe(true);
});

test("a provider's id that equals a minted one is replaced", () => {
  const ids = new WireIds();
  const minted = ids.next("first", undefined);
  expect(ids.next("second", minted)).not.toBe(minted);
});
