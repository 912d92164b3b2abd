import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { memoryLedger } from "checkrein";
import { postgresLedger, sqliteLedger } from "checkrein/store";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ROOT, scratch } from "../../test/cli.js";
import { databases, testLedger, testStore } from "./databases.fixture.js";
import { sweep } from "./prune.js";
import { shop } from "./shop.fixture.js";

const { each } = databases();
const charge = (amount, more = {}) => ({ key: "a", amount, max: 10, over: false, ...more });
const windowed = (amount, more = {}) => charge(amount, { withinMs: 100, ...more });
const reserve = async (ledger, charges, at) => (await ledger.commit({ at, charges, reserve: true })).readings;
const peek = async (ledger, charges, at) => (await ledger.commit({ at, charges })).readings;
const release = (ledger, charges, at) => ledger.commit({ at, release: { charges, at } });
const claim = async (ledger, key) => !(await ledger.commit({ at: 0, claim: { key, until: 100 } })).claimed;
const step = (revision, records, more = {}) => ({
  at: 0,
  changes: { id: "c", revision, next: revision + 1, records, events: [] },
  ...more,
});

const ledgers = [
  { name: "memory", open: async () => memoryLedger() },
  ...each.map(({ name, create }) => ({ name, open: async () => testLedger(await create()) })),
];

