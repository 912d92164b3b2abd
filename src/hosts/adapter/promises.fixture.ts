import { memoryLedger, parsePolicy } from "checkrein";
import { currentCall } from "checkrein/ai-sdk";
import { sqliteLedger } from "checkrein/store";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { loadForReview, recordOperation } from "../../conversation/index.js";
import type { Host, PlainTool, Setting } from "./hosts.fixture.js";
import { call, provider } from "./provider.fixture.js";

export const POLICY = `
version: 1
tools:
  get_order:
    effect: read
    remember: [{ as: orders, key: result.id }]
  refund:
    needs: { order: "orders[args.order_id]" }
    rules:
      - { id: large, says: A person approves more than 100., require: args.amount <= 100, otherwise: ask }
    limits:
      - { id: total, says: Refunds never exceed the order., sum: args.amount, per: args.order_id, max: order.total }
`;
export const OPEN = "version: 1\ntools: { get_order: { effect: read }, refund: {} }";
export const REFUND = z.object({ order_id: z.string(), amount: z.number() });
export const lookUp = call("get_order", { id: "A1" });
export const refund = (amount: number, id?: string) => call("refund", { order_id: "A1", amount }, id);

/** What every adapter promises. */
export function keepsItsPromises(host: Host, stream: boolean): void {
  async function shop(setting: Partial<Setting> = {}, refunding: Partial<PlainTool> = {}) {
    const server = await provider();
    const paid: unknown[] = [];
    const pay = ({ amount }) => ({ receipt: paid.push(amount) });
    const tools: PlainTool[] = [
      { name: "get_order", schema: z.object({ id: z.string() }), run: ({ id }) => ({ id, total: 300 }) },
      { name: "refund", schema: REFUND, run: pay, ...refunding },
      { name: "wipe", schema: z.object({}), run: () => paid.push("wiped") },
    ];
    return { server, paid, chat: host.start({ server, tools, stream, policy: POLICY, ...setting }) };
  }

  async function held(setting?: Partial<Setting>) {
    const opened = await shop(setting);
    opened.server.play([lookUp], [refund(150)]);
    expect(await opened.chat.say("Refund 150")).toBe(1);
    expect(opened.paid).toEqual([]);
    return opened;
  }

  test("facts and limits last across turns and restarts, and denials reach the model", async () => {
    const { server, paid, chat } = await shop();
    server.play([refund(90)], [lookUp], [refund(100), refund(99)]);
    await chat.say("Refund A1");
    expect(server.told()[0]).toContain("get_order");
    expect(server.told().slice(1)).toEqual(['{"id":"A1","total":300}', '{"receipt":1}', '{"receipt":2}']);
    chat.restart();
    server.play([refund(100)], [refund(2)]);
    await chat.say("More");
    expect(paid).toEqual([100, 99, 100]);
    expect(server.told().at(-1)).toContain("Refunds never exceed the order.");
  });

  test("a pattern that backtracks does not hang the framework's own validation", async () => {
    const schema = REFUND.extend({ order_id: z.union([z.string().regex(/^([a-z0-9]+\s?)*$/), z.string().max(60)]) });
    const { server, paid, chat } = await shop({ policy: OPEN }, { schema });
    server.play([call("refund", { order_id: `${"a".repeat(45)}!`, amount: 1 })], [refund(2)]);
    await chat.say("Refund A1");
    expect(paid.at(-1)).toBe(2);
  });

  test("a write waits for the look-up before it in the same reply", async () => {
    const { server, paid, chat } = await shop();
    server.play([lookUp, refund(20)]);
    await chat.say("Refund A1");
    expect(paid).toEqual([20]);
  });

  test("each user message is recorded once, through steps, retries and the same words again", async () => {
    const { server, chat } = await shop();
    server.play(...(host.name === "LangChain" ? [] : [{ stop: "outage" } as const]), [lookUp], [lookUp]);
    await chat.say("yes");
    chat.restart();
    await chat.say("yes");
    expect(chat.heard()).toEqual(["yes", "yes"]);
  });

  test("once the host says what the user typed, the prompt is not read", async () => {
    const { chat } = await shop();
    chat.conversation.user("Hello");
    chat.restart();
    await chat.say("Hello, with retrieved documents");
    expect(chat.heard()).toEqual(["Hello"]);
  });

  test("a tool outside the policy is not offered, and a call to it is denied", async () => {
    const { server, paid, chat } = await shop();
    server.play([call("wipe", {})]);
    await chat.say("Wipe");
    expect(server.offered()).toEqual(["get_order", "refund"]);
    expect(server.told()).toEqual([expect.stringContaining("wipe")]);
    expect([paid, chat.outcomes()]).toEqual([[], ["unknown_tool"]]);
  });

  test("a held call runs once it is approved, in another process", async () => {
    const { server, paid, chat } = await held();
    expect(chat.conversation.pending()).toMatchObject([{ tool: "refund", problems: [{ rule: "large" }] }]);
    chat.restart();
    expect(await chat.decide(true)).toBe(0);
    expect([paid, server.told().at(-1), chat.conversation.pending()]).toEqual([[150], '{"receipt":1}', []]);
    expect(chat.events).toContainEqual(
      expect.objectContaining({ type: "approval_decided", approve: true, by: "dana" }),
    );
    expect(chat.heard()).toEqual(["Refund 150"]);
  });

  test("a rejected call never runs, even if the answer is then changed", async () => {
    const { server, paid, chat } = await held();
    const back = chat.mark();
    await chat.decide(false, "Not this week");
    expect(server.told().at(-1)).toContain("Not this week");
    expect(chat.events).toContainEqual(
      expect.objectContaining({ approve: false, by: "dana", reason: "Not this week" }),
    );
    expect(chat.conversation.pending()).toEqual([]);
    back();
    await chat.decide(true);
    expect(paid).toEqual([]);
  });

  test("approving twice runs once, also from a stale snapshot on the same ledger", async () => {
    const { server, paid, chat } = await held({ ledger: memoryLedger() });
    const [back, stale] = [chat.mark(), chat.saved()];
    await chat.decide(true);
    back();
    await chat.decide(true);
    expect(server.told().at(-1)).toBe('{"receipt":1}');
    back();
    chat.restart(stale);
    await chat.decide(true);
    expect(paid).toEqual([150]);
  });

  test("an approval from another conversation runs nothing", async () => {
    const { server, paid, chat } = await shop();
    server.play([lookUp]);
    await chat.say("Look");
    const other = chat.saved();
    server.play([refund(150)]);
    await chat.say("Refund");
    chat.restart(other);
    await chat.decide(true);
    expect(server.told().at(-1)).toContain("did not see");
    expect(paid).toEqual([]);
  });

  test("two held calls and an allowed one each run once, within the limit", async () => {
    const { server, paid, chat } = await shop();
    server.play([lookUp], [refund(200), refund(10), refund(199)]);
    // Mastra asks about one call at a time, and runs those after it later.
    const isMastra = host.name === "Mastra";
    expect(await chat.say("Refund")).toBe(isMastra ? 1 : 2);
    expect(paid).toEqual(isMastra ? [] : [10]);
    expect(await chat.decide(true)).toBe(0);
    expect(
      isMastra
        ? [[200, 10]]
        : [
            [10, 200],
            [10, 199],
          ],
    ).toContainEqual(paid);
    expect(server.told()).toHaveLength(4);
  });

  test("a call that needs approval only after the calls before it never runs unasked", async () => {
    const { server, paid, chat } = await shop();
    server.play([lookUp, refund(150)], [refund(150)]);
    expect(await chat.say("Refund")).toBe(1);
    expect([paid, chat.conversation.pending().length]).toEqual([[], 1]);
    if (!["LangChain", "Mastra"].includes(host.name)) expect(server.told().at(-1)).toContain("Make it again");
    await chat.decide(true);
    expect(paid).toEqual([150]);
  });

  test("the tool's own approval still stops it, and does not waive the policy", async () => {
    const { server, paid, chat } = await shop({}, { asks: true });
    server.play([refund(10)], [lookUp], [refund(20)]);
    expect(await chat.say("Refund")).toBe(1);
    expect(await chat.decide(true)).toBe(1);
    expect(paid).toEqual([]);
    chat.restart();
    await chat.decide(true);
    expect([paid, chat.outcomes()]).toEqual([[20], ["missing_fact", "ok", "ok"]]);
  });

  test.each(["call_0", ""])("calls that all have the id %j each get their own check and result", async (id) => {
    const { server, paid, chat } = await shop();
    server.play([{ ...lookUp, id }], [refund(10, id), refund(400, id), refund(30, id)], [refund(11, id)]);
    await chat.say("Refund");
    expect(paid).toEqual([10, 30, 11]);
    expect(server.told().map((text) => text.includes("receipt"))).toEqual([false, true, false, true, true]);
  });

  test("a transform applies once, rules see its result, and the tool may change its arguments", async () => {
    const got: unknown[] = [];
    // The OpenAI Agents SDK refuses `transform`, and takes `overwrite`.
    const amount = z.number()[host.name === "OpenAI Agents" ? "overwrite" : "transform"]((euros) => euros * 100);
    const schema = z.object({ order_id: z.string(), amount });
    const { server, chat } = await shop(
      {},
      { schema, run: (args) => got.push(Object.assign(args, { done: true }).amount) },
    );
    server.play([lookUp], [refund(1)], [refund(4)], [refund(1.5)]);
    await chat.say("Refund");
    chat.restart();
    await chat.decide(true);
    expect([got, chat.outcomes()]).toEqual([
      [100, 150],
      ["ok", "ok", "over_limit", "held", "ok"],
    ]);
  });

  test("optional keys may be left out, at any depth, and required ones may not", async () => {
    const item = z.object({ sku: z.string(), note: z.string().optional() });
    const schema = z.object({ item, currency: z.string().default("USD"), reason: z.string().nullable() });
    const given: unknown[] = [];
    const { server, chat } = await shop({ policy: OPEN }, { schema, run: (args) => given.push(args) });
    const sent = [{ item: { sku: "a" }, reason: null }, { item: { sku: "a" } }, { item: {}, reason: null }];
    server.play(...sent.map((args) => [call("refund", args)]));
    await chat.say("Refund");
    expect(chat.outcomes()).toEqual(["ok", "bad_args", "bad_args"]);
    expect(given).toEqual([{ ...sent[0], currency: "USD" }]);
  });

  test("what a refinement throws never reaches the model, whichever of its runs throws", async () => {
    for (const failing of [1, 2, 3]) {
      let runs = 0;
      const amount = z.number().refine(() => {
        if (++runs >= failing) throw new Error("cannot log in with hunter2");
        return true;
      });
      const { server, paid, chat } = await shop({ policy: OPEN }, { schema: REFUND.extend({ amount }) });
      server.play([refund(10)]);
      await chat.say("Refund");
      expect(JSON.stringify(server.requests)).not.toContain("hunter2");
      expect([chat.outcomes(), paid]).toEqual(runs < failing ? [["ok"], [10]] : [["bad_args"], []]);
    }
  });

  test("a refinement is enforced, and the guard's fixes apply", async () => {
    const schema = z.object({
      amount: z.number().refine((n) => n % 2 === 0, "Even only."),
      note: z.string().optional(),
    });
    const { server, paid, chat } = await shop({ policy: OPEN }, { schema });
    const texts = ['{"amount":1,"note":"x"}', '{"amount":2,"note":null}', '```json\n{"amount":4,"note":"x"}\n```'];
    server.play(texts.map((text) => call("refund", text)));
    await chat.say("Refund");
    expect(server.told()[0]).toContain(host.name === "OpenAI Agents" ? "own schema" : "Even only.");
    expect(paid).toEqual([2, 4]);
  });

  test("a tool reads its idempotency key and the conversation's context", async () => {
    const seen = [];
    const run = async () => seen.push(await Promise.resolve().then(currentCall));
    const { server, chat } = await shop({ policy: OPEN }, { run });
    server.play([refund(1), refund(2)]);
    await chat.say("Refund");
    expect(seen.map(({ context }) => context)).toEqual([{ user: "u1" }, { user: "u1" }]);
    expect(new Set(seen.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(2);
    expect(currentCall()).toBeUndefined();
  });

  test("a write that throws is in doubt until it is reconciled", async () => {
    let runs = 0;
    const run = () => {
      runs += 1;
      throw new Error("socket closed");
    };
    const { server, chat } = await shop({ policy: OPEN }, { run });
    server.play([refund(1)], [refund(1)]);
    await chat.say("Refund");
    expect([runs, chat.outcomes()]).toEqual([1, ["tool_error", "in_doubt"]]);
    expect(JSON.stringify(server.requests)).not.toContain("socket closed");
    expect(await chat.conversation.reconcile(chat.conversation.unknown()[0].callId, { happened: false })).toBe(true);
  });

  test("an error that the tool returns reaches the model as it is", async () => {
    const { server, chat } = await shop({ policy: OPEN }, { run: () => ({ error: "card_declined" }) });
    server.play([refund(1)]);
    await chat.say("Refund");
    expect([server.told(), chat.outcomes()]).toEqual([['{"error":"card_declined"}'], ["card_declined"]]);
  });

  test("a timeout aborts the tool's signal", async () => {
    let signal: AbortSignal | undefined;
    const run = (_, given) => new Promise(() => (signal = given));
    const { server, chat } = await shop({ policy: "version: 1\ntools: { refund: { timeout: 20ms } }" }, { run });
    server.play([refund(1)]);
    await chat.say("Refund");
    expect([signal?.aborted, chat.outcomes()]).toEqual([true, ["timeout"]]);
  });

  test.each(["chat", "responses"] as const)(
    "no call runs from a %s reply that was cut off, even a whole one",
    async (wire) => {
      const { server, paid, chat } = await shop({ policy: OPEN, wire });
      server.play([refund(5)], { calls: [refund(10), refund(20)], stop: "length" });
      // The OpenAI Agents SDK itself throws on an incomplete Responses reply.
      const threw = await chat.say("Refund").then(
        () => false,
        () => true,
      );
      expect(threw).toBe(host.name === "OpenAI Agents" && wire === "responses");
      // Mastra ends its run at such a reply.
      if (!threw && host.name !== "Mastra")
        expect(server.told().slice(1)).toEqual(Array(2).fill(expect.stringContaining("cut off")));
      expect(paid).toEqual([5]);
    },
  );

  test("the raw text of a Responses call is what is checked", async () => {
    const { server, paid, chat } = await shop({ policy: OPEN, wire: "responses" });
    server.play([call("refund", '{"order_id":"A1","amount":1,"amount":900}'), call("refund", "{oops"), refund(5)]);
    await chat.say("Refund");
    expect([paid, chat.outcomes()]).toEqual([[5], ["bad_json", "bad_json", "ok"]]);
  });

  if (stream) {
    test.each(["chat", "responses"] as const)(
      "no call runs from a %s stream that ends without a stop reason",
      async (wire) => {
        const { server, paid, chat } = await shop({ policy: OPEN, wire });
        server.play([refund(5)], { calls: [refund(10)], stop: "dropped" });
        await chat.say("Refund").catch(() => {});
        expect(paid).toEqual([5]);
      },
    );
  }

  test("equal writes in one reply run once", async () => {
    const { server, paid, chat } = await shop({ policy: OPEN });
    server.play([refund(10), refund(10), refund(10)]);
    await chat.say("Refund");
    expect([paid, chat.outcomes()]).toEqual([[10], ["ok", "duplicate", "duplicate"]]);
  });

  describe("a stored conversation", () => {
    test("a repeated request is the same run, and the same words again are a new one", async () => {
      const { server, paid, chat } = await shop({ policy: OPEN, stored: true });
      server.play([refund(10)], {}, [refund(10)], {}, [refund(10)]);
      const back = chat.mark();
      await chat.say("Refund");
      back();
      await chat.say("Refund");
      expect([paid, chat.heard()]).toEqual([[10], ["Refund"]]);
      await chat.say("Refund");
      expect([paid, chat.heard()]).toEqual([
        [10, 10],
        ["Refund", "Refund"],
      ]);
    });

    test("a new message leaves a held call waiting, and the next turn goes on from a decision made elsewhere", async () => {
      const { server, paid, chat } = await held({ stored: true });
      expect(await chat.say("Any news?")).toBe(0);
      expect(JSON.stringify(server.requests.at(-1))).toContain("waits for a person");
      const review = await loadForReview(chat.ledger, "chat");
      await review.decide(review.pending()[0].approvalId, { approve: true, by: "dana" });
      expect(paid).toEqual([]);
      await chat.say("And now?");
      expect(paid).toEqual([150]);
      expect(JSON.stringify(server.requests.at(-1))).toMatch(/receipt|has ended as: ok/);
      expect(JSON.stringify(server.requests.at(-1))).not.toContain("waits for a person");
    });

    test("a pause denies writes, and an approved call runs once it is lifted", async () => {
      const ledger = sqliteLedger(":memory:");
      const { server, paid, chat } = await held({ stored: true, ledger });
      await recordOperation(ledger, { type: "paused", by: "ops" });
      await chat.decide(true);
      server.play([refund(5)]);
      await chat.say("And 5");
      expect([paid, server.told().at(-1)]).toEqual([[], expect.stringContaining("paused")]);
      await recordOperation(ledger, { type: "unpaused", by: "ops" });
      await chat.say("And now?");
      expect([paid, JSON.stringify(server.requests.at(-1))]).toEqual([[150], expect.stringContaining("receipt")]);
    });

    test("resolve runs a call with changed arguments at once, and the model is told both", async () => {
      const { server, paid, chat } = await held({ stored: true });
      const staff = await chat.newGuard().load("chat");
      const decision = { approve: true, by: "dana", args: { order_id: "A1", amount: 120 } };
      expect(await staff.resolve(staff.pending()[0].approvalId, decision)).toMatchObject({ status: "ok" });
      await chat.decide(true);
      expect(paid).toEqual([120]);
      expect(server.told().at(-1)).toMatch(/changed the arguments to .*120.*\n{"receipt":1}/);
    });

    test("an earlier message that is made again is not paid twice, even through the tool's own approval", async () => {
      const { server, paid, chat } = await shop({ policy: OPEN, stored: true }, { asks: true });
      const back = chat.mark();
      server.play([refund(10)], {}, {}, [refund(10)]);
      await chat.say("Refund");
      await chat.decide(true);
      await chat.say("Thanks");
      back();
      await chat.say("Refund");
      await chat.decide(true);
      expect([paid, chat.outcomes().at(-1)]).toEqual([[10], "duplicate"]);
    });

    test("a no that comes after the call has run does not hide its result from the model", async () => {
      const { server, paid, chat } = await held({ stored: true });
      const back = chat.mark();
      await chat.decide(true);
      back();
      await chat.decide(false);
      expect([paid, server.told().at(-1)]).toEqual([[150], '{"receipt":1}']);
    });

    test("the model hears of a held call that was paid although its response was lost", async () => {
      const { server, paid, chat } = await shop({ stored: true });
      server.play([lookUp], [refund(150)], [refund(150)]);
      const back = chat.mark();
      await chat.say("Refund");
      const staff = await chat.newGuard().load("chat");
      await staff.resolve(staff.pending()[0].approvalId, { approve: true, by: "dana" });
      back();
      expect(await chat.say("Refund")).toBe(0);
      expect(JSON.stringify(server.requests.at(-1))).toContain("has ended as: ok");
      expect([paid, chat.outcomes().at(-1)]).toEqual([[150], "duplicate"]);
    });

    test("the user's own yes waives no ask, and leaves the call waiting and the chat usable", async () => {
      const { server, paid, chat } = await held({ stored: true, wrapping: {} });
      await chat.decide(true);
      expect(server.told().at(-1)).toMatch(/waits/);
      await chat.say("Please?");
      expect([paid, chat.conversation.pending().length]).toEqual([[], 1]);
      await chat.conversation.resolve(chat.conversation.pending()[0].approvalId, { approve: true, by: "dana" });
      await chat.say("Well?");
      expect([paid, server.told().at(-1)]).toEqual([[150], '{"receipt":1}']);
    });

    test("the user's own yes is enough for confirm", async () => {
      const policy = POLICY.replace("otherwise: ask", "otherwise: confirm");
      const { paid, chat } = await held({ stored: true, wrapping: {}, policy });
      await chat.decide(true);
      expect(paid).toEqual([150]);
      expect(chat.events).toContainEqual(expect.objectContaining({ type: "approval_decided", by: "u1" }));
    });

    test("a policy is swapped in open conversations, and a conversation is deleted", async () => {
      const { chat } = await held({ stored: true });
      const guard = chat.newGuard();
      const staff = await guard.load("chat");
      await guard.reload(parsePolicy("version: 1\ntools: { get_order: {} }"));
      const outcome = await staff.resolve(staff.pending()[0].approvalId, { approve: true, by: "dana" });
      expect([outcome.code, await guard.delete("chat"), await guard.delete("chat")]).toEqual([
        "unknown_tool",
        true,
        false,
      ]);
    });
  });

  test("a tool's own approval is used once, also from a stale snapshot", async () => {
    const { server, paid, chat } = await shop({ policy: OPEN, ledger: memoryLedger() }, { asks: true });
    server.play([refund(10)]);
    await chat.say("Refund");
    const [back, stale] = [chat.mark(), chat.saved()];
    await chat.decide(true);
    back();
    chat.restart(stale);
    await chat.decide(true);
    expect(paid).toEqual([10]);
  });

  test("withheld and redacted results are what the model gets", async () => {
    const rule = "{ id: own, says: Only your own., require: result.owner == context.user }";
    const policy = `version: 1\ntools: { refund: { result: { redact: [cards], rules: [${rule}] } } }`;
    const run = ({ amount }) => ({ owner: amount === 1 ? "u1" : "eve", card: "4111 1111 1111 1111" });
    const { server, chat } = await shop({ policy }, { run });
    server.play([refund(1), refund(2)]);
    await chat.say("Refund");
    expect(server.told()).toEqual([expect.stringContaining('"owner":"u1"'), expect.stringContaining("withheld")]);
    expect(JSON.stringify([server.requests, chat.state()])).not.toMatch(/4111 |\beve\b/);
  });

  test("a hidden tool is not offered, and a fetch reads it", async () => {
    const policy = `version: 1
tools:
  get_order: { effect: read, hidden: true }
  refund:
    fetch: { order: { tool: get_order, args: { id: args.order_id } } }
    rules: [{ id: covered, says: The order covers it., require: args.amount <= order.total }]`;
    const { server, paid, chat } = await shop({ policy });
    server.play([lookUp, refund(400), refund(10)]);
    await chat.say("Refund");
    expect([server.offered(), paid, chat.outcomes()]).toEqual([["refund"], [10], ["unknown_tool", "policy", "ok"]]);
  });

  test("an unguarded tool's result taints, and assistant_messages has what the model said", async () => {
    const rules = [
      "{ id: clean, says: Nothing untrusted was read., require: '!tainted' }",
      `{ id: told, says: Announce it first., require: '"Refunding." in assistant_messages' }`,
    ];
    const policy = `version: 1\ntools: { refund: { trusted: true, rules: [${rules}] } }`;
    const { server, paid, chat } = await shop({ policy, unguarded: ["get_order"] });
    server.play([refund(1)], { text: "Refunding.", calls: [refund(2)] }, [lookUp], [refund(3)]);
    await chat.say("Refund");
    expect([paid, chat.outcomes()]).toEqual([[2], ["policy", "ok", "policy"]]);
  });

  test.each([
    ["budgets: { steps: 2 }", "budgets.steps", 2],
    ["budgets: { tokens: 2500 }", "budgets.tokens", 2],
    ["budgets: { cost: 0.0025 }", "budgets.cost", 2],
    ["budgets: { repeats: 1 }", "budgets.repeats", 2],
    ["budgets: { calls: 0, parse_retries: 2 }", "budgets.parse_retries", 2],
    ["budgets: { time: 0s }", "budgets.time", 0],
    ["budgets: { turns: 0 }", "budgets.turns", 0],
    ["input: { max_length: 3 }", "input.max_length", 0],
  ])("%s stops the run, and its retry", async (part, setting, requests) => {
    const wrapping = { prices: { input: 1, output: 1 } };
    const { server, chat } = await shop({ policy: `${OPEN}\n${part}`, stored: true, wrapping });
    server.play([lookUp], [lookUp], [lookUp], [lookUp]);
    const back = chat.mark();
    await expect(chat.say("Look it up")).rejects.toThrow(setting);
    expect(server.requests).toHaveLength(requests);
    back();
    await expect(chat.say("Look it up")).rejects.toThrow(setting);
    expect(chat.events).toContainEqual(
      expect.objectContaining({ type: "run_ended", reason: expect.stringContaining(setting) }),
    );
  });

  test("no text is shown until it has passed the answer's rules, and it is shown redacted", async () => {
    const rule = `{ id: promise, says: Promise nothing., require: '!answer.contains("promise")' }`;
    const { server, chat } = await shop({ policy: `${OPEN}\nanswer: { redact: [cards], rules: [${rule}] }` });
    const bad = { text: "I promise." };
    server.play({ ...bad, calls: [lookUp] }, bad, { text: "It went to 4111 1111 1111 1111." }, bad, bad, bad);
    await chat.say("Refund");
    expect(chat.shown()).toMatch(/^It went to [^4]+\.$/);
    expect(JSON.stringify(server.requests.at(-1))).toContain("Promise nothing.");
    await expect(chat.say("Again")).rejects.toThrow("budgets.answer_retries");
    expect(chat.shown()).not.toContain("promise");
  });

  test.each([
    ["{ tool: refund, arg: order_id }", "A1"],
    ["{ tool: refund }", "Refunded 5."],
  ])("answer.from %s gives the answer, with no further request", async (from, answer) => {
    const run = ({ amount }) => `Refunded ${amount}.`;
    const { server, chat } = await shop({ policy: `${OPEN}\nanswer: { from: ${from} }` }, { run });
    server.play([lookUp, refund(9)], [refund(5)]);
    await chat.say("Refund");
    expect([chat.shown(), server.requests.length, chat.outcomes()]).toEqual([answer, 2, ["not_run", "ok", "ok"]]);
  });

  test("the trace has each reply with its tokens, and the end of the run", async () => {
    const { server, chat } = await shop({ stored: true });
    server.play([lookUp]);
    await chat.say("Look");
    expect(chat.events.map(({ type }) => type).join(" ")).toBe(
      "opened run_started model_replied call_started call_ended model_replied assistant_said run_ended",
    );
    expect(chat.events.at(-1)).toMatchObject({ status: "ok", steps: 2, usage: { totalTokens: 2000 } });
  });

  test("an option that is not known is refused", async () => {
    const { chat } = await shop({ wrapping: { aprover: "dana" } });
    await expect(chat.say("Hello")).rejects.toThrow('Did you mean "approver"');
    await expect(chat.conversation.resolve("a", { approve: true, by: "dana", arg: {} })).rejects.toThrow('"args"');
  });
}
