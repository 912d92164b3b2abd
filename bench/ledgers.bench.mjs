// A decision on a window that holds 100,000 amounts, against one that holds 100, on each ledger.
import { createGuard, memoryLedger, parsePolicy } from "checkrein";
import { postgresLedger, sqliteLedger } from "checkrein/store";
import { eachDatabase } from "./databases.mjs";
import { interleave, printRatio, printSides } from "./measure.mjs";

/** The clock moves a millisecond a call, so each decision adds one amount to a full window and drops another. */
async function side(ledger, entries, calls) {
  const name = `window-${entries}`;
  const limit = `{ id: total, says: A total., sum: args.amount, across: all, within: ${entries}ms, max: 1000000000 }`;
  const policy = parsePolicy(`version: 1\nname: ${name}\ntools: { pay: { repeatable: true, limits: [${limit}] } }`);
  const input = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
  let now = 0;
  const guard = createGuard({
    tools: [{ name: "pay", input, execute: () => "paid" }],
    policy,
    ledger,
    clock: () => now,
  });

  const charge = {
    key: JSON.stringify([name, "total", "all"]),
    amount: 0.25,
    max: 1e9,
    withinMs: entries,
  };
  while (now < entries)
    await Promise.all(
      Array.from({ length: 100 }, () => ledger.commit({ at: ++now, charges: [charge], reserve: true })),
    );
  const conversation = guard.open();
  return async () => {
    const started = performance.now();
    for (let call = 0; call < calls; call += 1) {
      now += 1;
      if ((await conversation.call("pay", '{"amount":0.25}')).status !== "ok") throw new Error("A call was denied.");
    }
    const micros = ((performance.now() - started) * 1000) / calls;
    const [{ used }] = (await ledger.commit({ at: now, charges: [charge] })).readings;
    if (used !== entries / 4) throw new Error(`The window holds ${used * 4} amounts, and not ${entries}.`);
    return micros;
  };
}

async function compare(name, ledger, calls) {
  const [small, large] = [`${name}, 100 entries`, `${name}, 100,000 entries`];
  const results = await interleave({
    [small]: await side(ledger, 100, calls),
    [large]: await side(ledger, 100_000, calls),
  });
  printSides(results, "µs a call, wall clock");
  printRatio(`${name}, 100,000 entries against 100`, results[large].median / results[small].median, { atMost: 1.5 });
  await ledger.close?.();
}

await compare("memory", memoryLedger(), 10_000);
await eachDatabase(async ({ name, create }) => {
  await compare(name, (name === "SQLite" ? sqliteLedger : postgresLedger)(await create()), 100);
});
