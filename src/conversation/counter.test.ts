import fc from "fast-check";
import { expect, test } from "vitest";
import { Counter } from "./counter.js";

const charge = (amount, withinMs = undefined) => ({ key: "k", amount, max: 10, withinMs, enforce: true });

test("a window holds exactly the amounts that are in it and were not taken back, also once stored", () => {
  const step = fc.record({ wait: fc.nat(4), act: fc.constantFrom("add", "add", "remove", "store"), n: fc.nat(5) });
  const property = fc.property(fc.array(step, { minLength: 10, maxLength: 40 }), (steps) => {
    const added = [];
    let [counter, now] = [new Counter(), 0];
    for (const { wait, act, n } of steps) {
      now += wait;
      const used = added.reduce((sum, { at, amount }) => sum + (now - at < 10 ? amount : 0), 0);
      const { used: read, over } = counter.read(charge(n, 10), now);
      if (read !== used || over !== used + n > 10) return false;
      if (act === "store") counter = Counter.from(counter.toJSON());
      else if (act === "add") {
        counter.add(charge(n, 10), now);
        added.push({ at: now, amount: n });
      } else for (const { at, amount } of added.splice(-1 - n, 1)) counter.remove(charge(amount, 10), at);
    }
    return true;
  });
  fc.assert(property, { seed: 3, numRuns: 100 });
});

test.each([[undefined], [10]])("taking back more than was added leaves no credit (window: %s)", (withinMs) => {
  const counter = new Counter();
  counter.add(charge(3, withinMs), 0);
  counter.remove(charge(5, withinMs), 0);
  expect(counter.read(charge(11, withinMs), 1).over).toBe(true);
  expect(counter.read(charge(11, withinMs), 10)).toEqual({ used: 0, over: true });
});

test("a window that is over says when its oldest amount leaves", () => {
  const counter = new Counter();
  for (const at of [1, 2]) counter.add(charge(5, 10), at);
  expect(counter.read(charge(1, 10), 3)).toEqual({ used: 10, over: true, freesAt: 11 });
});

test("a total that is given a window counts for one whole window more", () => {
  const counter = new Counter();
  counter.add(charge(10), 0);
  expect([100, 109, 110].map((now) => counter.read(charge(1, 10), now).over)).toEqual([true, true, false]);
});

test("a counter is spent only once its latest amount has left, and never without a window", () => {
  const counter = new Counter();
  for (const at of [20, 5]) counter.add(charge(1, 10), at);
  expect([counter.isSpent(29), counter.isSpent(30)]).toEqual([false, true]);
  counter.add(charge(1), 21);
  expect(counter.isSpent(1e12)).toBe(false);
});
