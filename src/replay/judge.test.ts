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
  const log = lines([...lookUp(), ...refund(1), ...refund(1), user("Again."), ...refund(1)], refunding(2));
  expect(ofRefunds(await replayed(log, { policy: limit(`across: ${across}, max: 1`) }))).toEqual(expected);
});

const DAILY = limit("across: all, within: 24h, max: 1");

test("a window slides by the records' own times", async () => {
  const times = ["2025-03-01T00:00:00Z", "2025-03-01T23:00:00Z", "2025-03-03T00:00:00Z"];
  const run = await replayed(lines(...times.map((timestamp) => refunding(1, { timestamp }))), { policy: DAILY });
  expect(ofRefunds(run)).toEqual(["allow", "deny", "allow"]);
  expect(remarksOn(run.tally).join()).not.toContain("back in time");
});

test("under a shared limit calls are judged in order of time, wherever they stand in the log", async () => {
  const times = ["2025-03-09T00:00Z", "2025-03-01T09:00Z", "2025-03-01T08:00Z"];
  const run = await replayed(lines(...times.map((timestamp) => refunding(1, { timestamp }))), { policy: DAILY });
  expect(ofRefunds(run)).toEqual(["allow", "deny", "allow"]);
});

test("a conversation that goes back in time under a window is remarked on", async () => {
  const [call, result] = refund(1);
  const log = [...lookUp(), ...["2025-03-09", "2025-03-01"].flatMap((timestamp) => [{ ...call, timestamp }, result])];
  expect(remarksOn((await replayed(lines(log), { policy: DAILY })).tally).join()).toContain("back in time at 1 call");
});

test("a write that has succeeded is a duplicate until the user speaks again", async () => {
  const log = [user("Refund A."), ...lookUp(), ...refund(1), ...refund(1), user("Again."), ...refund(1)];
  const policy = CEILING.replace("repeatable: true", "");
  expect((await replayed(lines(log), { policy })).verdicts).toEqual(["allow", "allow", "duplicate", "allow"]);
});

test("a remember that errors is reported with its cause, and its table is not taken to be empty", async () => {
  const policy = `version: 1
tools:
  get_order: { effect: read, remember: [{ as: blocked, key: result.nmae }] }
  refund: { rules: [{ id: r, says: None is blocked., require: size(blocked) == 0 }] }`;
  const { verdicts, tally } = await replayed(lines(refunding(1)), { policy });
  expect(verdicts).toEqual(["allow", "policy"]);
  expect(remarksOn(tally).join()).toMatch(/A remember of get_order errored 1 time, .* log:1\. .*blocked.*nmae/);
});

test("assistant_messages holds what the model had said by then", async () => {
  const policy = rule(`require: 'assistant_messages.exists(text, text.contains("Sure?"))'`);
  const log = [...lookUp(), ...refund(1), { role: "assistant", content: "Sure?" }, user("Yes."), ...refund(1)];
  expect(ofRefunds(await replayed(lines(log), { policy }))).toEqual(["deny", "allow"]);
});

test("a fetch takes the model's own look-up while that is fresh, and is otherwise undetermined", async () => {
  const policy = `version: 1
tools:
  get_order: { effect: read }
  refund:
    fetch: { order: { tool: get_order, args: { id: args.id } } }
    rules: [{ id: r, says: Covered., require: args.amount <= order.total }]`;
  const log = [
    ...refund(1),
    ...lookUp("B"),
    ...refund(2),
    ...lookUp(),
    ...refund(101),
    ...lookUp(),
    ...refund(3),
    ...refund(4),
  ];
  const run = await replayed(lines(log), { policy });
  expect(ofRefunds(run)).toEqual(["undetermined", "undetermined", "deny", "allow", "undetermined"]);
  expect(remarksOn(run.tally).join()).toContain("look-up");
});

test("a result that breaks a rule is reported as withheld, and teaches no fact", async () => {
  const policy = CEILING.replace(
    "effect: read, remember",
    "effect: read, result: { rules: [{ id: small, says: Small., require: result.total < 9 }] }, remember",
  );
  const { calls, verdicts, tally } = await replayed(lines(refunding(1)), { policy });
  expect([verdicts, calls[0].judgement.withheld]).toEqual([
    ["allow", "missing_fact"],
    [{ message: "Small.", rule: "small" }],
  ]);
  expect(tally.rows.find(({ id }) => id === "small")).toMatchObject({ evaluated: 1, denied: 1 });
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
