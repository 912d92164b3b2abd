import { describe, expect, test, vi } from "vitest";
import { databases } from "../../../store/databases.fixture.js";
import { eventually, POLICY, shop, testService } from "./service.fixture.js";

/** Two hosts of one service, whose tools could run there and must not. */
async function decisionService(location: string, policy = POLICY, { agent, paid } = shop()) {
  const service = await testService(location, { shops: [], decisions: { policy, tools: agent.tools } });
  const [one, two] = await Promise.all(["one", "two"].map((name) => service.as(name, "host")));
  const chat = (id = "a", host = one) => {
    const send = (verb: string, body?: unknown) =>
      host.post(`/v1/conversations/${encodeURIComponent(id)}/${verb}`, body);
    const post = async (verb: string, body?: unknown) => (await send(verb, body)).json;
    const refund = (amount: number, more = {}) =>
      post("authorize", { tool: "refund", arguments: { order: "A", amount }, ...more });
    async function look(order = "A", result: unknown = { total: 600 }) {
      const decision = await post("authorize", { tool: "look", arguments: { order }, context: { user: "ann" } });
      return decision.status === "allowed" ? post("report", { call_id: decision.call_id, result }) : decision;
    }
    return { send, post, refund, look };
  };
  return { ...service, ranInService: paid, two, chat };
}

describe.each(databases().each)("the decision API on $name", ({ create }) => {
  test("a call is allowed once, reported once, and every outcome has the text for the model", async () => {
    const { post, refund, look } = (await decisionService(await create())).chat();
    expect(await refund(5)).toMatchObject({ code: "missing_fact", message: expect.stringContaining("look") });
    expect(await look()).toMatchObject({ status: "ok", message: '{"total":600}' });
    const allowed = await refund(5, { id: "call_1" });
    expect(allowed).toMatchObject({ status: "allowed", call_id: "call_1", idempotency_key: expect.any(String) });
    expect((await refund(5)).code).toBe("in_doubt");
    const first = await post("report", { call_id: "call_1", result: "paid" });
    expect([first.message, await post("report", { call_id: "call_1", error: "late" })]).toEqual(["paid", first]);
    expect((await refund(5)).code).toBe("duplicate");
    const threw = await post("report", { call_id: (await refund(6)).call_id, error: "HIDDEN" });
    expect([threw.status, JSON.stringify(threw)]).toEqual(["unknown", expect.not.stringContaining("HIDDEN")]);
  });

  test("two hosts that use one id never meet, and one conversation has one user", async () => {
    const { chat, two, admin } = await decisionService(await create());
    const [mine, theirs] = [chat("a:b/c"), chat("a:b/c", two)];
    await mine.look();
    const [allowed, held] = [await mine.refund(5), await mine.refund(200)];
    expect((await theirs.refund(5)).code).toBe("missing_fact");
    expect((await theirs.post("report", { call_id: allowed.call_id, result: "paid" })).status).toBe("unknown");
    expect((await theirs.send("confirm", { approval_id: held.approval_id, approve: false })).status).toBe(404);
    expect((await mine.refund(6, { context: { user: "bob" } })).code).toBe("other_user");
    const { data } = (await admin.get("/v1/conversations?host=api")).json;
    expect(data.map(({ id }) => id)).toEqual(["api:two:a:b/c", "api:one:a:b/c"]);
  });

  test("a deleted conversation starts afresh, and a write that was running is not said to have not run", async () => {
    const { chat, store } = await decisionService(await create());
    const { post, refund, look } = chat("gone");
    await look();
    const { call_id } = await refund(5);
    await store.ledger.delete("api:one:gone");
    expect((await refund(6)).code).toBe("missing_fact");
    const { status, message } = await post("report", { call_id, result: "paid" });
    expect([status, message]).toEqual(["unknown", expect.stringContaining("may or may not have happened")]);
  });

  test("a conversation that two processes take turns at is never judged by a stale copy or context", async () => {
    const location = await create();
    const policy = POLICY.replace("args.amount <= most", "args.amount <= context.most");
    const [one, two] = (await Promise.all([0, 1].map(() => decisionService(location, policy)))).map(({ chat }) =>
      chat(),
    );
    const as = (most: number) => ({ context: { user: "ann", most } });
    expect((await two.refund(5)).code).toBe("missing_fact");
    await one.look();
    const { call_id } = await two.refund(5, as(10));
    expect((await one.post("report", { call_id, result: "paid" })).status).toBe("ok");
    expect([(await two.refund(5, as(10))).code, (await one.refund(6, as(1))).code]).toEqual(["duplicate", "policy"]);
    expect([(await two.refund(6)).code, (await two.refund(6, as(10))).status]).toEqual(["policy", "allowed"]);
  });

  test("a host cannot approve what asks, and of two processes that wait for the approval one gets the call", async () => {
    const location = await create();
    const both = await Promise.all([0, 1].map(() => decisionService(location)));
    const [{ post, refund, look }, other] = both.map(({ chat }) => chat());
    await look();
    const { approval_id } = await refund(200);
    expect((await post("confirm", { approval_id, approve: true })).code).toBe("own_call");
    const waiting = [post("resume", { wait: 1.5 }), other.post("resume", { wait: 1.5 })];
    await both[0].approver.post(`/v1/approvals/${approval_id}/approve`, { args: { order: "A", amount: 150 } });
    const handedOut = [...(await Promise.all(waiting)), await post("resume")].flatMap(({ data }) => data);
    expect(handedOut).toMatchObject([{ status: "allowed", tool: "refund", args: { amount: 150 } }]);
    expect(both.flatMap(({ ranInService }) => ranInService)).toEqual([]);
  });
});