describe.each(ledgers)("the contract of the $name ledger", ({ open }) => {
  const used = async (ledger, one, now = 0) => (await peek(ledger, [one], now))[0].used;
  const all = async (ledger, query = {}) => {
    const { revision, records } = await ledger.read("c", { sections: ["s"], keys: [], ...query });
    return [revision, records.toSorted()];
  };

  test("a read gives the sections and keys that were asked for, and no others", async () => {
    const ledger = await open();
    expect(await all(ledger)).toEqual([0, []]);
    const records = [
      ["s", "a", "1"],
      ["s", "b", "2"],
      ["t", "a", "3"],
      ["t", "b", "4"],
      ["u", "a", "5"],
      ["u", "b", "6"],
    ];
    await ledger.commit(step(0, records));
    await ledger.commit(
      step(1, [
        ["s", "a", null],
        ["s", "b", "7"],
      ]),
    );
    expect(
      await all(ledger, {
        keys: [
          ["t", "a"],
          ["u", "b"],
          ["u", "absent"],
        ],
      }),
    ).toEqual([
      2,
      [
        ["s", "b", "7"],
        ["t", "a", "3"],
        ["u", "b", "6"],
      ],
    ]);
  });

  test("any text is a section or a key, and comes back as it was", async () => {
    const ledger = await open();
    const long = "😀".repeat(5000);
    const names = ["", "a\0", "\ud800", "\ud801", `${long}1`, `${long}2`, "'; --", "{a,b}", '"\\', "NULL"];
    const records = names
      .flatMap((name, n) => [
        ["s", name, `${n}`],
        [name, "k", `${n}`],
      ])
      .toSorted();
    await ledger.commit(step(0, records));
    expect(await all(ledger, { sections: ["s", ...names] })).toEqual([1, records]);
    expect(await all(ledger, { sections: [], keys: records })).toEqual([1, records]);
  });

  test("of steps from one revision, one is stored, and the others count nothing", async () => {
    const ledger = await open();
    for (const revision of [0, 1]) {
      const steps = [1, 2, 3].map((n) => step(revision, [["s", `${n}`, "0"]], { charges: [charge(1)], reserve: true }));
      const results = await Promise.all(steps.map((one) => ledger.commit(one)));
      expect(results.map(({ status }) => status).sort()).toEqual(["stale", "stale", "stored"]);
    }
    expect([(await all(ledger))[0], await used(ledger, charge(0))]).toEqual([2, 2]);
    expect((await ledger.commit(step(0, []))).status).toBe("stale");
  });

  test("a step that conflicts stores no record, charge or claim", async () => {
    const ledger = await open();
    await claim(ledger, "taken");
    const over = { charges: [charge(11)], reserve: true, claim: { key: "free" } };
    const taken = { charges: [charge(1)], reserve: true, claim: { key: "taken" } };
    for (const more of [over, taken])
      expect((await ledger.commit(step(0, [["s", "a", "1"]], more))).status).toBe("conflict");
    expect([await all(ledger), await used(ledger, charge(0)), await claim(ledger, "free")]).toEqual([[0, []], 0, true]);
  });

  test("deleting makes earlier copies stale, and keeps the shared totals", async () => {
    const ledger = await open();
    await ledger.commit(step(0, [["s", "a", "1"]], { charges: [charge(3)], reserve: true }));
    expect([await ledger.delete("c"), await ledger.delete("c"), await ledger.delete("other")]).toEqual([
      true,
      false,
      false,
    ]);
    expect((await ledger.commit(step(1, [["s", "a", "2"]]))).status).toBe("stale");
    expect([await all(ledger), await used(ledger, charge(0))]).toEqual([[2, []], 3]);
  });

  test("requests that overlap on one conversation keep to its limit", async () => {
    const { load, paid } = shop(await open());
    await Promise.all(
      [101, 102, 103, 104, 105, 106, 107].map(async (amount) => (await load()).call("pay", { amount })),
    );
    expect(paid).toHaveLength(5);
  });

  test("sums are exact decimals, up to and including the maximum", async () => {
    const ledger = await open();
    await reserve(ledger, [charge(0.1, { max: 0.3 })], 0);
    expect(await reserve(ledger, [charge(0.2, { max: 0.3 })], 0)).toEqual([{ used: 0.1, over: false }]);
    expect(await reserve(ledger, [charge(1e-30, { max: 0.3 })], 0)).toEqual([{ used: 0.3, over: true }]);
    await reserve(ledger, [charge(1e21, { key: "b", max: 1e21 })], 0);
    expect((await reserve(ledger, [charge(1, { key: "b", max: 1e21 })], 0))[0].over).toBe(true);
  });

  test("all charges are added or none, one that is not enforced refuses nothing, and a peek adds nothing", async () => {
    const ledger = await open();
    await reserve(ledger, [charge(1), charge(11, { key: "b" })], 0);
    expect(await used(ledger, charge(1))).toBe(0);
    const readings = await reserve(ledger, [charge(1), charge(11, { key: "b", over: undefined })], 0);
    expect(readings.map(({ over }) => over)).toEqual([false, true]);
    expect([
      await used(ledger, charge(1)),
      await used(ledger, charge(1)),
      await used(ledger, charge(1, { key: "b" })),
    ]).toEqual([1, 1, 11]);
  });

  test("an amount leaves its window exactly on time", async () => {
    const ledger = await open();
    await reserve(ledger, [windowed(6)], 1000);
    await reserve(ledger, [windowed(4)], 1050);
    expect(await reserve(ledger, [windowed(7)], 1099)).toEqual([{ used: 10, over: true }]);
    expect(await reserve(ledger, [windowed(7)], 1100)).toEqual([{ used: 4, over: true }]);
    expect(await reserve(ledger, [windowed(7)], 1150)).toEqual([{ used: 0, over: false }]);
  });

  test("a release gives back its own amount, and nothing once that has left the window", async () => {
    const ledger = await open();
    for (const [amount, at] of [
      [3, 0],
      [2, 50],
      [2, 50],
    ])
      await reserve(ledger, [windowed(amount), charge(amount, { key: "b" })], at);
    await release(ledger, [windowed(2), charge(2, { key: "b" })], 50);
    expect([await used(ledger, windowed(0), 100), await used(ledger, charge(0, { key: "b" }))]).toEqual([2, 5]);
    await release(ledger, [windowed(3), charge(1, { key: "never charged" })], 0);
    expect([await used(ledger, windowed(0), 100), await used(ledger, windowed(0), 150)]).toEqual([2, 0]);
  });

  test("a limit that gains a window keeps its total for that long, and one that loses it keeps it for ever", async () => {
    const ledger = await open();
    await reserve(ledger, [charge(5), windowed(5, { key: "b" })], 0);
    expect([await used(ledger, windowed(0), 0), await used(ledger, windowed(0), 100)]).toEqual([5, 0]);
    expect(await used(ledger, charge(0, { key: "b" }), 1000)).toBe(5);
  });

  test("keys that differ only in NUL, half a surrogate pair or their far end are different counters", async () => {
    const ledger = await open();
    const long = "😀".repeat(5000);
    const keys = ["a", "a\0", "a\\u0000", "\ud800", "\ud801", "\ufffd", `${long}1`, `${long}2`, "'; --", "{a,b}"];
    await reserve(
      ledger,
      keys.map((key, n) => charge(n, { key })),
      0,
    );
    expect(
      (
        await peek(
          ledger,
          keys.map((key) => charge(0, { key })),
          0,
        )
      ).map((one) => one.used),
    ).toEqual([...keys.keys()]);
    expect(await Promise.all(keys.map((key) => claim(ledger, key)))).toEqual(keys.map(() => true));
  });

  test("simultaneous callers get no more than the maximum, and one of them a claim", async () => {
    const ledger = await open();
    const readings = await Promise.all(Array.from({ length: 30 }, () => reserve(ledger, [windowed(1)], 0)));
    expect(readings.filter(([{ over }]) => !over)).toHaveLength(10);
    expect((await Promise.all([1, 2, 3].map(() => claim(ledger, "k")))).filter(Boolean)).toHaveLength(1);
    expect(await claim(ledger, "k")).toBe(false);
  });

  test("any sequence of calls reads as a plain list of the amounts would", async () => {
    const ledger = await open();
    const oneStep = fc.record({
      cents: fc.integer({ min: 1, max: 600 }),
      wait: fc.nat(40),
      undo: fc.option(fc.nat(), { freq: 2 }),
    });
    let round = 0;
    const property = fc.asyncProperty(fc.array(oneStep, { maxLength: 25 }), async (steps) => {
      const key = `round ${++round}`;
      const kept = [];
      let now = 0;
      for (const { cents, wait, undo } of steps) {
        now += wait;
        const [undone] = undo === null ? [] : kept.splice(undo % (kept.length * 2 + 1), 1);
        if (undone) await release(ledger, [windowed(undone.cents / 100, { key })], undone.at);
        const live = kept.filter(({ at }) => now - at < 100).reduce((total, one) => total + one.cents, 0);
        const over = live + cents > 1000;
        expect(await reserve(ledger, [windowed(cents / 100, { key })], now)).toMatchObject([
          { used: live / 100, over },
        ]);
        if (!over) kept.push({ cents, at: now });
      }
    });
    await fc.assert(property, { seed: 7, numRuns: 15 });
  });
});

