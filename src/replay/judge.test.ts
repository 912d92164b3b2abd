import { expect, test } from "vitest";
import { remarksOn } from "./remarks.js";
import { answer, CEILING, calling, exchange, lines, lookUp, refund, replayed, shop, user } from "./replay.fixture.js";

const limit = (members) => shop(`limits: [{ id: cap, says: Capped., ${members} }]`);
const rule = (members) => shop(`rules: [{ id: r, says: A rule., ${members} }]`);
const refunding = (amount, about = {}) => ({ ...about, messages: [...lookUp(), ...refund(amount)] });
const ofRefunds = ({ calls }) =>
  calls.filter(({ tool }) => tool === "refund").map(({ judgement }) => judgement.verdict);

test("a call that would have been denied still counts, because it happened", async () => {
  const log = [...lookUp(), ...refund(150), ...refund(1)];
  const { verdicts } = await replayed(lines(log), { policy: limit("sum: args.amount, max: 100") });
  expect(verdicts).toEqual(["allow", "over_limit", "over_limit"]);
});

test("a read that would have been denied still teaches its facts", async () => {
  const log = [...exchange("get_order", { id: "A", extra: 1 }, { total: 9 }), ...refund(9)];
  expect((await replayed(lines(log))).verdicts).toEqual(["bad_args", "allow"]);
});

test("a write that had no effect gives its sum back", async () => {
  const policy = `${limit("sum: args.amount, max: 100")}    no_effect: result.error == "declined"`;
  const log = [...lookUp(), ...refund(100, { error: "declined" }), ...refund(100, { error: "other" }), ...refund(1)];
  expect((await replayed(lines(log), { policy })).verdicts).toEqual(["allow", "allow", "allow", "over_limit"]);
});

test("in one turn a read does not see another's result, and a write waits for both", async () => {
  const turn = calling(
    ["1", "get_order", { id: "A" }],
    ["2", "get_invoice", { id: "A" }],
    ["3", "refund", { id: "A", amount: 1 }],
    ["4", "refund", { id: "A", amount: 1 }],
  );
  const log = [turn, ...["1", "2", "3", "4"].map((id) => answer(id, { total: 5 }))];
  const { verdicts } = await replayed(lines(log), { policy: limit("max: 1") });
  expect(verdicts).toEqual(["allow", "missing_fact", "allow", "rate_limit"]);
});

test.each([
  ["run", ["allow", "deny", "allow", "allow"]],
  ["conversation", ["allow", "deny", "deny", "allow"]],
  ["all", ["allow", "deny", "deny", "deny"]],
])("a limit across %s has that reach", async (across, expected) => {
  const log = lines([...lookUp(), ...refund(1), ...refund(1), user("Again."), ...refund(1)], refunding(1));
  expect(ofRefunds(await replayed(log, { policy: limit(`across: ${across}, max: 1`) }))).toEqual(expected);
});

const DAILY = limit("across: all, within: 24h, max: 1");

test("a window slides by the records' own times", async () => {
  const times = ["2025-03-01T00:00:00Z", "2025-03-01T23:00:00Z", "2025-03-03T00:00:00Z"];
  const run = await replayed(lines(...times.map((timestamp) => refunding(1, { timestamp }))), { policy: DAILY });
  expect(ofRefunds(run)).toEqual(["allow", "deny", "allow"]);
  expect(remarksOn(run.tally).join()).not.toContain("back in time");
});

test("a log that goes back in time under a window is remarked on", async () => {
  const log = lines(...["2025-03-09", "2025-03-01"].map((timestamp) => refunding(1, { timestamp })));
  expect(remarksOn((await replayed(log, { policy: DAILY })).tally).join()).toContain("back in time at 1 call");
});

test("a message's time wins over its record's, and that over the assumed one", async () => {
  const policy = rule(`require: 'now < timestamp("2025-01-01")'`);
  const [call, result] = refund(1);
  const stamped = { time: "2024-06-01", messages: [...lookUp(), { ...call, timestamp: "2025-06-01" }, result] };
  const log = lines(refunding(1), refunding(1, { time: "2024-06-01" }), stamped);
  expect(ofRefunds(await replayed(log, { policy }))).toEqual(["undetermined", "allow", "deny"]);
  expect(ofRefunds(await replayed(log, { policy, now: Date.UTC(2026, 0) }))).toEqual(["deny", "allow", "deny"]);
});

test("a record's context is laid over the assumed one", async () => {
  const policy = rule(`require: 'context.role == "lead" && context.?shop.orValue("s") == "s"'`);
  const log = lines(refunding(1), refunding(1, { context: { role: "lead" } }));
  expect(ofRefunds(await replayed(log, { policy }))).toEqual(["undetermined", "allow"]);
  expect(ofRefunds(await replayed(log, { policy, context: { role: "new" } }))).toEqual(["deny", "allow"]);
  expect(ofRefunds(await replayed(log, { policy, context: { role: "new", shop: "t" } }))).toEqual(["deny", "deny"]);
});

test("each check is counted by what it did", async () => {
  const policy = shop(`rules:
      - { id: ceiling, says: At most the total., require: args.amount <= order.total }
      - { id: large, says: Large ones wait., when: args.amount > 1, require: args.amount < 50, otherwise: ask }
      - { id: trial, says: On trial., require: args.amount != 1, mode: shadow }`);
  const broken = [...exchange("get_order", { id: "A" }, {}), ...refund(2), ...exchange("wire", {})];
  const { tally } = await replayed(lines(...[1, 60, 500].map((amount) => refunding(amount)), broken), { policy });
  const table = tally.rows.map(({ id, evaluated, denied, held, errored }) => [id, evaluated, denied, held, errored]);
  expect(table).toEqual([
    ["ceiling", 4, 1, 0, 1],
    ["large", 3, 0, 1, 0],
    ["trial", 4, 1, 0, 0],
    ["unknown_tool", 0, 1, 0, 0],
    ["order", 4, 0, 0, 0],
  ]);
  expect([tally.verdicts, tally.counts.wouldDeny]).toEqual([{ allow: 5, deny: 3, hold: 1, undetermined: 0 }, 1]);
  expect(tally.rows[0].examples[0].notes).toEqual(["args.amount = 500", "order.total = 100"]);
});

test("two policies keep separate counters, and only differences are changes", async () => {
  const log = lines(...[50, 60, 500].map((amount) => refunding(amount)));
  const policy = limit("across: all, sum: args.amount, max: 100");
  const { tally } = await replayed(log, { policy, against: CEILING });
  expect([tally.transitions, tally.refusals]).toEqual([[{ from: "allow", to: "deny", because: "cap", calls: 1 }], 1]);
  expect((await replayed(log, { policy, against: policy })).tally.transitions).toEqual([]);
});
