import { describe, expect, test } from "vitest";
import {
  connectClient,
  ERAS,
  envelope,
  open,
  rawClient,
  rawServer,
  startGateway,
  textOf,
  until,
} from "./gateway.fixture.js";

const POLICY = `
tools:
  pay:
    rules: [{ id: large, says: A person approves more than 10., require: args.amount <= 10, otherwise: confirm }]`;
const ASK = POLICY.replace("confirm", "ask");
const YES = { action: "accept", content: { approve: true } };

async function setUp(options = {}, policy = POLICY) {
  const server = rawServer([open("pay")]);
  const started = await startGateway(server, policy, options);
  const approvals = async () => (await started.review())?.pending() ?? [];
  const decide = async (status, more = {}) => {
    await until(async () => expect(await approvals()).not.toEqual([]));
    const [{ approvalId }] = await approvals();
    await (await started.review()).decide(approvalId, { approve: status === "approved", by: "grace", ...more });
    return approvalId;
  };
  return { ...started, approvals, decide, paid: () => server.calls().map(({ arguments: { amount } }) => amount) };
}

describe.each(ERAS)("a %s client that can ask", (era) => {
  test("runs a held call only when its user ticks the box", async () => {
    const { gateway, paid } = await setUp();
    const answers = [
      { action: "decline" },
      { action: "accept", content: {} },
      { action: "accept", content: { approve: false } },
      { action: "cancel" },
      YES,
    ];
    const { call } = await connectClient(gateway, era, { elicit: () => answers.shift() });
    const texts = [];
    while (answers.length > 0) texts.push(textOf(await call("pay", { amount: 50 })));
    const expected = [
      "approval_rejected",
      "approval_rejected",
      "approval_rejected",
      "Nobody has decided",
      '{"amount":50}',
    ];
    expect(texts).toEqual(expected.map((text) => expect.stringContaining(text)));
    expect(paid()).toEqual([50]);
  });

  test("shows every argument and the rule, and the trace records who decided", async () => {
    const { gateway, events } = await setUp();
    let shown = "";
    const elicit = ({ message }) => {
      shown = message;
      return YES;
    };
    await (await connectClient(gateway, era, { elicit })).call("pay", {
      note: "x".repeat(9000),
      "to\n": "\u202eeve",
      amount: 50,
    });
    expect(shown).toMatch(/^Approve this call of pay\?\nA person approves more than 10\./);
    expect(shown).toContain('7002 more characters are not shown)\nto\\n: "\\u{202e}eve"\namount: 50');
    expect(events.find(({ type }) => type === "approval_decided")).toMatchObject({ approve: true, by: "mcp:ada" });
  });

  test("is not asked to approve a call that needs someone other than its user", async () => {
    const { gateway, decide, paid } = await setUp({}, ASK);
    const asked = [];
    const { call } = await connectClient(gateway, era, { elicit: (form) => asked.push(form) && YES });
    const held = call("pay", { amount: 50 });
    await decide("approved", { by: "ada" });
    expect([asked, paid()]).toEqual([[], []]);
    await decide("approved", { args: { amount: 20 } });
    expect(textOf(await held)).toBe('[A person changed the arguments to {"amount":20}.]\n{"amount":20}');
    expect(paid()).toEqual([20]);
  });
});

test("a 2026 client cannot approve before it is asked, for other arguments, or twice", async () => {
  const { gateway, paid } = await setUp();
  const send = rawClient(gateway);
  const pay = async (amount, requestState = undefined) => {
    const params = {
      name: "pay",
      arguments: { amount },
      requestState,
      inputResponses: { approval: YES },
      _meta: envelope({ elicitation: {} }),
    };
    const { result, error } = JSON.parse(
      await send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })),
    );
    return result ?? error;
  };
  const { resultType, requestState } = await pay(50);
  expect([resultType, paid()]).toEqual(["input_required", []]);
  expect((await pay(9000, requestState)).code).toBe(-32602);
  await pay(50, requestState);
  expect((await pay(50, requestState)).code).toBe(-32602);
  expect(paid()).toEqual([50]);
});

test("a rejection in the console stands against a later yes at the client", async () => {
  const { gateway, decide, paid } = await setUp();
  const { call } = await connectClient(gateway, "legacy", { elicit: () => decide("rejected").then(() => YES) });
  expect(textOf(await call("pay", { amount: 50 }))).toContain("approval_rejected");
  expect(paid()).toEqual([]);
});

test.each(ERAS)("a %s client that cannot ask waits for the store, and its other calls go on", async (era) => {
  const { gateway, decide, paid } = await setUp();
  const { call } = await connectClient(gateway, era);
  const held = call("pay", { amount: 50 });
  await call("pay", { amount: 1 });
  await decide("approved");
  expect(textOf(await held)).toBe('{"amount":50}');
  const refused = call("pay", { amount: 60 });
  await decide("rejected", { reason: "Ask finance." });
  expect(textOf(await refused)).toContain("Ask finance.");
  expect(paid()).toEqual([1, 50]);
});

test("with client approval off, the client is never asked", async () => {
  const { gateway, paid } = await setUp({ elicit: false, waitMs: 0 });
  const { call } = await connectClient(gateway, "legacy", { elicit: () => YES });
  expect(textOf(await call("pay", { amount: 50 }))).toContain("Nobody has decided");
  expect(paid()).toEqual([]);
});

test("equal calls at once wait for one approval, and one of them runs", async () => {
  const { gateway, approvals, decide, paid, logs } = await setUp();
  const { call } = await connectClient(gateway);
  const results = [];
  const calls = Array.from({ length: 5 }, () =>
    call("pay", { amount: 50 }).then((result) => results.push(textOf(result))),
  );
  await until(() => expect(results).toEqual(Array(4).fill(expect.stringContaining("sent again"))));
  expect(await approvals()).toHaveLength(1);
  const id = await decide("approved");
  await Promise.all(calls);
  expect([results[4], paid()]).toEqual(['{"amount":50}', [50]]);
  expect(logs.join()).toContain(id);
});

test.each([false, true])(
  "with repeatable: %s, retries and a restart keep one approval, which runs the call once when it is next sent",
  async (repeatable) => {
    const policy = `${POLICY}\n    repeatable: ${repeatable}`;
    const first = await setUp({ waitMs: 0 }, policy);
    await (await connectClient(first.gateway)).call("pay", { amount: 50, to: "eve" });
    await (await connectClient(first.gateway, "modern")).call("pay", { to: "eve", amount: 50 });
    await first.close();

    const { gateway, approvals, decide, paid } = await setUp({ ledger: first.ledger, waitMs: 0 }, policy);
    const { call } = await connectClient(gateway);
    await call("pay", { amount: 50, to: "eve" });
    expect(await approvals()).toHaveLength(1);
    await decide("approved");
    await call("pay", { amount: 51, to: "eve" });
    expect(paid()).toEqual([]);
    await call("pay", { amount: 50, to: "eve" });
    await call("pay", { amount: 50, to: "eve" });
    expect([first.paid(), paid()]).toEqual([[], [50]]);
  },
);

test("a held call that has expired is ended by the next call", async () => {
  const brief = await setUp({}, `${POLICY}\napprovals: { expires: 1ms }`);
  const client = await connectClient(brief.gateway);
  await client.call("pay", { amount: 50 });
  await until(async () => {
    await client.call("pay", { amount: 1 });
    expect(brief.outcomes()).toContain("approval_expired");
  });
  expect(brief.paid().filter((amount) => amount > 1)).toEqual([]);
});
