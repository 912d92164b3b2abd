import fc from "fast-check";
import { expect, test } from "vitest";
import { Sections } from "../conversation/steps/index.js";
import { addToCounter, COUNTERS, ENTRIES, readCounter, takeFromCounter } from "./counters.js";

const charge = (amount, withinMs = undefined) => ({ key: "k", amount, max: 10, withinMs });

test("a window holds exactly the amounts that are in it and were not taken back, and keeps no others", () => {
  const step = fc.record({ wait: fc.nat(4), adds: fc.nat(2), n: fc.nat(5) });
  const property = fc.property(fc.array(step, { minLength: 10, maxLength: 40 }), (steps) => {
    const [state, added, times] = [new Sections(), [], []];
    let now = 0;
    for (const { wait, adds, n } of steps) {
      now += wait;
      const used = added.reduce((sum, { at, amount }) => sum + (now - at < 10 ? amount : 0), 0);
      expect(readCounter(state, charge(n, 10), { now })).toEqual({ used, over: used + n > 10 });
      if (adds === 0) {
        for (const { at, amount } of added.splice(-1 - n, 1)) takeFromCounter(state, charge(amount, 10), { now: at });
        continue;
      }
      addToCounter(state, charge(n, 10), { now });
      added.push({ at: now, amount: n });
      times.push(now);
      expect(state.all(ENTRIES).size).toBe(times.filter((at) => now - at < 10).length);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test.each([[undefined], [10]])("taking back more than was added leaves no credit (window: %s)", (withinMs) => {
  const state = new Sections();
  addToCounter(state, charge(3, withinMs), { now: 0 });
  takeFromCounter(state, charge(5, withinMs), { now: 0 });
  expect(readCounter(state, charge(11, withinMs), { now: 10 })).toEqual({ used: 0, over: true });
});

test("a total keeps digits that a double would lose", () => {
  const state = new Sections();
  for (const amount of [1e20, 0.01]) addToCounter(state, charge(amount), { now: 0 });
  takeFromCounter(state, charge(1e20), { now: 0 });
  expect(readCounter(state, charge(0), { now: 0 }).used).toBe(0.01);
});

test("a total that is given a window dates from its last charge", () => {
  const state = new Sections();
  for (const now of [0, 100]) addToCounter(state, charge(5), { now });
  expect([109, 110].map((now) => readCounter(state, charge(1, 10), { now }).over)).toEqual([true, false]);
});

test("a counter is spent only once its latest amount has left, and never without a window", () => {
  const state = new Sections();
  for (const now of [20, 5]) addToCounter(state, charge(1, 10), { now });
  expect(state.get(COUNTERS, "k").spentAt).toBe(30);
  addToCounter(state, charge(1), { now: 21 });
  expect(state.get(COUNTERS, "k").spentAt).toBeUndefined();
});
