import { memoryLedger } from "checkrein";
import { expect, test } from "vitest";

const charge = (key, withinMs = undefined) => ({ key, amount: 1, max: 1, withinMs });

test("a busy ledger forgets only the counters and claims that have run out", async () => {
  const ledger = memoryLedger();
  const charges = [charge("for ever"), charge("live", 101), charge("spent", 100)];
  const claims = [{ key: "for ever" }, { key: "live", until: 100 }, { key: "spent", until: 99 }];
  await ledger.commit({ at: 0, charges, reserve: true });
  for (const claim of claims) await ledger.commit({ at: 0, claim });
  for (let other = 0; other < 1100; other++) await ledger.commit({ at: 100, claim: { key: `other ${other}` } });
  expect((await ledger.commit({ at: 100, charges })).readings.map(({ over }) => over)).toEqual([true, true, false]);
  const again = await Promise.all(claims.map((claim) => ledger.commit({ at: 100, claim })));
  expect(again.map(({ status }) => status)).toEqual(["conflict", "conflict", "stored"]);
});
