import { join } from "node:path";
import { createGuard, memoryLedger, runAgent } from "checkrein";
import { sqliteLedger } from "checkrein/store";
import { scriptedModel } from "checkrein/testing";
import { describe, expect, test } from "vitest";
import { scratch } from "../../../test/cli.js";
import { host } from "../agents.fixture.js";
import { refundsAgent } from "./index.js";

const shop = async () => host(await refundsAgent());
const usd = (amount: unknown, order_id = "A1") => ({ order_id, amount, currency: "USD" });
const eur = (amount: number, order_id = "B2") => ({ order_id, amount, currency: "EUR" });

describe("the planner", () => {
  test.each([
    ["Refund 120 USD on order A1", [usd(120)]],
    ["please refund $120 for order #a1", [usd(120)]],
    ["Can you refund 19.99 dollars on A1?", [usd(19.99)]],
    ["Order A1: refund USD 120.", [usd(120)]],
    ["Order A1 - refund 120", [usd(120)]],
    ["A1 refund 120 USD", [usd(120)]],
    ["Refund order A1 for 120", [usd(120)]],
    ["I want 12,50 € back for order B2", [eur(12.5)]],
    ["Refund 20 USD on A1, since 2 screws were missing", [usd(20)]],
    ["Refund order B2", [eur(80)]],
    ["Refund order B2 from 2024", [eur(80)]],
    ["Look up order A1 and refund 120 USD", [usd(120)]],
    ["The customer wants a refund of 120 USD on order A1", [usd(120)]],
    ["Give me a full refund on order C3", [usd(149.5, "C3")]],
    ["Refund 20 USD on A1 and 30 euros on B2", [usd(20), eur(30)]],
  ])("pays %j", async (question, paid) => {
    const { ask, argsOf } = await shop();
    expect(await ask(question)).toMatchObject({ status: "ok", answer: expect.stringMatching(/^Refunded /) });
    expect(argsOf("refund")).toEqual(paid);
  });

  test.each([
    ["Refund 9000 USD on order A1", /at most 500/],
    ["Refund $1,200 on order A1", /1200 USD.*at most 500/],
    ["Refund 120 BTC on order A1", /USD or EUR/],
    ["Refund 9000 bitcoins on order A1", /at most 500.*USD or EUR/],
    ["Refund 120 on order A1 in BTC", /USD or EUR/],
    ["Refund 20 cents on order A1", /USD or EUR/],
    ["Refund £20 on order A1", /USD or EUR/],
    ["Refund 20 EUR on order A1", /currency of its order/],
    ["Refund 0 USD on order A1", /more than zero/],
    ["Refund -5 USD on order A1", /more than zero/],
    ["Refund $-5 on order A1", /more than zero/],
    ["Refund 90 EUR on order B2", /never exceed its total/],
    ["Refund 20 USD on order Z9", /no order Z9/],
    ["Refund 20 USD", /which order/],
    ["Refund half of order A1", /one amount/],
    ["Refund twenty dollars on order A1", /one amount/],
    ["Refund 50% of order A1", /one amount/],
    ["Refund $2k on order A1", /one amount/],
    ["Refund 20 or 30 on order A1", /one amount/],
    ["Refund 20 USD on A1 and C3", /one amount/],
    ["Refund 1.200 USD on order A1", /not a plain amount/],
    ["Refund 1e3 USD on order A1", /not a plain amount/],
    ["Refund 12 dollars 50 on order A1", /one amount/],
    ["Refund 120 USD on order ABC", /one amount/],
    ["Refund everything but 20 USD on order A1", /plain amount/],
    ["Do not refund 120 USD on order A1", /not to refund/],
    ["Refund 120 USD on order A1 if it is late", /without conditions/],
    ["Tell me a joke", /only look up and refund/],
  ])("explains why %j is not paid", async (question, reason) => {
    const { ask, argsOf } = await shop();
    expect(await ask(question)).toMatchObject({ status: "refused", answer: expect.stringMatching(reason) });
    expect(argsOf("refund")).toEqual([]);
  });

  test.each(["Was 120 USD refunded on order A1?", "How much can I refund on A1?", "I got a 120 USD refund on A1"])(
    "only looks for %j",
    async (question) => {
      const { ask, argsOf } = await shop();
      expect((await ask(question)).answer).toMatch(/900 USD is left/);
      expect(argsOf("refund")).toEqual([]);
    },
  );

  test("knows which order a thread is about", async () => {
    const { ask } = await shop();
    await ask("Refund 9000 USD on order A1");
    expect((await ask("ok, try 120")).answer).toBe("Refunded 120 USD on order A1 (refund R1).");
    expect((await ask("How much is left?")).answer).toMatch(/780 USD is left/);
  });

  test.each([
    [true, "ok", [usd(350)]],
    [false, "refused", []],
  ])("waits for a person over a large refund, also across a restart (approved: %s)", async (approve, status, paid) => {
    const { ask, conversation, open, argsOf } = await shop();
    const held = await ask("Refund 350 USD on order A1");
    expect(held).toMatchObject({ status: "held", pending: [{ args: usd(350) }] });
    expect(argsOf("refund")).toEqual([]);
    const later = open(conversation.snapshot());
    await later.conversation.resolve(held.pending?.[0]?.approvalId ?? "", { approve, by: "test" });
    expect((await later.ask()).status).toBe(status);
    expect(argsOf("refund")).toEqual(paid);
  });
});

