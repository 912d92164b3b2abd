import { parsePolicy } from "checkrein";
import { describe, expect, test } from "vitest";
import { databases } from "../../../store/databases.fixture.js";
import { eventually, gate, look, POLICY, refund, script, shop, testService } from "./service.fixture.js";

const LARGE = script(look(), refund(200));

describe.each(databases().each)("reviews on $name", ({ create }) => {
  test("a held run survives a restart, and simultaneous approvals in two processes run it once", async () => {
    const location = await create();
    const shops = [shop()];
    const first = await testService(location, { shops, worker: { concurrency: 1 } });
    const run = await first.ann.ask(LARGE);
    expect([run.status, (await first.bob.ask("the one worker is free")).status]).toEqual(["held", "ok"]);
    await first.stop();

    const [one, two] = await Promise.all([testService(location, { shops }), testService(location, { shops })]);
    const [approval] = await one.pending();
    expect(approval).toMatchObject({
      run_id: run.id,
      user: "ann",
      args: { order: "A", amount: 200 },
      problems: [{ rule: "large" }],
    });
    expect(approval.seen).toContainEqual({ expression: "args.amount", value: "200" });
    expect(one.paid).toEqual([]);
    const deciders = [one.approver, two.admin, one.admin, two.approver];
    const replies = await Promise.all(deciders.map((who) => who.post(`/v1/approvals/${approval.id}/approve`)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409, 409]);
    const by = replies.find(({ status }) => status === 200).json.decided_by;
    expect(replies.find(({ status }) => status === 409).json.detail).toBe(`This call was already approved by ${by}.`);
    await one.ann.until(run.id, "ok");
    expect(one.paid).toEqual([200]);
    expect((await one.admin.get(`/v1/approvals/${approval.id}`)).json).toMatchObject({
      decided_by: by,
      outcome: { status: "ok" },
    });
  });

  test("a rejection reaches the model, and the runs behind it then go on", async () => {
    const { ann, approver, pending, paid } = await testService(await create());
    const run = await ann.ask(LARGE);
    const behind = (await ann.submit("and then?", { thread_id: run.thread_id })).json;
    await ann.ask("another thread");
    expect((await ann.get(`/v1/runs/${behind.id}`)).json.status).toBe("queued");
    await approver.post(`/v1/approvals/${(await pending())[0].id}/reject`, { reason: "Too\0much" });
    expect((await ann.until(run.id)).answer).toMatch(/Too.*much/);
    await ann.until(behind.id, "ok");
    expect([paid, await pending()]).toEqual([[], []]);
  });

  test("each held call of a turn has its own approval, and is checked again when approved", async () => {
    const { ann, approver, pending, paid } = await testService(await create());
    const run = await ann.ask(script(look(), [refund(400), refund(300)]));
    const [second, first] = await pending();
    await approver.post(`/v1/approvals/${first.id}/approve`);
    expect([(await ann.until(run.id)).status, paid]).toEqual(["held", [400]]);
    await approver.post(`/v1/approvals/${second.id}/approve`);
    expect([(await ann.until(run.id)).status, paid]).toEqual(["ok", [400]]);
    expect((await approver.get(`/v1/approvals/${second.id}`)).json.outcome).toEqual({
      status: "denied",
      code: "over_limit",
      problems: [{ rule: "total", message: expect.stringContaining("at most 600") }],
    });
  });

  test("nobody approves their own call where a rule asks, and anyone may reject theirs", async () => {
    const { ann, bob, admin, pending, paid } = await testService(await create());
    for (const user of [admin, ann]) {
      const run = await user.ask(LARGE);
      const path = `/v1/approvals/${(await pending())[0].id}`;
      expect(await user.post(`${path}/approve`)).toMatchObject({ status: 403, json: { code: "own_call" } });
      expect([(await bob.get(path)).status, (await bob.post(`${path}/reject`)).status]).toEqual([404, 404]);
      expect((await user.post(`${path}/reject`)).json.status).toBe("rejected");
      await user.until(run.id, "ok");
    }
    expect(paid).toEqual([]);
  });

  test("a user confirms their own call, with or without a key, and is not shown what only the policy read", async () => {
    const shops = [shop(POLICY.replace("otherwise: ask", "otherwise: confirm"))];
    const { ann, anyone, paid } = await testService(await create(), { shops, public: ["shop"] });
    for (const user of [ann, anyone]) {
      const run = await user.ask(LARGE);
      const { approvalId, otherwise } = (await user.events(run.id)).find(({ pending }) => pending).pending;
      const path = `/v1/approvals/${approvalId}`;
      expect((await user.get(path)).json).toMatchObject({ args: { amount: 200 }, seen: [], facts: [], limits: [] });
      expect([otherwise, (await user.post(`${path}/approve`)).status]).toEqual(["confirm", 200]);
      await user.until(run.id, "ok");
    }
    expect(paid).toEqual([200, 200]);
  });

  test("an approver is shown the facts, the limits, the origins and what was said before", async () => {
    const { ann, approver, pending } = await testService(await create());
    const { thread_id } = await ann.ask(script(look(), refund(40), "Refunded 40."));
    await ann.ask(script(refund(200)), { thread_id });
    expect((await approver.get(`/v1/approvals/${(await pending())[0].id}`)).json).toMatchObject({
      ...{ host: "http", conversation_id: thread_id, policy_hash: parsePolicy(POLICY).hash, otherwise: "ask" },
      facts: [{ value: '{"total":600}' }],
      limits: [{ id: "total", used: 40, amount: 200, max: 600 }],
      origins: [{ path: "order" }, { path: "amount" }],
      turns: [{ role: "user" }, { role: "assistant", text: "Refunded 40." }, { text: script(refund(200)) }],
    });
  });

  test("changed arguments run in place of the model's and pass every stage, and a slip in them costs nothing", async () => {
    const { ann, approver, pending, paid } = await testService(await create());
    const approve = async (args) => approver.post(`/v1/approvals/${(await pending())[0].id}/approve`, { args });
    const run = await ann.ask(LARGE);
    expect(await approve({ amount: 150 })).toMatchObject({ status: 422, json: { code: "bad_args" } });
    expect((await approve({ order: "A", amount: 150 })).json.changed_args).toEqual({ order: "A", amount: 150 });
    await ann.until(run.id, "ok");
    const second = await ann.ask(LARGE);
    await approve({ order: "A", amount: 501 });
    expect([(await ann.until(second.id, "ok")).answer, paid]).toEqual([expect.stringContaining("at most 500"), [150]]);
  });

  test("a pause denies writes and says who made it, and a call approved meanwhile runs once it ends", async () => {
    const { ann, approver, pending, paid } = await testService(await create());
    const held = await ann.ask(LARGE);
    expect((await approver.post("/v1/pause")).json.data).toMatchObject([{ tool: null, by: "pat" }]);
    expect((await ann.ask(script(look(), refund(5)))).answer).toContain("paused");
    await approver.post(`/v1/approvals/${(await pending())[0].id}/approve`);
    expect([(await ann.until(held.id)).status, paid]).toEqual(["held", []]);
    expect((await approver.post("/v1/unpause", { tool: "refund" })).json.code).toBe("all_paused");
    expect((await approver.post("/v1/unpause")).json.data).toEqual([]);
    await ann.until(held.id, "ok");
    expect(paid).toEqual([200]);
  });

  test("deleting a thread erases its text, and keeps what was paid and who decided it", async () => {
    const { ann, approver, pending } = await testService(await create());
    const { id, thread_id } = await ann.ask(script(look(), refund(200), "PRIVATE words"));
    const path = `/v1/approvals/${(await pending())[0].id}`;
    await approver.post(`${path}/approve`);
    await ann.until(id, "ok");
    expect((await ann.send("DELETE", `/v1/threads/${thread_id}`)).status).toBe(204);
    const left = await Promise.all([path, `/v1/conversations/${thread_id}/events`].map((one) => approver.get(one)));
    expect(left[0].json).toMatchObject({ decided_by: "pat", args: { amount: 200 }, outcome: { status: "ok" } });
    expect(left[1].json.data).toContainEqual(expect.objectContaining({ type: "approval_decided", by: "pat" }));
    expect(left[1].json.data).toContainEqual(expect.objectContaining({ type: "call_ended", tool: "refund" }));
    expect(left.map(({ text }) => text).join()).not.toContain("PRIVATE");
    expect((await ann.get(`/v1/runs/${id}`)).status).toBe(404);
  });

  test("an approval that nobody decides expires, and its run ends", async () => {
    const { ann, approver, paid } = await testService(await create(), {
      shops: [shop(`${POLICY}approvals: { expires: 300ms }`)],
    });
    const { id } = (await ann.submit(LARGE)).json;
    expect((await ann.until(id, "ok")).answer).toContain("in time");
    const [approval] = (await approver.get("/v1/approvals?status=expired")).json.data;
    expect((await approver.post(`/v1/approvals/${approval.id}/approve`)).json.detail).toBe(
      "This approval has expired.",
    );
    expect(paid).toEqual([]);
  });

  test.each([
    ["waits", false],
    ["is approved but has not run", true],
  ])("cancelling a run whose call %s runs nothing", async (_, approve) => {
    const location = await create();
    const shops = [shop()];
    const first = await testService(location, { shops });
    const run = await first.ann.ask(LARGE);
    await first.stop();
    const { ann, approver, pending, paid } = await testService(location, { shops, worker: false });
    const path = `/v1/approvals/${(await pending())[0].id}`;
    if (approve) await approver.post(`${path}/approve`);
    await ann.post(`/v1/runs/${run.id}/cancel`);
    expect((await approver.post(`${path}/approve`)).status).toBe(409);
    await testService(location, { shops });
    expect((await ann.until(run.id, "aborted")).reason).toBe(
      "The run was stopped by ann. Its call to refund did not run.",
    );
    const decisions = (await ann.events(run.id)).filter(({ type }) => type === "approval_decided");
    expect(decisions.at(-1)).toMatchObject({ by: "ann", withdrawn: true });
    expect((await ann.ask("go on", { thread_id: run.thread_id })).status).toBe("ok");
    expect([paid, (await approver.get(path)).json.status]).toEqual([[], "cancelled"]);
  });

  test("an approved write whose process dies before its result is stored is unknown, and never runs again", async () => {
    const location = await create();
    const shops = [shop()];
    const dying = await testService(location, { shops });
    const tool = gate();
    dying.hooks.refund = tool.wait;
    const run = await dying.ann.ask(LARGE);
    await dying.approver.post(`/v1/approvals/${(await dying.pending())[0].id}/approve`);
    await tool.reached();
    expect(await dying.stop()).toBe(1);

    const { ann, approver, pending, paid, used } = await testService(location, { shops });
    await ann.until(run.id, "ok");
    const [write] = await pending("unknown-writes");
    const { idempotencyKey } = tool.wait.mock.calls[0][0];
    expect(write).toMatchObject({ code: "interrupted", args: { amount: 200 }, idempotency_key: idempotencyKey });
    await ann.ask(script(refund(200)), { thread_id: run.thread_id });
    expect([paid, await used(), await pending()]).toEqual([[200], 200, []]);
    expect((await approver.post(`/v1/unknown-writes/${write.id}/reconcile`, { happened: true })).json.status).toBe(
      "happened",
    );
    await eventually(async () => expect((await ann.events(run.id)).at(-1).type).toBe("reconciled"));
    expect(await used()).toBe(200);
  });

  test("reconciling an old run's write leaves its policy, and takes nothing from the run after it", async () => {
    const location = await create();
    const before = await testService(location);
    before.hooks.refund = () => Promise.reject(new Error("socket hang up"));
    const old = await before.ann.ask(script(look(), refund(50)));
    await before.stop(30_000);

    const shops = [shop(`${POLICY}# revised`)];
    const { ann, approver, pending, hooks } = await testService(location, { shops, worker: false });
    const reconcile = ({ id }) => approver.post(`/v1/unknown-writes/${id}/reconcile`, { happened: true });
    const ask = async (query) => (await ann.submit(query, { thread_id: old.thread_id })).json;
    await reconcile((await pending("unknown-writes"))[0]);
    const second = await ask(script(refund(6)));
    const third = await ask(script(refund(7)));
    const tool = gate();
    hooks.refund = tool.wait.mockRejectedValueOnce(new Error("socket hang up"));
    const dying = await testService(location, { shops });
    await tool.reached(2);
    const { name, hash } = (await approver.get("/v1/agents/shop/policy")).json;
    expect(hash).not.toBe(old.policy.hash);
    expect([(await ann.until(old.id)).policy, (await ann.until(second.id)).policy]).toEqual([
      old.policy,
      { name, hash },
    ]);

    await dying.stop();
    await reconcile((await pending("unknown-writes"))[0]);
    await testService(location, { shops });
    await ann.until(third.id, "ok");
    expect(await pending("unknown-writes")).toMatchObject([{ run_id: third.id, args: { amount: 7 } }]);
  });

  test("a write that did not happen gives its sum back, once, and not on its own user's word", async () => {
    const { admin, approver, hooks, pending, used } = await testService(await create());
    await admin.ask(script(look(), refund(7)));
    hooks.refund = () => Promise.reject(new Error("socket hang up"));
    const run = await admin.ask(script(look(), refund(50)));
    const path = `/v1/unknown-writes/${(await pending("unknown-writes"))[0].id}/reconcile`;
    expect((await admin.send("DELETE", `/v1/threads/${run.thread_id}`)).status).toBe(409);
    expect([(await admin.post(path, { happened: false })).status, (await approver.post(path)).status]).toEqual([
      403, 422,
    ]);
    const replies = await Promise.all([0, 1].map(() => approver.post(path, { happened: false })));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
    await eventually(async () => expect(await used()).toBe(7));
    expect((await admin.send("DELETE", `/v1/threads/${run.thread_id}`)).status).toBe(204);
  });
});
