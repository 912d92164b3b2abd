import { NotSentError, parsePolicy } from "checkrein";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { down, gate, guarded, hurried, never, number, object, tick, watchedLedger, word } from "./guard.fixture.js";
import { loadForReview, MAX_STORED_RESULT } from "./index.js";

const YES = { approve: true, by: "ops" };
const POLICY = `tools:
  look: { effect: read }
  find: { effect: read, remember: [{ as: found, key: args.n, value: true }] }
  browse: { effect: read, remember: [{ as: pages, key: args.n, on: attempt }] }
  search: { effect: read, limits: [{ id: own, says: Own., max: 1 }] }
  quote: { effect: read, limits: [{ id: shared, says: Shared., max: 1, across: all }] }
  mail: { rules: [{ id: clean, says: Clean., require: size(pages) == 0 }] }
  edit: { needs: { it: "found[args.n]" }, forget: [{ from: found, key: args.n }] }
  ping: { repeatable: true, limits: [{ id: rate, says: Rate., max: 20, within: 1s, across: conversation }] }
  pay:
    rules: [{ id: big, says: Big., require: args.n < 5, otherwise: ask }]
    limits:
      - { id: total, says: Total., sum: args.n, max: 10, across: all }
      - { id: calls, says: Calls., max: 4 }
answer: { rules: [{ id: looked, says: Looked., require: 1 in found }] }`;
const NAMES = ["look", "find", "browse", "search", "quote", "mail", "edit", "ping", "pay"];

/** Each `call` is on a conversation that is loaded anew, as in a stateless route. */
function stored(run = undefined, options = {}) {
  const ledger = watchedLedger();
  const specs = Object.fromEntries(NAMES.map((name) => [name, { input: object({ n: number }), run }]));
  const made = guarded(specs, POLICY, { ledger, ...options });
  const load = () => made.guard.load("c", { context: { user: "u1" } });
  const review = () => loadForReview(ledger, "c", () => made.clock.now);
  const call = async (name, n = 1) => word(await (await load()).call(name, { n }));
  return { ...made, ledger, load, review, call };
}

test.each([
  ["what a read taught, and a write forgot", "edit find edit edit", "missing_fact ok ok missing_fact"],
  ["an attempt", "mail browse mail", "ok ok policy"],
  ["a conversation's count", "search search", "ok rate_limit"],
  ["a shared count", "quote quote", "ok rate_limit"],
])("%s outlives the request", async (_, names, expected) => {
  const { call, ran, load } = stored();
  const words = [];
  for (const name of names.split(" ")) words.push(await call(name));
  expect(words.join(" ")).toBe(expected);
  expect([ran.length, (await load()).unknown()]).toEqual([words.filter((one) => one === "ok").length, []]);
});

test.each([
  ["browse", "mail", "policy"],
  ["search", "search", "rate_limit"],
  ["mail", "mail", "in_doubt"],
])("%s is on record before it runs, so that %s is refused after a crash", async (first, second, code) => {
  const { load, call, ran } = stored(never);
  const controller = new AbortController();
  (await load()).call(first, { n: 1 }, { signal: controller.signal });
  await tick();
  expect([await call(second), ran.length]).toEqual([code, 1]);
  controller.abort();
});

