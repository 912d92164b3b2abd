import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { guarded, hurried, never, object, text, word } from "./guard.fixture.js";

const id = object({ id: text });

function library(findLines: string, editLines = "", find = (args) => args) {
  const policy = `tools:
  find: { effect: read, ${findLines} }
  edit: { needs: { page: "pages[args.id]" }, ${editLines} }`;
  const made = guarded({ find: { input: id, run: find }, edit: { input: id } }, policy);
  const call = async (name, key, conversation = made.conversation) => word(await conversation.call(name, { id: key }));
  return { ...made, call, edited: () => made.ran.filter(({ name }) => name === "edit").map(({ args }) => args.id) };
}
const BY_ID = "remember: [{ as: pages, key: result.id }]";

test("a call needs the fact, from its own conversation, and is told which tool gives it", async () => {
  const { guard, conversation, call, edited } = library(BY_ID);
  expect((await conversation.call("edit", { id: "a" })).problems[0].message).toContain("find");
  await call("find", "a");
  expect([await call("edit", "a"), await call("edit", "b")]).toEqual(["ok", "missing_fact"]);
  expect(await call("edit", "a", guard.open())).toBe("missing_fact");
  expect(edited()).toEqual(["a"]);
});

test.each([
  ["JSON text", (args) => JSON.stringify(args), "ok"],
  ["a reported error", (args) => ({ ...args, error: "gone" }), "missing_fact"],
  ["a result without the key", () => ({}), "missing_fact"],
])("remembering from %s", async (_, find, expected) => {
  const { call, edited } = library(BY_ID, "", find);
  await call("find", "a");
  expect(await call("edit", "a")).toBe(expected);
  expect(edited()).toEqual(expected === "ok" ? ["a"] : []);
});

test("a fact that cannot be read is traced", async () => {
  const { call, events } = library(BY_ID, "", () => ({}));
  expect(await call("find", "a")).toBe("ok");
  expect(events.at(-1).notes[0]).toMatch(/Nothing was remembered in pages/);
});

test("changing a result afterwards does not change the fact", async () => {
  const page = { id: "a", locked: true };
  const { call, edited } = library(
    BY_ID,
    "rules: [{ id: open, says: Open., require: page.locked == false }]",
    () => page,
  );
  await call("find", "a");
  page.locked = false;
  expect([await call("edit", "a"), edited()]).toEqual(["policy", []]);
});

test("a fact expires on time, unless it was learned again, also after a snapshot", async () => {
  const { guard, conversation, call, clock } = library("remember: [{ as: pages, key: result.id, expires: 10s }]");
  await call("find", "a");
  await call("find", "b");
  clock.now += 9999;
  await call("find", "b");
  expect(await call("edit", "a")).toBe("ok");
  clock.now += 1;
  for (const one of [guard.open({ snapshot: conversation.snapshot() }), conversation]) {
    expect([await call("edit", "a", one), await call("edit", "b", one)]).toEqual(["missing_fact", "ok"]);
  }
});

test.each([
  ["its key", "args.id", "ok"],
  ["the whole table, when its key errors", "context.missing", "missing_fact"],
])("a write forgets %s", async (_, key, other) => {
  const { call } = library(BY_ID, `forget: [{ from: pages, key: ${key} }]`);
  for (const page of ["a", "b"]) await call("find", page);
  expect([await call("edit", "a"), await call("edit", "a"), await call("edit", "b")]).toEqual([
    "ok",
    "missing_fact",
    other,
  ]);
});

test("an attempt is noted though the tool fails, and an error in noting it denies the call", async () => {
  const noted = library("remember: [{ as: pages, key: args.id, on: attempt }]", "", () =>
    Promise.reject(new Error("no")),
  );
  expect([await noted.call("find", "a"), await noted.call("edit", "a")]).toEqual(["failed", "ok"]);
  const unnoted = library("remember: [{ as: pages, key: context.missing, on: attempt }]");
  expect([await unnoted.call("find", "a"), unnoted.ran]).toEqual(["policy", []]);
});

test("the host seeds facts, but only into tables that exist", async () => {
  const { guard, call } = library(BY_ID);
  for (const pages of [{ a: {} }, new Map([["a", {}]])]) {
    expect(await call("edit", "a", guard.open({ facts: { pages } }))).toBe("ok");
  }
  expect(() => guard.open({ facts: { page: {} } })).toThrow(/no fact table "page".*pages/);
});

