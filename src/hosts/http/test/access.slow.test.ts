import { describe, expect, test } from "vitest";
import { databases, testStore } from "../../../store/databases.fixture.js";
import { ROUTES } from "../contract/routes.js";
import { call, client, look, POLICY, refund, script, shop, testService } from "./service.fixture.js";

const SECRET = "sk-ant-api03-abcdefghijklmnopqrstuvwxyz012345";

/** All that someone can read of a run, by any route. */
async function everything(who, { id, thread_id }) {
  const paths = [`runs/${id}`, `runs/${id}/events`, `runs/${id}/trace`, "runs", "threads", `threads/${thread_id}`];
  const texts = await Promise.all(paths.map(async (path) => (await who.get(`/v1/${path}`)).text));
  return texts.join() + (await (await who.raw("GET", `/v1/runs/${id}/events`)).text());
}

describe.each(databases().each)("access on $name", ({ create }) => {
  test("every /v1 route needs a key that is in force, and staff routes a role", async () => {
    const { anyone, ann, bob, url, store, as } = await testService(await create());
    const host = await as("app", "host");
    await store.keys.revoke(bob.key);
    for (const { method, path, access } of Object.values(ROUTES)) {
      if (path.startsWith("/v1")) expect(access).not.toBe("open");
      if (access === "open") continue;
      const status = async (who) => (await who.send(method, path.replace(/:\w+/, "x"))).status;
      expect([await status(anyone), await status(bob), await status(client(url, "crk_wrong"))], path).toEqual([
        401, 401, 401,
      ]);
      expect((await status(ann)) === 403, path).toBe(access === "staff" || access === "host");
      expect((await status(host)) === 403, path).toBe(access !== "host" && access !== "any_key");
    }
    expect((await ann.get("/v1/me")).json).toEqual({ user: "ann", role: "user" });
    expect(JSON.stringify(await store.db.all("SELECT * FROM checkrein.keys"))).not.toContain(ann.key.slice(12));
  });

  test("another user's run and thread do not exist, and an approver may only read them", async () => {
    const { ann, bob, approver, admin } = await testService(await create());
    const { id, thread_id } = await ann.ask(script(look(), refund(200)));
    const reads = [`runs/${id}`, `runs/${id}/events`, `runs/${id}/trace`, `threads/${thread_id}`].map((path) => [
      "GET",
      path,
    ]);
    const tries = [...reads, ["POST", `runs/${id}/cancel`], ["DELETE", `threads/${thread_id}`]];
    const statuses = (who) =>
      Promise.all(tries.map(async ([method, path]) => (await who.send(method, `/v1/${path}`)).status));
    expect(await statuses(bob)).toEqual([404, 404, 404, 404, 404, 404]);
    expect(await statuses(approver)).toEqual([200, 200, 200, 200, 403, 403]);
    for (const list of [
      "runs",
      "runs?user=ann",
      `runs?thread_id=${thread_id}`,
      "runs?rule=large",
      "threads?user=ann",
    ]) {
      expect((await bob.get(`/v1/${list}`)).json.data).toEqual([]);
    }
    expect((await admin.post(`/v1/runs/${id}/cancel`)).status).toBe(202);
  });

  test("odd ids and filters are a 4xx, never a fault", async () => {
    const { admin, logged } = await testService(await create());
    for (const path of [
      "runs/%00",
      "threads/%00",
      "approvals/%00",
      "policies/%00",
      "agents/%00/policy",
      "runs/%ff",
      "runs/'%20OR%201=1",
    ]) {
      expect((await admin.get(`/v1/${path}`)).status, path).toBe(404);
    }
    for (const filter of ["user=%00", "agent=", "cursor=%00", "limit=0", "limit=201", "limit=x", "stauts=ok"]) {
      expect((await admin.get(`/v1/runs?${filter}`)).status, filter).toBe(422);
    }
    expect((await admin.get("/v1/runs?user='%20OR%20''='")).json.data).toEqual([]);
    expect(logged).toEqual([]);
  });

  test("one user's reads are limited, and nobody else's by that", async () => {
    const { ann, bob, anyone } = await testService(await create(), { readRate: 2 });
    const replies = [await ann.get("/v1/runs"), await ann.get("/v1/me"), await ann.get("/v1/runs/x/events")];
    expect(replies.map(({ status }) => status)).toEqual([200, 200, 429]);
    expect(replies[2].json).toMatchObject({ code: "rate_limited", retry_after: expect.any(Number) });
    const others = [bob.get("/v1/me"), ann.submit("hello"), anyone.get("/health")];
    expect((await Promise.all(others)).map(({ status }) => status)).toEqual([200, 202, 200]);
  });

  test("a public agent alone is open to anyone, and only to whoever knows the run's id", async () => {
    const shops = [shop(), shop(POLICY, "private")];
    const { anyone, ann, bob } = await testService(await create(), { shops, public: ["shop"], ipRate: 4 });
    expect((await anyone.get("/v1/agents")).json.data).toMatchObject([
      { name: "shop", input: { min_length: 3, max_length: 500 } },
    ]);
    expect((await anyone.submit("hello", { agent: "private" })).status).toBe(401);
    const { id, thread_id } = await anyone.ask(script(look()));
    expect((await anyone.ask(script(refund(1)), { thread_id })).answer).toContain('"to":"anonymous:127.0.0.1"');
    const keyed = await ann.ask("hello");
    for (const path of ["runs", "threads", `runs/${keyed.id}`, `threads/${keyed.thread_id}`, "runs/none"]) {
      expect((await anyone.get(`/v1/${path}`)).status, path).toBe(401);
    }
    expect((await anyone.submit("hello", { thread_id: keyed.thread_id })).status).toBe(404);
    expect((await bob.get(`/v1/runs/${id}`)).status).toBe(404);
    expect((await anyone.submit("hello", {}, { "Idempotency-Key": "1" })).status).toBe(400);
    expect([(await anyone.submit("hello")).status, (await anyone.submit("hello")).status]).toEqual([202, 429]);
  });

  test("a user never reads the model's own text, a note or an unchecked answer", async () => {
    const location = await create();
    const rules = `[{ id: polite, says: Be polite., require: '!answer.contains("rude")' }]`;
    const shops = [shop(`${POLICY}answer: { from: { tool: finish, arg: answer }, redact: [cards], rules: ${rules} }`)];
    const { ann, admin, hooks, stop } = await testService(location, { shops });
    const turns = [
      ["HIDDEN thought", look()],
      [call("HIDDEN_tool", { text: "HIDDEN" }), call("look", { HIDDEN: 1 }), refund(1)],
      call("finish", { answer: "HIDDEN rude" }),
      "HIDDEN rude text",
      call("finish", { answer: "Card 4242 4242 4242 4242" }),
    ];
    // The model takes its script from here, so that the query gives nothing away.
    const { generate } = shops[0].agent.model;
    shops[0].agent.model.generate = ({ messages: [, ...rest] }) =>
      generate({ messages: [{ role: "user", text: script(...turns) }, ...rest] });
    hooks.look = async () => ({ card: "4242 4242 4242 4242", key: SECRET });
    hooks.refund = () => Promise.reject(new Error("HIDDEN failure"));
    const run = await ann.ask("hello");
    expect(run.status).toBe("ok");
    expect(await everything(ann, run)).not.toMatch(/HIDDEN|4242 4242 4242/);
    expect(await everything(ann, run)).toContain("Be polite.");
    for (const text of ["HIDDEN thought", "HIDDEN rude", "HIDDEN failure"])
      expect(await everything(admin, run)).toContain(text);
    expect(await everything(admin, run)).not.toContain(SECRET);

    await stop();
    const changed = await testService(location, { shops: [shop(`${POLICY}answer: { redact: [cards] }`)] });
    expect(await everything(changed.ann, run)).not.toContain("HIDDEN");
  });

  test("a provider's error is for staff", async () => {
    const { ann, admin, hooks } = await testService(await create());
    hooks.model = () => Promise.reject(new Error("HIDDEN account is overdue"));
    const run = await ann.ask("hello");
    expect(run).toMatchObject({ status: "model_error", reason: "The model could not answer." });
    expect(await everything(ann, run)).not.toContain("HIDDEN");
    expect((await admin.get(`/v1/runs/${run.id}`)).json.reason).toContain("HIDDEN");
  });

  test("a sign-in token gives one admin's key, and only while there has never been one", async () => {
    const { keys } = await testStore(await create());
    const tokens = [await keys.offerSignIn(), await keys.offerSignIn()];
    expect(await keys.signIn("guess")).toBeUndefined();
    const won = (await Promise.all([...tokens, ...tokens].map((token) => keys.signIn(token)))).filter(Boolean);
    expect(won).toHaveLength(1);
    expect(await keys.verify(won[0].key)).toEqual({ user: "admin", role: "admin" });
    await keys.revoke(won[0].key);
    expect(await keys.offerSignIn()).toBeUndefined();
  });

  test.each([
    ["user", "admin"],
    ["approver", "admin"],
    ["admin", undefined],
  ])("once a key is made for the role %s, no link is offered, and an earlier one gives: %s", async (role, given) => {
    const { keys } = await testStore(await create());
    const token = await keys.offerSignIn();
    await keys.create({ user: "ann", role });
    expect([await keys.offerSignIn(), (await keys.signIn(token))?.role]).toEqual([undefined, given]);
  });
});
