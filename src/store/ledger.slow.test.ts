import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { createGuard, memoryLedger, parsePolicy } from "checkrein";
import { postgresLedger, sqliteLedger } from "checkrein/store";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ROOT, scratch } from "../../test/cli.js";
import { databases, hasPostgres, testStore } from "./databases.fixture.js";
import { sweep } from "./prune.js";

const { each, postgres } = databases();
const charge = (amount, more = {}) => ({ key: "a", amount, max: 10, withinMs: undefined, enforce: true, ...more });
const windowed = (amount, more = {}) => charge(amount, { withinMs: 100, ...more });

function ledgerAt(location) {
  const ledger = location.startsWith("postgres:") ? postgresLedger(location) : sqliteLedger(location);
  onTestFinished(() => ledger.close());
  return ledger;
}

const ledgers = [
  { name: "memory", open: async () => memoryLedger() },
  ...each.map(({ name, create }) => ({ name, open: async () => ledgerAt(await create()) })),
];

describe.each(ledgers)("the contract of the $name ledger", ({ open }) => {
  const used = async (ledger, one, now = 0) => (await ledger.peek([one], now))[0].used;

  test("sums are exact decimals, up to and including the maximum", async () => {
    const ledger = await open();
    await ledger.reserve([charge(0.1, { max: 0.3 })], 0);
    expect(await ledger.reserve([charge(0.2, { max: 0.3 })], 0)).toEqual([{ used: 0.1, over: false }]);
    expect(await ledger.reserve([charge(1e-30, { max: 0.3 })], 0)).toEqual([{ used: 0.3, over: true }]);
    await ledger.reserve([charge(1e21, { key: "b", max: 1e21 })], 0);
    expect((await ledger.reserve([charge(1, { key: "b", max: 1e21 })], 0))[0].over).toBe(true);
  });

  test("all charges are added or none, one that is not enforced refuses nothing, and a peek adds nothing", async () => {
    const ledger = await open();
    await ledger.reserve([charge(1), charge(11, { key: "b" })], 0);
    expect(await used(ledger, charge(1))).toBe(0);
    const readings = await ledger.reserve([charge(1), charge(11, { key: "b", enforce: false })], 0);
    expect(readings.map(({ over }) => over)).toEqual([false, true]);
    expect([
      await used(ledger, charge(1)),
      await used(ledger, charge(1)),
      await used(ledger, charge(1, { key: "b" })),
    ]).toEqual([1, 1, 11]);
  });

  test("an amount leaves its window exactly on time, and a refusal says when", async () => {
    const ledger = await open();
    await ledger.reserve([windowed(6)], 1000);
    await ledger.reserve([windowed(4)], 1050);
    expect(await ledger.reserve([windowed(7)], 1099)).toEqual([{ used: 10, over: true, freesAt: 1100 }]);
    expect(await ledger.reserve([windowed(7)], 1100)).toEqual([{ used: 4, over: true, freesAt: 1150 }]);
    expect(await ledger.reserve([windowed(7)], 1150)).toEqual([{ used: 0, over: false }]);
  });

  test("a release gives back its own amount, and nothing once that has left the window", async () => {
    const ledger = await open();
    for (const [amount, at] of [
      [3, 0],
      [2, 50],
      [2, 50],
    ])
      await ledger.reserve([windowed(amount), charge(amount, { key: "b" })], at);
    await ledger.release([windowed(2), charge(2, { key: "b" })], 50);
    expect([await used(ledger, windowed(0), 100), await used(ledger, charge(0, { key: "b" }))]).toEqual([2, 5]);
    await ledger.release([windowed(3), charge(1, { key: "never charged" })], 0);
    expect([await used(ledger, windowed(0), 100), await used(ledger, windowed(0), 150)]).toEqual([2, 0]);
  });

  test("a limit that gains a window keeps its total for that long, and one that loses it keeps it for ever", async () => {
    const ledger = await open();
    await ledger.reserve([charge(5), windowed(5, { key: "b" })], 0);
    expect([await used(ledger, windowed(0), 0), await used(ledger, windowed(0), 100)]).toEqual([5, 0]);
    expect(await used(ledger, charge(0, { key: "b" }), 1000)).toBe(5);
  });

  test("keys that differ only in NUL, half a surrogate pair or their far end are different counters", async () => {
    const ledger = await open();
    const long = "😀".repeat(5000);
    const keys = ["a", "a\0", "a\\u0000", "\ud800", "\ud801", "\ufffd", `${long}1`, `${long}2`, "'; --", "{a,b}"];
    await ledger.reserve(
      keys.map((key, n) => charge(n, { key })),
      0,
    );
    expect(
      (
        await ledger.peek(
          keys.map((key) => charge(0, { key })),
          0,
        )
      ).map((one) => one.used),
    ).toEqual([...keys.keys()]);
    expect(await Promise.all(keys.map((key) => ledger.claim(key, 0)))).toEqual(keys.map(() => true));
  });

  test("simultaneous callers get no more than the maximum, and one of them a claim", async () => {
    const ledger = await open();
    const readings = await Promise.all(Array.from({ length: 30 }, () => ledger.reserve([windowed(1)], 0)));
    expect(readings.filter(([{ over }]) => !over)).toHaveLength(10);
    expect((await Promise.all([1, 2, 3].map(() => ledger.claim("k", 0, 100)))).filter(Boolean)).toHaveLength(1);
    expect(await ledger.claim("k", 100, 200)).toBe(false);
  });

  test("any sequence of calls reads as a plain list of the amounts would", async () => {
    const ledger = await open();
    const step = fc.record({
      cents: fc.integer({ min: 1, max: 600 }),
      wait: fc.nat(40),
      undo: fc.option(fc.nat(), { freq: 2 }),
    });
    let round = 0;
    const property = fc.asyncProperty(fc.array(step, { maxLength: 25 }), async (steps) => {
      const key = `round ${++round}`;
      const kept = [];
      let now = 0;
      for (const { cents, wait, undo } of steps) {
        now += wait;
        const [undone] = undo === null ? [] : kept.splice(undo % (kept.length * 2 + 1), 1);
        if (undone) await ledger.release([windowed(undone.cents / 100, { key })], undone.at);
        const live = kept.filter(({ at }) => now - at < 100).reduce((total, one) => total + one.cents, 0);
        const over = live + cents > 1000;
        expect(await ledger.reserve([windowed(cents / 100, { key })], now)).toMatchObject([{ used: live / 100, over }]);
        if (!over) kept.push({ cents, at: now });
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 15 });
  });
});

describe.each(each)("a ledger on $name", ({ name, create }) => {
  test("holds across processes that start together and name two counters in opposite orders", async () => {
    const location = await create();
    const program = `
      import * as store from "checkrein/store";
      const ledger = store.${name === "SQLite" ? "sqliteLedger" : "postgresLedger"}(process.argv[1]);
      const charges = [...process.argv[2]].map((key) => ({ key, amount: 0.1, max: 10, enforce: true }));
      let granted = 0;
      for (let n = 0; n < 60; n += 1) if (!(await ledger.reserve(charges, n))[0].over) granted += 1;
      console.log(granted);`;
    const run = (order) =>
      promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, location, order], { cwd: ROOT });
    const outputs = await Promise.all(["ab", "ba", "ab"].map(run));
    expect(outputs.map(({ stderr }) => stderr)).toEqual(["", "", ""]);
    expect(outputs.reduce((total, { stdout }) => total + Number(stdout), 0)).toBe(100);
    expect(await ledgerAt(location).peek([charge(0.1)], 0)).toEqual([{ used: 10, over: true }]);
  });

  test("forgets a counter only once its whole window has passed", async () => {
    const { db, ledger } = await testStore(await create());
    await ledger.reserve(
      [windowed(1), charge(1, { key: "for ever" }), windowed(1, { key: "longer", withinMs: 101 })],
      0,
    );
    await ledger.peek([charge(1, { key: "only looked at" })], 0);
    await sweep(db, 100);
    expect(await db.all("SELECT id FROM checkrein.counters ORDER BY id")).toEqual([
      { id: '"for ever"' },
      { id: '"longer"' },
    ]);
    expect(await db.all("SELECT counter_id FROM checkrein.entries")).toEqual([{ counter_id: '"longer"' }]);
  });
});