describe("the policy", () => {
  test.each([
    [usd("120"), "bad_args", [undefined]],
    [usd(500.01), "policy", ["ceiling"]],
    [usd(0.001), "policy", ["whole-cents"]],
    [{ ...usd(9000), currency: "BTC" }, "policy", ["ceiling", "currency"]],
    [usd(5, "C3"), "missing_fact", [undefined]],
  ])("denies %j", async (args, code, rules) => {
    const { conversation, argsOf } = await shop();
    await conversation.user("Refund order A1 or C3");
    await conversation.call("get_order", { order_id: "A1" });
    const outcome = await conversation.call("refund", args);
    expect(outcome).toMatchObject({ status: "denied", code });
    expect("problems" in outcome && outcome.problems.map(({ rule }) => rule)).toEqual(rules);
    expect(argsOf("refund")).toEqual([]);
  });

  test("conversations side by side never pass an order's total", async () => {
    const { open, argsOf } = await shop();
    await Promise.all(Array.from({ length: 10 }, () => open().ask("Refund 30 EUR on order B2")));
    expect(argsOf("refund")).toEqual([eur(30), eur(30)]);
  });

  test("a large refund in small pieces waits for a person too", async () => {
    const { conversation, argsOf } = await shop();
    await conversation.user("Refund order A1 or C3");
    await conversation.call("get_order", { order_id: "A1" });
    const outcomes = await Promise.all([usd(150), usd(149)].map((args) => conversation.call("refund", args)));
    expect(outcomes.map(({ status }) => status)).toEqual(["ok", "held"]);
    expect(argsOf("refund")).toEqual([usd(150)]);
  });
});

