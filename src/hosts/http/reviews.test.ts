import { describe, expect, test } from "vitest";
import { databases } from "../../store/databases.fixture.js";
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
    });
  });

  test("nobody approves their own call, unless that is configured", async () => {
    const location = await create();
    const strict = await testService(location);
    const run = await strict.admin.ask(LARGE);
    const path = `/v1/approvals/${(await strict.pending())[0].id}/approve`;
    expect(await strict.admin.post(path)).toMatchObject({ status: 403, json: { code: "own_call" } });
    expect(strict.paid).toEqual([]);
    const lenient = await testService(location, { allowSelfApproval: true, worker: false });
    expect((await lenient.admin.post(path)).status).toBe(200);
    await strict.admin.until(run.id, "ok");
    expect(strict.paid).toEqual([200]);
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
    await ann.until(run.id, "aborted");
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