test("requests that load their records lazily give the outcomes of one conversation in memory", async () => {
  const step = fc.record({ name: fc.constantFrom(...NAMES, "user"), n: fc.nat(5), wait: fc.nat(400), who: fc.nat(2) });
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 50 }), async (steps) => {
    const [one, many] = [stored(), stored()];
    const kept = [await many.load(), await many.load()];
    for (const { name, n, wait, who } of steps) {
      for (const { clock } of [one, many]) clock.now += wait;
      const both = [one.conversation, kept[who] ?? (await many.load())];
      if (name === "user") for (const conversation of both) await conversation.user("Go on.");
      else expect(word(await both[1].call(name, { n }))).toBe(word(await both[0].call(name, { n })));
    }
    expect(many.ran).toEqual(one.ran);
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

test("no interleaving of requests, with commits that fail or lose their answer, pays twice or passes a limit", async () => {
  const requests = fc.array(fc.integer({ min: 1, max: 6 }), { minLength: 3, maxLength: 8 });
  const property = fc.asyncProperty(
    fc.scheduler(),
    requests,
    fc.nat(25),
    fc.constantFrom("before", "after"),
    async (order, amounts, lost, when) => {
      const later = () => order.schedule(Promise.resolve());
      let now = 0;
      const { ledger, load, ran } = stored(later, { clock: () => (now += 500) });
      await (await load()).user("Pay.");
      Object.assign(ledger, { before: later, after: later });
      ledger[when] = (_, count) => later().then(() => count === lost + 3 && down());
      const all = amounts.map(async (n) => {
        const conversation = await load();
        const { approvalId } = await conversation.call("pay", { n });
        if (approvalId) await conversation.resolve(approvalId, YES);
      });
      await hurriedRetries(() => order.waitFor(Promise.all(all)));
      const paid = ran.map(({ args }) => args.n);
      expect(paid).toEqual([...new Set(paid)]);
      expect(paid.length).toBeLessThanOrEqual(4);
      expect(paid.reduce((sum, n) => sum + n, 0)).toBeLessThanOrEqual(10);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 80 });
});

/** Cuts the short waits between tries to a millisecond, and leaves timeouts as they are. */
const hurriedRetries = (work) => hurried(work, 5000);

test("a step reads as many records late in a conversation as early in it", async () => {
  const { ledger, load } = stored();
  const counts = [];
  for (let n = 0; n < 200; n++) {
    ledger.reads.length = 0;
    const conversation = await load();
    await conversation.user("Go on.", { id: `m${n}` });
    await conversation.call("browse", { n });
    await conversation.call("look", { n }, { id: `call ${n}` });
    counts.push(ledger.reads.reduce((sum, count) => sum + count));
  }
  expect(counts[199]).toBeLessThanOrEqual(Math.max(...counts.slice(1, 10)));
});

test("checkAnswer reads the facts that earlier requests learned", async () => {
  const { load, call } = stored();
  expect((await load()).checkAnswer("Found.").verdict).toBe("deny");
  await call("find");
  expect((await load()).checkAnswer("Found.").verdict).toBe("allow");
});

describe("load", () => {
  test("keeps the stored context unless it is given one, and refuses another user", async () => {
    const { guard, load } = stored();
    await load();
    for (const context of [{ user: "u2" }, {}])
      await expect(guard.load("c", { context })).rejects.toThrow("another user");
    expect((await guard.load("c")).context).toEqual({ user: "u1" });
    await guard.load("c", { context: { user: "u1", tier: 2 } });
    expect((await guard.load("c")).context).toEqual({ user: "u1", tier: 2 });
  });

  test("judges each of two overlapping requests by its own context", async () => {
    const policy = "tools: { pay: { rules: [{ id: r, says: R., require: context.admin }] } }";
    const { guard, ran } = guarded({ pay: {} }, policy);
    const customer = await guard.load("c", { context: { user: "u1", admin: false } });
    const staff = await guard.load("c", { context: { user: "u1", admin: true } });
    expect([word(await customer.call("pay")), ran.length, word(await staff.call("pay"))]).toEqual(["policy", 0, "ok"]);
  });

  test.each([[undefined], [""], [7], ["a\0b"], ["x".repeat(257)], ["checkrein:operations"]])(
    "refuses the id %j",
    async (id) => {
      await expect(stored().guard.load(id)).rejects.toThrow(/\bid/i);
    },
  );

  test("needs a ledger, and gives a conversation that has no snapshot", async () => {
    await expect(guarded({}, undefined, { ledger: undefined }).guard.load("c")).rejects.toThrow("needs a ledger");
    const conversation = await stored().load();
    expect(() => conversation.snapshot()).toThrow("already stored");
  });
});

test("a deleted conversation starts afresh, and a request that had it open cannot act in the new one", async () => {
  const { guard, load, call, ran } = stored();
  const old = await load();
  await call("search");
  expect([await guard.delete("c"), await guard.delete("c")]).toEqual([true, false]);
  const fresh = await guard.load("c", { context: { user: "u2" } });
  expect([word(await old.call("look", { n: 1 })), word(await fresh.call("search", { n: 1 })), ran.length]).toEqual([
    "store_error",
    "ok",
    2,
  ]);
});

describe("authorize and report", () => {
  const tools = NAMES.map((name) => ({ name, input: object({ n: number }) }));

  test("a tool without execute is authorised and not called, and its approval gives `allowed` once", async () => {
    const { load, call } = stored(undefined, { tools });
    expect(await call("pay")).toBe("not_run");
    const { approvalId } = await (await load()).authorize("pay", { n: 6 });
    const decisions = [await (await load()).resolve(approvalId, YES), await (await load()).resolve(approvalId, YES)];
    expect(decisions).toMatchObject([{ status: "allowed", tool: "pay", args: { n: 6 } }, { code: "approval_unknown" }]);
  });

  test("a write that is out holds its share, and only its first report counts", async () => {
    const { load, call } = stored();
    const { callId } = await (await load()).authorize("pay", { n: 4 });
    expect(await call("pay", 4)).toBe("in_doubt");
    const first = await (await load()).report(callId, { error: new Error("reset") });
    expect([first.status, await (await load()).report(callId, { result: "paid" })]).toEqual(["unknown", first]);
    expect(word(await (await load()).report("other", { result: 1 }))).toBe("not_run");
  });

  test("a write that nobody reports is unknown at its deadline, and a late report settles it", async () => {
    const { load, call, clock, ledger, review } = stored();
    const { callId, deadline, idempotencyKey } = await (await load()).authorize("pay", { n: 4 });
    clock.now = deadline - 1;
    expect((await review()).unknown()).toEqual([]);
    clock.now = deadline;
    expect((await review()).unknown()).toMatchObject([{ callId, idempotencyKey }]);
    expect(word(await (await load()).report(callId, { result: "paid" }))).toBe("ok");
    expect([(await load()).unknown(), await call("pay", 4)]).toEqual([[], "duplicate"]);
    expect(ledger.events.flatMap(({ outcome }) => outcome?.status ?? [])).toEqual(["unknown", "ok", "denied"]);
  });

  test("a late success counts again although a person had found that it did not happen", async () => {
    const { load, call, clock, review } = stored();
    await call("pay", 3);
    const { callId, deadline } = await (await load()).authorize("pay", { n: 4 });
    clock.now = deadline;
    expect(await (await review()).reconcile(callId, { happened: false })).toBe(true);
    await (await load()).report(callId, { result: "paid" });
    expect(await call("pay", 3.5)).toBe("over_limit");
  });

  test("a write that was never sent fails, and gives everything back", async () => {
    const { call, load } = stored(() => Promise.reject(new NotSentError("no route")));
    for (let tries = 0; tries < 5; tries++) expect(await call("pay", 4)).toBe("failed");
    expect((await load()).unknown()).toEqual([]);
  });

  test("a long result is stored cut, and the trace says so", async () => {
    const { load, ledger } = stored(() => "x".repeat(MAX_STORED_RESULT + 1));
    expect((await (await load()).call("look", { n: 1 })).result).toHaveLength(MAX_STORED_RESULT + 1);
    const { result, cutFrom } = ledger.events.at(-1).outcome;
    expect([result.length, cutFrom]).toEqual([MAX_STORED_RESULT, MAX_STORED_RESULT + 1]);
  });
});

describe("an answer given elsewhere", () => {
  async function approved(decision = YES) {
    const made = stored();
    const { approvalId } = await (await made.load()).call("pay", { n: 6 });
    expect(await (await made.review()).decide(approvalId, decision)).toBeUndefined();
    return { ...made, approvalId };
  }

  test("is carried out once, by whichever request resumes first, and the first answer wins", async () => {
    const { load, review, ran, approvalId } = await approved();
    expect((await (await review()).decide(approvalId, { ...YES, approve: false })).code).toBe("approval_unknown");
    const outcomes = await Promise.all([await load(), await load()].map((conversation) => conversation.resume()));
    expect([outcomes.flat().map(word), ran.length]).toEqual([["ok"], 1]);
  });

  test("can still be turned down in the conversation", async () => {
    const { load, ran, approvalId } = await approved();
    expect(word(await (await load()).resolve(approvalId, { approve: false, by: "u1" }))).toBe("approval_rejected");
    expect([await (await load()).resume(), ran]).toEqual([[], []]);
  });

  test("outlasts a pause and a cancelled request", async () => {
    const { load, ledger, call, ran } = await approved();
    ledger.paused = true;
    expect([await (await load()).resume(), await call("pay"), await call("look"), ran.length]).toEqual([
      [],
      "paused",
      "ok",
      1,
    ]);
    ledger.paused = false;
    expect(await (await load()).resume({ signal: AbortSignal.abort() })).toEqual([]);
    expect((await (await load()).resume()).map(word)).toEqual(["ok"]);
  });

  test("does not last for ever", async () => {
    const { load, clock, ran } = await approved();
    clock.now += 86_400_000;
    expect([(await (await load()).resume()).map(word), ran]).toEqual([["approval_expired"], []]);
  });

  test("meets the policy as it is by then", async () => {
    const { guard, load, ran } = await approved();
    await guard.reload(parsePolicy("version: 1\ntools: { pay: { rules: [{ id: no, says: No., require: false }] } }"));
    expect([(await (await load()).resume()).map(word), ran]).toEqual([["policy"], []]);
  });
});

describe("while the ledger is out of reach", () => {
  test("nothing runs, nothing is held, no approval is used up, and afterwards all goes on", async () => {
    const { ledger, load, ran, events } = stored();
    const conversation = await load();
    const { approvalId } = await conversation.call("pay", { n: 6 });
    ledger.before = down;
    await expect(conversation.user("Go on.")).rejects.toThrow("out of reach");
    for (const [name, n] of [
      ["look", 1],
      ["pay", 1],
      ["pay", 7],
    ])
      expect(word(await conversation.call(name, { n }))).toBe("store_error");
    expect(events.at(-1).notes[0]).toContain("the disk is gone");
    expect(word(await conversation.resolve(approvalId, YES))).toBe("store_error");
    expect([conversation.pending().length, ran]).toEqual([1, []]);
    ledger.before = () => {};
    expect(word(await conversation.resolve(approvalId, YES))).toBe("ok");
  });

  test("a conversation in memory reads, and does not write, since writes may be paused", async () => {
    const { ledger, conversation, ran } = stored();
    ledger.before = down;
    const words = [word(await conversation.call("look", { n: 1 })), word(await conversation.call("mail", { n: 1 }))];
    expect([words, ran.length]).toEqual([["ok", "store_error"], 1]);
  });

  test("a result is kept, and stored when the ledger is back", async () => {
    const { ledger, load, ran } = stored();
    const conversation = await load();
    ledger.before = (_, count) => count > 2 && count < 8 && down();
    expect(word(await hurriedRetries(() => conversation.call("pay", { n: 1 })))).toBe("ok");
    expect([(await load()).unknown(), ran.length]).toEqual([[], 1]);
  });

  test("a caller that has waited too long gets no result, which is still stored later", async () => {
    const back = gate();
    const { ledger, load, call } = stored();
    const conversation = await load();
    ledger.before = (_, count) => count > 2 && down();
    expect(await hurried(() => conversation.call("pay", { n: 1 }))).toMatchObject({
      status: "unknown",
      code: "store_error",
    });
    Object.assign(ledger, { before: () => {}, after: back.open });
    await back.passed;
    expect(await call("pay", 1)).toBe("duplicate");
  });
});

test("listeners hear what is stored, each event once", async () => {
  const { ledger, load, events } = stored();
  const conversation = await load();
  await conversation.call("look", { n: 1 });
  await conversation.resolve((await conversation.call("pay", { n: 5 })).approvalId, YES);
  expect(events.map(({ type }) => type).join(" ")).toBe(
    "opened call_started call_ended call_ended approval_decided call_started call_ended",
  );
  expect(ledger.events).toEqual(JSON.parse(JSON.stringify(events)));
  expect(events[1]).toMatchObject({ version: 1, conversationId: "c", run: 0, at: Date.UTC(2030, 0, 1) });
});

test("a write that is cancelled once it is on record gives its share back", async () => {
  const { ledger, load, call, ran } = stored();
  for (const n of [4, 3]) await call("pay", n);
  const controller = new AbortController();
  ledger.after = () => controller.abort();
  expect(word(await (await load()).call("pay", { n: 2 }, { signal: controller.signal }))).toBe("aborted");
  expect([await call("pay", 3.5), await call("pay", 2), ran.length]).toEqual(["over_limit", "ok", 3]);
});

test("calls that were held in one millisecond are carried out in order, in whatever order the ledger gives them", async () => {
  const ledger = watchedLedger();
  const read = async (id, query) => {
    const { revision, records } = await ledger.read(id, query);
    return { revision, records: records.toReversed() };
  };
  const { guard, load, ran, clock } = stored(undefined, { ledger: { ...ledger, read } });
  for (const n of [5, 6]) await (await load()).call("pay", { n });
  const pending = (await guard.load("c")).pending();
  expect(pending.map(({ args }) => args.n)).toEqual([5, 6]);
  for (const { approvalId } of pending)
    await (await loadForReview(ledger, "c", () => clock.now)).decide(approvalId, YES);
  expect((await (await load()).resume()).map(word)).toEqual(["ok", "over_limit"]);
  expect(ran).toEqual([{ name: "pay", args: { n: 5 } }]);
});

describe("a snapshot that is imported", () => {
  test("learns again what it had forgotten", async () => {
    const { guard, conversation } = stored();
    for (const name of [...Array(20).fill("look"), "find", "edit"]) await conversation.call(name, { n: 1 });
    const imported = await guard.load("c", { snapshot: conversation.snapshot() });
    await imported.user("Again.");
    await imported.call("find", { n: 1 });
    expect(word(await imported.call("edit", { n: 1 }))).toBe("ok");
  });

  test("is another conversation than one that was deleted", async () => {
    const { guard, conversation, ran } = stored();
    const snapshot = conversation.snapshot();
    const deleted = await guard.load("c", { snapshot });
    await guard.delete("c");
    await guard.load("c", { snapshot });
    expect([word(await deleted.call("pay", { n: 1 })), ran]).toEqual(["store_error", []]);
  });
});

test("after a reload, the next step loads what the new rules for answers read", async () => {
  const { guard, load } = stored();
  await (await load()).call("browse", { n: 1 });
  const conversation = await load();
  await guard.reload(parsePolicy(`version: 1\nname: test\n${POLICY.replace("1 in found", "1 in pages")}`));
  await conversation.user("Well?");
  expect(conversation.checkAnswer("Yes.").verdict).toBe("allow");
});
