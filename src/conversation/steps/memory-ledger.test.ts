import { memoryLedger } from "checkrein";
import { expect, test } from "vitest";

const charge = (key, withinMs = undefined) => ({ key, amount: 1, max: 1, withinMs, enforce: true });

test("a busy ledger forgets only the counters and claims that have run out", () => {
  const ledger = memoryLedger();
  const charges = [charge("for ever"), charge("live", 101), charge("spent", 100)];
  const claims = [["for ever"], ["live", 100], ["spent", 99]];
  ledger.reserve(charges, 0);
  for (const [key, until] of claims) ledger.claim(key, 0, until);
  for (let other = 0; other < 1100; other++) ledger.claim(`other ${other}`, 100);
  expect(ledger.peek(charges, 100).map(({ over }) => over)).toEqual([true, true, false]);
  expect(claims.map(([key]) => ledger.claim(key, 100))).toEqual([false, false, true]);
});