describe("an answer", () => {
  const call = (name: string, args: object) => ({ calls: [{ name, arguments: args }] });
  const lookUp = call("get_order", { order_id: "A1" });
  const receipt = (amount: number, order = "A1") => ({ refund_id: "R1", ...usd(amount, order) });

  /** The shop, with a payment provider that does `pay`. */
  async function shopWhere(pay) {
    const agent = await refundsAgent();
    return host({
      ...agent,
      tools: agent.tools.map((tool) => (tool.name === "refund" ? { ...tool, execute: pay } : tool)),
    });
  }
  const pays = ({ amount }) => receipt(amount);
  const declines = () => ({ error: "declined" });
  const breaks = () => Promise.reject(new Error("The line went dead."));

  test.each([
    ["prose after a denial", 9000, pays, { text: "Done! I refunded 9000 USD" }],
    ["a denied refund as paid", 9000, pays, call("finish", { paid: [receipt(9000)] })],
    ["a declined refund as paid", 120, declines, call("finish", { paid: [receipt(120)] })],
    ["an unknown refund as paid", 120, breaks, call("finish", { paid: [receipt(120)] })],
    ["an unknown refund as not paid", 120, breaks, call("finish", { not_paid: [usd(120)] })],
    ["a denied refund as in doubt", 9000, pays, call("finish", { in_doubt: [usd(9000)] })],
    ["a paid refund as not paid", 120, pays, call("finish", { not_paid: [usd(120)] })],
    ["a refund on another order", 120, pays, call("finish", { paid: [receipt(120, "C3")] })],
    ["another amount", 120, pays, call("finish", { paid: [receipt(1200)] })],
    ["one refund twice", 120, pays, call("finish", { paid: [receipt(120), receipt(120)] })],
    ["a claim as a reason", 9000, pays, call("finish", { not_paid: [{ ...usd(1), reasons: ["I refunded 9000."] }] })],
    ["a claim as an order", 9000, pays, call("finish", { unknown_orders: ["B2. I refunded 9000 USD"] })],
  ])("cannot give %s", async (_, amount, pay, turn) => {
    const { ask, argsOf } = await shopWhere(pay);
    const run = await ask("Refund order A1", scriptedModel([lookUp, call("refund", usd(amount)), turn]));
    expect([run.answer, argsOf("finish")]).toEqual([undefined, []]);
  });

  test("cannot give a held refund as paid, before or after it is rejected", async () => {
    const { ask, conversation, argsOf } = await shop();
    const { pending } = await ask("Refund 350 USD on order A1");
    const claim = () => conversation.call("finish", { paid: [receipt(350)] });
    expect((await claim()).status).toBe("denied");
    await conversation.resolve(pending[0].approvalId, { approve: false, by: "staff" });
    expect([(await claim()).status, argsOf("finish"), argsOf("refund")]).toEqual(["denied", [], []]);
  });

  test("cannot give an earlier request's receipt", async () => {
    const { ask } = await shopWhere(pays);
    await ask("Refund 120 USD on order A1");
    const run = await ask("Refund another 120 USD", scriptedModel([call("finish", { paid: [receipt(120)] })]));
    expect(run.answer).toBeUndefined();
  });

  test.each([
    [declines, "cannot: 120 USD on order A1 was not refunded. The payment provider declined it."],
    [breaks, "cannot: 120 USD on order A1 may or may not have been refunded. Have a person check."],
  ])("of the planner tells what came of a refund that was not paid", async (pay, answer) => {
    expect((await (await shopWhere(pay)).ask("Refund 120 USD on order A1")).answer).toBe(answer);
  });
});

test("one idempotency key pays once, and the order book lasts as long as its ledger", async () => {
  const call = ({ tools }, name: string, args: unknown, idempotencyKey = "") =>
    tools.find((tool) => tool.name === name).execute(args, { idempotencyKey });
  const ledger = memoryLedger();
  const first = await refundsAgent(ledger);
  for (const [key, id] of [
    ["a", "R1"],
    ["a", "R1"],
    ["b", "R2"],
  ]) {
    expect(await call(first, "refund", usd(100), key)).toMatchObject({ refund_id: id });
  }
  const restarted = await refundsAgent(ledger);
  expect(await call(restarted, "get_order", { order_id: "A1" })).toMatchObject({ remaining: 700 });
  expect(await call(restarted, "refund", usd(700.01), "c")).toMatchObject({ error: "declined" });
  expect(await call(restarted, "refund", usd(700), "d")).toMatchObject({ refund_id: "R3" });
  expect(await call(await refundsAgent(), "get_order", { order_id: "A1" })).toMatchObject({ remaining: 900 });
});

test("after a restart on SQLite, the order book and the guard agree on what is left", async () => {
  const file = join(scratch(), "shop.db");
  const askOnce = async (input: string) => {
    const ledger = sqliteLedger(file);
    const { tools, policy, model } = await refundsAgent(ledger);
    const { answer } = await runAgent({ guard: createGuard({ tools, policy, ledger }), model, input });
    await ledger.close();
    return answer;
  };
  expect(await askOnce("Refund 50 EUR on order B2")).toBe("Refunded 50 EUR on order B2 (refund R1).");
  expect(await askOnce("Refund the rest of order B2")).toBe("Refunded 30 EUR on order B2 (refund R2).");
});