describe("the decision API", () => {
  const create = databases().sqlite.create;

  test("judges arguments by their source text, and keeps a result's long integers", async () => {
    const policy = POLICY.replace("key: args.order", "key: result.id");
    const { post, send } = (await decisionService(await create(), policy)).chat();
    for (const args of ['{"order":"A","order":"B"}', '{"order":"A","n":9007199254740993}', '{"order":"\\ud83d"}']) {
      for (const source of [args, JSON.stringify(args)])
        expect((await post("authorize", `{"tool":"look","arguments":${source}}`)).code, source).toBe("bad_json");
    }
    const { call_id } = await post("authorize", { tool: "look", arguments: '{"order":"A"}' });
    const reported = await post("report", `{"call_id":"${call_id}","result":{"id":9007199254740993}}`);
    expect(reported.message).toBe('{"id":9007199254740993}');
    const refund = (order) => post("authorize", { tool: "refund", arguments: { order, amount: 1 } });
    expect([(await refund("9007199254740992")).code, (await refund("9007199254740993")).status]).toEqual([
      "missing_fact",
      "allowed",
    ]);

    for (const [verb, body, status] of [
      ["authorize", '{"tool":"look","tool":"refund"}', 400],
      ["authorize", '{"tool":"look","arguments":{},"arguments":{}}', 400],
      ["authorize", { tool: "look", args: {} }, 422],
      ["authorize", "[]", 422],
      ["report", { call_id }, 422],
      ["report", { call_id, result: 1, error: "both" }, 422],
      ["resume", { wait: 61 }, 422],
    ]) {
      expect((await send(verb, body)).status, JSON.stringify(body)).toBe(status);
    }
  });

  test("takes a result of any depth or of a million characters without a fault", async () => {
    const { chat, logged } = await decisionService(await create());
    const { post, look } = chat();
    expect(await look("A", "x".repeat(1_000_000))).toMatchObject({ status: "ok", cut_from: 1_000_000 });
    const { call_id } = await post("authorize", { tool: "look", arguments: { order: "B" } });
    const deep = "[".repeat(50_000) + "]".repeat(50_000);
    expect((await post("report", `{"call_id":"${call_id}","result":${deep}}`)).call_id).toBe(call_id);
    expect(logged).toEqual([]);
  });

  test("makes a write unknown that is not reported by its deadline, and a late report settles it", async () => {
    const { chat, pending } = await decisionService(await create(), POLICY.replace("20s", "50ms"));
    const { post, refund, look } = chat();
    await look();
    const { call_id } = await refund(5);
    await eventually(async () => expect((await refund(5)).message).toContain("A person must check it"));
    expect(await pending("unknown-writes")).toMatchObject([{ host: "api", call_id }]);
    expect([(await post("report", { call_id, result: "paid" })).status, await pending("unknown-writes")]).toEqual([
      "ok",
      [],
    ]);
  });

  test("asks the client for a policy's look-ups, and again on approval", async () => {
    const fetching = `fetch: { now: { tool: look, args: { order: args.order } } }
    rules:
      - { id: left, says: The order covers it., require: args.amount <= now.left }`;
    const ownShop = shop();
    ownShop.hooks.look = vi.fn();
    const { chat, approver } = await decisionService(await create(), POLICY.replace("rules:", fetching), ownShop);
    const { post, refund, look } = chat();
    await look();
    const wanted = { tool: "look", args: { order: "A" } };
    const sent = (ending: object) => ({ looked_up: [{ ...wanted, ...ending }] });
    expect(await refund(200)).toMatchObject({ status: "look_up", look_ups: [wanted] });
    expect((await refund(200, sent({ args: { order: "B" }, result: { left: 900 } }))).status).toBe("look_up");
    expect((await refund(200, sent({ error: "down" }))).code).toBe("missing_fact");
    await approver.post(`/v1/approvals/${(await refund(200, sent({ result: { left: 300 } }))).approval_id}/approve`);
    expect((await post("resume")).data).toMatchObject([{ status: "look_up", look_ups: [wanted] }]);
    expect((await post("resume", sent({ result: { left: 10 } }))).data).toMatchObject([{ code: "policy" }]);
    expect(ownShop.hooks.look).not.toHaveBeenCalled();
  });

  test("holds a run to the policy's input and budgets", async () => {
    const limits = "input: { max_length: 5 }\nbudgets: { turns: 2, steps: 2, calls: 2, repeats: 1, tokens: 100 }";
    const { post, look } = (await decisionService(await create(), POLICY + limits)).chat();
    const step = (tokens: number) => post("step", { usage: { input_tokens: tokens, output_tokens: 0 } });
    expect((await post("user", { text: "too long" })).code).toBe("bad_input");
    await post("user", { text: "one" });
    expect((await look()).code).toBe("step_required");
    await post("step");
    expect([(await look()).status, (await look()).code, (await look("B")).code]).toEqual([
      "ok",
      "repeating",
      "not_run",
    ]);
    expect([(await post("step")).code, (await step(10)).status, (await step(10)).code]).toEqual([
      "usage_required",
      "ok",
      "max_steps",
    ]);
    expect((await look("C")).message).toContain("budgets.steps");

    for (const _ of ["first", "retry"]) expect((await post("user", { text: "two", id: "m2" })).status).toBe("ok");
    expect([(await post("step")).status, (await step(100)).code]).toEqual(["ok", "token_budget"]);
    expect((await post("user", { text: "three" })).detail).toContain("budgets.turns");
  });

  test("checks and redacts an answer, and ends a run whose answers keep breaking a rule", async () => {
    const rules = `[{ id: new, says: Say something new., require: '!(answer in assistant_messages)' }]`;
    const policy = `${POLICY}answer: { redact: [cards], rules: ${rules} }\nbudgets: { answer_retries: 1 }`;
    const { post, look } = (await decisionService(await create(), policy)).chat();
    await post("assistant", { text: "Hello." });
    expect(await post("answer", { text: "Hello." })).toMatchObject({ status: "denied", problems: [{ rule: "new" }] });
    expect((await post("answer", { text: "Card 4242 4242 4242 4242" })).answer).toMatch(/^Card \D+$/);
    expect([(await post("answer", { text: "Hello." })).code, (await look()).code]).toEqual([
      "answer_blocked",
      "not_run",
    ]);
  });
});