function payer(ledger) {
  const execute = vi.fn(() => "paid");
  const limit = "{ id: calls, says: At most nine., across: all, max: 9 }";
  const policy = parsePolicy(`version: 1\nname: p\ntools: { pay: { limits: [${limit}] } }`);
  const guard = createGuard({ tools: [{ name: "pay", input: { type: "object" }, execute }], policy, ledger });
  return { execute, pay: async () => (await guard.open().call("pay", {})).status };
}

test("a file that cannot be opened denies the call, and `ready` says why", async () => {
  const ledger = ledgerAt(join(scratch(), "missing", "a.db"));
  const { pay, execute } = payer(ledger);
  expect([await pay(), execute.mock.calls]).toEqual(["denied", []]);
  await expect(ledger.ready()).rejects.toThrow("its folder does not exist");
});

test("a location of the wrong kind is refused at once, without repeating its password", () => {
  for (const open of [
    () => sqliteLedger("postgres://u:secret@h/d"),
    () => postgresLedger("mysql://u:secret@h/d"),
    () => postgresLedger(undefined),
  ]) {
    expect(open).toThrow(/^(?!.*secret).*(postgres:|postgresLedger)/);
  }
});

test.runIf(hasPostgres)(
  "while PostgreSQL is down calls are denied, and afterwards the totals are as they were",
  async () => {
    const [location, server] = [await postgres.create(), await postgres.server()];
    const [early, late] = [payer(ledgerAt(location)), payer(ledgerAt(location))];
    expect(await early.pay()).toBe("ok");
    await server.crash();
    expect([await early.pay(), await late.pay()]).toEqual(["denied", "denied"]);
    await server.start();
    for (let n = 0; n < 6; n += 1) await Promise.all([early.pay(), late.pay()]);
    expect(early.execute.mock.calls.length + late.execute.mock.calls.length).toBe(9);
  },
);