test("rules read what the user typed", async () => {
  const policy = "tools: { mail: { rules: [{ id: typed, says: Typed., require: args.id in emails(user_messages) }] } }";
  const { conversation, ran } = guarded({ mail: { input: id } }, policy);
  conversation.user("Write to a@example.com");
  expect(word(await conversation.call("mail", { id: "b@example.com" }))).toBe("policy");
  expect(word(await conversation.call("mail", { id: "a@example.com" }))).toBe("ok");
  expect(ran).toHaveLength(1);
});

test("an attempt's entry is not noted again from the result, so it does not outlive a forget", async () => {
  const lines = "remember: [{ as: pages, key: args.id, on: attempt }], forget: [{ from: pages, key: args.id }]";
  const policy = `tools:\n  find: { ${lines} }\n  edit: { needs: { page: "pages[args.id]" } }`;
  const { conversation, ran } = guarded({ find: { input: id }, edit: { input: id } }, policy);
  await conversation.call("find", { id: "a" });
  expect([word(await conversation.call("edit", { id: "a" })), ran.length]).toEqual(["missing_fact", 1]);
});

test("a write that both forgets and remembers does both", async () => {
  const { call, edited } = library(BY_ID, "forget: [{ from: pages }], remember: [{ as: done, key: args.id }]");
  await call("find", "a");
  expect([await call("edit", "a"), await call("edit", "a"), edited()]).toEqual(["ok", "missing_fact", ["a"]]);
});

test.each([
  ["refuses it later", async () => false],
  ["never answers", async () => never()],
])("nothing is learned from a result whose validator %s", async (_, check) => {
  const find = { input: id, output: z.object({ id: z.string() }).refine(check), run: (args) => args };
  const policy = `tools:\n  find: { effect: read, ${BY_ID} }\n  edit: { needs: { page: "pages[args.id]" } }`;
  const { conversation, ran } = guarded({ find, edit: { input: id } }, policy);
  expect((await hurried(() => conversation.call("find", { id: "a" }))).code).toBe("bad_result");
  expect([word(await conversation.call("edit", { id: "a" })), ran.length]).toEqual(["missing_fact", 1]);
});

test("a result that breaks its output does not choose what is forgotten", async () => {
  const policy = `facts: [pages]
tools: { edit: { needs: { page: "pages[args.id]" }, forget: [{ from: pages, key: result.id }] } }`;
  const { guard, ran } = guarded(
    { edit: { output: object({ id: text, by: text }), run: () => ({ id: "b" }) } },
    policy,
  );
  const conversation = guard.open({ facts: { pages: { a: {} } } });
  await conversation.call("edit", { id: "a" });
  expect([word(await conversation.call("edit", { id: "a", n: 2 })), ran.length]).toEqual(["missing_fact", 1]);
});

test("a table holds exactly the entries whose time is not up, and drops the others", async () => {
  const policy = `tools:
  find: { effect: read, remember: [{ as: pages, key: args.id, expires: 5ms }] }
  count: { effect: read, rules: [{ id: r, says: R., require: size(pages) == args.n }] }`;
  const steps = fc.array(fc.record({ wait: fc.nat(3), key: fc.constantFrom(..."abcdefghijklmnop") }), {
    minLength: 10,
    maxLength: 40,
  });
  const property = fc.asyncProperty(steps, async (all) => {
    const { conversation, clock } = guarded({ find: { input: id }, count: {} }, policy);
    const learnedAt = new Map();
    for (const { wait, key } of all) {
      clock.now += wait;
      await conversation.call("find", { id: key });
      learnedAt.set(key, clock.now);
      const within = (ms) => [...learnedAt.values()].filter((at) => clock.now - at < ms).length;
      expect(word(await conversation.call("count", { n: within(5) }))).toBe("ok");
      expect(
        conversation.snapshot().records.filter(([section]) => section === "fact.pages").length,
      ).toBeLessThanOrEqual(within(11));
    }
  });
  await fc.assert(property, { seed: 4, numRuns: 40 });
});

test("neither the host nor a tool can change the context or a seeded fact afterwards", async () => {
  const policy = `facts: [pages]
tools:
  tamper: {}
  admin: { rules: [{ id: r, says: R., require: 'context.user.admin || pages["a"].open' }] }`;
  const tamper = { run: (_, { context }) => Reflect.set(context.user, "admin", true) };
  const onEvent = ({ facts }) => facts && Reflect.set(Object.values(facts.pages)[0], "open", true);
  const { guard, ran } = guarded({ tamper, admin: {} }, policy, { onEvent });
  const [user, page] = [{ admin: false }, { open: false }];
  const first = guard.open({ context: { user }, facts: { pages: { a: page } } });
  for (const conversation of [guard.open({ snapshot: first.snapshot() }), first]) {
    [user.admin, page.open] = [true, true];
    expect(await conversation.call("tamper")).toMatchObject({ status: "ok", result: false });
    expect(word(await conversation.call("admin"))).toBe("policy");
  }
  expect(ran.map(({ name }) => name)).toEqual(["tamper", "tamper"]);
});

