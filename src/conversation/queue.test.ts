import { expect, test } from "vitest";
import { gate, guarded, tick, watchedLedger, word } from "./guard.fixture.js";

/** `open` reads a page, after which nothing may be sent. It takes as long as the test says. */
function mailer(sendLines = "", options = {}) {
  const { passed, open } = gate();
  const finish = (result = {}) => open(result);
  const policy = `tools:
  open: { effect: read, remember: [{ as: pages, key: 1, value: true }] }
  send:
    rules:
      - { id: clean, says: Nothing is sent after a page was read., require: size(pages) == 0 }
      ${sendLines}`;
  const made = guarded({ open: { run: () => passed }, send: {} }, policy, options);
  return { ...made, finish, names: () => made.ran.map(({ name }) => name) };
}
const ASK = "- { id: ask, says: Ask., require: false, otherwise: ask }";
const YES = { approve: true, by: "ops" };

test.each([
  ["a write", "", async (conversation) => () => conversation.call("send")],
  ["a check of a write", "", async (conversation) => () => conversation.check("send")],
  [
    "an approved write",
    ASK,
    async (conversation) => {
      const { approvalId } = await conversation.call("send");
      return () => conversation.resolve(approvalId, YES);
    },
  ],
])("%s is decided only once the reads before it have ended", async (_, lines, prepare) => {
  const { conversation, finish, names } = mailer(lines);
  const send = await prepare(conversation);
  conversation.call("open");
  const sent = send();
  await tick();
  finish();
  expect([(await sent).code, names()]).toEqual(["policy", ["open"]]);
});

test.each([
  ["a read", true],
  ["an approved read", false],
])("%s that ends lets nothing overtake a call that is still being decided", async (_, free) => {
  const [reading, reserving] = [gate(), gate()];
  const ledger = watchedLedger({ before: ({ charges }) => charges.length > 0 && reserving.passed });
  const policy = `tools:
  wait: { effect: read, rules: [{ id: ask, says: Ask., require: ${free}, otherwise: ask }] }
  open:
    effect: read
    remember: [{ as: pages, key: 1, on: attempt }]
    limits: [{ id: few, says: Few., max: 9, across: all }]
  fetch: { effect: read, rules: [{ id: clean, says: Clean., require: size(pages) == 0 }] }`;
  const { conversation, ran } = guarded({ wait: { run: () => reading.passed }, open: {}, fetch: {} }, policy, {
    ledger,
  });
  const first = free
    ? conversation.call("wait")
    : conversation.resolve((await conversation.call("wait")).approvalId, YES);
  const calls = [first, conversation.call("open"), conversation.call("fetch")];
  for (const { open } of [reading, reserving]) {
    await tick();
    open();
  }
  expect((await Promise.all(calls)).map(word)).toEqual(["ok", "ok", "policy"]);
  expect(ran.map(({ name }) => name)).toEqual(["wait", "open"]);
});

test.each([["before"], ["while"]])("a call cancelled %s it waits never runs, and keeps the order", async (when) => {
  const { conversation, finish, names } = mailer();
  const controller = new AbortController();
  conversation.call("open");
  if (when === "before") controller.abort();
  const [cancelled, next] = [conversation.call("send", {}, controller), conversation.call("send")];
  controller.abort();
  expect(word(await cancelled)).toBe("aborted");
  await tick();
  finish();
  expect([word(await next), names()]).toEqual(["policy", ["open"]]);
});

test.each([["read"], ["write"]])("after an approved %s, writes still wait for reads", async (effect) => {
  const { passed, open } = gate();
  const policy = `tools:
  held: { effect: ${effect}, rules: [{ id: ask, says: Ask., require: false, otherwise: ask }] }
  read: { effect: read }
  write: {}`;
  const { conversation, ran } = guarded({ held: {}, read: { run: () => passed }, write: {} }, policy);
  await conversation.resolve((await conversation.call("held")).approvalId, YES);
  const calls = [conversation.call("read"), conversation.call("write")];
  await tick();
  expect(ran.map(({ name }) => name)).toEqual(["held", "read"]);
  open();
  expect((await Promise.all(calls)).map(word)).toEqual(["ok", "ok"]);
});

test.each([["call"], ["check"]])("a %s that has waited is judged by the time of its turn", async (method) => {
  const { conversation, finish, names, clock } = mailer(
    "- { id: night, says: At night., require: now.getHours() < 6 }",
  );
  conversation.call("open");
  const sent = conversation[method]("send");
  clock.now += 6 * 3_600_000;
  finish({ error: "not_found" });
  expect([(await sent).problems, names()]).toEqual([[{ rule: "night", message: "At night." }], ["open"]]);
});

test("an approval that expires while it waits its turn does not run", async () => {
  const { conversation, finish, names, clock } = mailer(ASK);
  const { approvalId } = await conversation.call("send");
  conversation.call("open");
  const sent = conversation.resolve(approvalId, YES);
  clock.now += 86_400_000;
  finish({ error: "not_found" });
  expect([word(await sent), names()]).toEqual(["approval_expired", ["open"]]);
});

test.each([["at once"], ["while it waits"]])("an approval cancelled %s runs nothing, and stays open", async (when) => {
  const { conversation, finish, names } = mailer(ASK);
  const { approvalId } = await conversation.call("send");
  const controller = new AbortController();
  if (when === "at once") controller.abort();
  else conversation.call("open");
  const sent = conversation.resolve(approvalId, { ...YES, signal: controller.signal });
  controller.abort();
  expect([word(await sent), conversation.pending().length]).toEqual(["aborted", 1]);
  expect(names()).not.toContain("send");
  finish();
});

test.each([
  ["a reconcile", (conversation) => conversation.reconcile("none", { happened: true })],
  ["a cancelled look ahead", (conversation) => conversation.holdIfAsked("send", {}, { signal: AbortSignal.abort() })],
])("%s does not let a write past a read", async (_, interrupt) => {
  const { conversation, finish, names } = mailer();
  conversation.call("open");
  interrupt(conversation);
  await tick();
  const sent = conversation.call("send");
  await tick();
  finish();
  expect([word(await sent), names()]).toEqual(["policy", ["open"]]);
});
