import { expect, test } from "vitest";
import { guarded, object, text, word } from "./guard.fixture.js";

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