describe.each(each)("a ledger on $name", ({ name, create }) => {
  test("holds across processes that create it together and name two counters in opposite orders", async () => {
    const location = await create();
    const program = `
      import * as store from "checkrein/store";
      const ledger = store.${name === "SQLite" ? "sqliteLedger" : "postgresLedger"}(process.argv[1]);
      const charges = [...process.argv[2]].map((key) => ({ key, amount: 0.1, max: 10, over: false }));
      let granted = 0;
      for (let at = 0; at < 40; at += 1) if ((await ledger.commit({ at, charges, reserve: true })).status === "stored") granted += 1;
      console.log(granted);`;
    const run = (order) =>
      promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, location, order], { cwd: ROOT });
    // None of them closes its ledger, so this also shows that nothing keeps a script from ending.
    const outputs = await Promise.all(["ab", "ba", "ab", "ba"].map(run));
    expect(outputs.map(({ stderr }) => stderr).join("")).toBe("");
    expect(outputs.reduce((total, { stdout }) => total + Number(stdout), 0)).toBe(100);
    expect(await peek(testLedger(location), [charge(0.1)], 0)).toEqual([{ used: 10, over: true }]);
  });

  test("forgets a counter only once its whole window has passed", async () => {
    const { db, ledger } = await testStore(await create());
    await reserve(
      ledger,
      [windowed(1), charge(1, { key: "for ever" }), windowed(1, { key: "longer", withinMs: 101 })],
      0,
    );
    await peek(ledger, [charge(1, { key: "only looked at" })], 0);
    await sweep(db, 100);
    expect(await db.all("SELECT id FROM checkrein.counters ORDER BY id")).toEqual([
      { id: '"for ever"' },
      { id: '"longer"' },
    ]);
    expect(await db.all("SELECT counter_id FROM checkrein.entries")).toEqual([{ counter_id: '"longer"' }]);
  });

  test("stores a host's own statements with a step, and a host that refuses one step fails no other", async () => {
    const { db, ledgerWith } = await testStore(await create());
    const commit = (id, check = () => {}) =>
      ledgerWith(() => ({ check, write: (tx) => tx.insert("claims", [{ id }]) })).commit({
        at: 0,
        changes: { ...step(0, [["s", "a", "1"]]).changes, id },
      });
    const refuse = () => Promise.reject(new Error("Not yours."));
    const results = await Promise.allSettled([commit("a"), commit("b"), commit("c", refuse), commit("b"), commit("d")]);
    expect(results.map(({ value, reason }) => value?.status ?? reason.message)).toEqual([
      "stored",
      "stored",
      "Not yours.",
      "stale",
      "stored",
    ]);
    for (const [column, table] of [
      ["id", "claims"],
      ["conversation_id", "records"],
    ]) {
      expect((await db.all(`SELECT ${column} AS id FROM checkrein.${table} ORDER BY 1`)).map(({ id }) => id)).toEqual([
        "a",
        "b",
        "d",
      ]);
    }
  });
});

test("a file that cannot be opened denies the call, and `ready` says why", async () => {
  const ledger = testLedger(join(scratch(), "missing", "a.db"));
  const { guard, paid } = shop(ledger);
  expect([(await guard.open({ context: { user: "u" } }).call("pay", { amount: 1 })).status, paid]).toEqual([
    "denied",
    [],
  ]);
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