test("facts that are no table are refused, not read as an empty one", () => {
  for (const pages of [["a"], "a", 1])
    expect(() => library(BY_ID).guard.open({ facts: { pages } })).toThrow(/facts\.pages/);
});

test("a result that is text and only looks like a number is remembered as text", async () => {
  const policy = `tools:
  report: { effect: read, remember: [{ as: blocked, key: result }] }
  pay: { rules: [{ id: r, says: R., require: '!(args.id in blocked)' }] }`;
  const { conversation, ran } = guarded({ report: { run: () => "123" }, pay: { input: id } }, policy);
  await conversation.call("report");
  expect([word(await conversation.call("pay", { id: "123" })), ran.length]).toEqual(["policy", 1]);
});

test("only text is recorded as what the user typed", () => {
  expect(() => library(BY_ID).conversation.user({ text: "Hello." })).toThrow("the text that the user typed");
});

test.each([
  ["stands alone, like a condition", "", "missing_fact"],
  ["a rule judges", "rules: [{ id: r, says: R., require: 'open || args.id == \"a\"' }]", "ok"],
])("a need on a field that is false, which %s", async (_, rules, expected) => {
  const policy = `facts: [pages]\ntools: { edit: { needs: { open: "pages[args.id].open" }, ${rules} } }`;
  const { guard, ran } = guarded({ edit: { input: id } }, policy);
  const conversation = guard.open({ facts: { pages: { a: { open: false } } } });
  expect([word(await conversation.call("edit", { id: "a" })), ran.length]).toEqual([
    expected,
    Number(expected === "ok"),
  ]);
});

const BLOCKED = `tools:
  flags: { effect: read, remember: [{ as: blocked, each: result.blocked, key: item.id }] }
  clear: { forget: [{ from: blocked }] }
  pay: { rules: [{ id: r, says: R., require: '!(args.id in blocked)' }] }`;

test.each([
  ["errors", { run: () => ({ blocked: [{ name: "a" }] }) }, "policy"],
  ["breaks its output", { output: object({ blocked: { type: "array" } }), run: () => ({ blocked: 1 }) }, "policy"],
  ["ranges over null", { run: () => ({ blocked: null }) }, "ok"],
])("after a remember that %s, a call that needs the whole table ends as %s", async (_, flags, expected) => {
  const { guard, conversation, ran } = guarded({ flags, clear: {}, pay: { input: id } }, BLOCKED);
  await conversation.call("flags");
  const copy = guard.open({ snapshot: conversation.snapshot() });
  expect([word(await copy.call("pay", { id: "a" })), ran.length]).toEqual([expected, expected === "ok" ? 2 : 1]);
  await copy.call("clear");
  expect(word(await copy.call("pay", { id: "b" }))).toBe("ok");
});

test("a write forgets as it is authorised, and a read that it overtook teaches nothing stale", async () => {
  const { conversation, call } = library(BY_ID, "forget: [{ from: pages, key: args.id }]");
  await call("find", "a");
  const reads = [await conversation.authorize("find", { id: "a" }), await conversation.authorize("find", { id: "b" })];
  const write = await conversation.authorize("edit", { id: "a" });
  expect((await conversation.check("edit", { id: "a" })).code).toBe("missing_fact");
  await conversation.report(write.callId, { result: {} });
  for (const { callId, args } of reads) await conversation.report(callId, { result: args });
  expect([await call("edit", "a"), await call("edit", "b")]).toEqual(["missing_fact", "ok"]);
});

test("what follows a result still reads the fact that its call forgot", async () => {
  const policy = `facts: [orders]
tools:
  close:
    needs: { order: "orders[args.id]" }
    forget: [{ from: orders, key: args.id }]
    remember: [{ as: closed, key: args.id, value: order.total }]
  repay: { rules: [{ id: r, says: R., require: 'closed["a"] == 7' }] }`;
  const { guard } = guarded({ close: { input: id }, repay: {} }, policy);
  const { callId } = await (await guard.load("c", { facts: { orders: { a: { total: 7 } } } })).authorize("close", {
    id: "a",
  });
  await (await guard.load("c")).report(callId, { result: {} });
  expect(word(await (await guard.load("c")).call("repay"))).toBe("ok");
});
