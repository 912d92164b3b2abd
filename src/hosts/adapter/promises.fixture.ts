import { memoryLedger } from "checkrein";
import { currentCall } from "checkrein/ai-sdk";
import { expect, test } from "vitest";
import { z } from "zod";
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
    server.play([refund(90)], [lookUp], [refund(100), refund(100)]);
    await chat.say("Refund A1");
    expect(server.told()[0]).toContain("get_order");
    expect(server.told().slice(1)).toEqual(['{"id":"A1","total":300}', '{"receipt":1}', '{"receipt":2}']);
    chat.restart();
    server.play([refund(99)], [refund(2)]);
    await chat.say("More");
    expect(paid).toEqual([100, 100, 99]);
    expect(server.told().at(-1)).toContain("Refunds never exceed the order.");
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
    expect(server.told().at(-1)).toContain("already been decided");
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
    server.play([lookUp], [refund(200), refund(10), refund(200)]);
    expect(await chat.say("Refund")).toBe(2);
    expect(paid).toEqual([10]);
    await chat.decide(true);
    expect(paid).toEqual([10, 200]);
    expect(server.told()).toHaveLength(4);
  });

  test("a call that needs approval only after the calls before it never runs unasked", async () => {
    const { server, paid, chat } = await shop();
    server.play([lookUp, refund(150)], [refund(150)]);
    expect(await chat.say("Refund")).toBe(1);
    expect([paid, chat.conversation.pending().length]).toEqual([[], 1]);
    if (host.name !== "LangChain") expect(server.told().at(-1)).toContain("Make it again");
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
    server.play([{ ...lookUp, id }], [refund(10, id), refund(400, id), refund(30, id)], [refund(10, id)]);
    await chat.say("Refund");
    expect(paid).toEqual([10, 30, 10]);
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
    expect(server.told()[0]).toContain("Even only.");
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
      if (!threw) expect(server.told().slice(1)).toEqual(Array(2).fill(expect.stringContaining("cut off")));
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

  test.each(["budgets: { steps: 3 }", "answer: { max_length: 9 }", "input: { max_length: 9 }"])(
    "a policy with %s is refused by name",
    async (part) => {
      await expect(shop({ policy: `${OPEN}\n${part}` })).rejects.toThrow(
        new RegExp(`(?=.*${part.split(":")[0]})(?=.*${host.name} adapter)`),
      );
    },
  );
}
