import { createGuard, parsePolicy } from "checkrein";
import { describe, expect, test } from "vitest";
import { databases } from "../../../store/databases.fixture.js";
import { DAY, prune, sweep } from "../../../store/index.js";
import { reloadPolicy } from "../agents.js";
import { eventually, gate, look, POLICY, refund, script, shop, testService } from "./service.fixture.js";

describe.each(databases().each)("runs on $name", ({ create }) => {
  test("a run is accepted at once, answers, and records the policy that judged it", async () => {
    const { ann, admin, agent, paid, hooks } = await testService(await create());
    const model = gate();
    hooks.model = model.wait;
    const accepted = await ann.submit(script(look(), refund(40)));
    expect(accepted).toMatchObject({ status: 202, json: { status: "queued" } });
    expect(accepted.headers.get("Location")).toBe(`/v1/runs/${accepted.json.id}`);
    await ann.until(accepted.json.id, "running");
    model.open();
    const run = await ann.until(accepted.json.id);
    expect(run).toMatchObject({
      status: "ok",
      answer: '{"paid":40,"to":"ann"}',
      steps: 3,
      usage: { total_tokens: 300 },
    });
    expect(run.policy).toEqual({ name: "shop", hash: agent.policy.hash });
    expect((await admin.get(`/v1/policies/${run.policy.hash}`)).json.source).toBe(POLICY);
    expect(paid).toEqual([40]);
  });

  test("a run that was accepted survives its process, and a thread's facts carry over", async () => {
    const location = await create();
    const first = await testService(location, { worker: false });
    const { id, thread_id } = (await first.ann.submit(script(look()))).json;
    await first.stop();
    const { ann, paid } = await testService(location);
    await ann.until(id, "ok");
    await ann.ask(script(refund(1)));
    expect(paid).toEqual([]);
    expect(await ann.ask(script(refund(2)), { thread_id })).toMatchObject({ thread_id, turn: 2 });
    expect(paid).toEqual([2]);
  });

  test("a thread's runs go one at a time and in order, across two workers", async () => {
    const location = await create();
    const shops = [shop()];
    const [one, two] = await Promise.all([testService(location, { shops }), testService(location, { shops })]);
    const heard = [];
    let inFlight = 0;
    one.hooks.model = async ({ messages }) => {
      heard.push([++inFlight, messages.length, messages.at(-1).text]);
      await new Promise((resolve) => setTimeout(resolve, 20));
      inFlight -= 1;
    };
    const { thread_id } = (await one.ann.submit("first")).json;
    const rest = await Promise.all(
      [0, 1, 2, 3, 4].map((n) => [one, two][n % 2].ann.submit(`next ${n}`, { thread_id })),
    );
    for (const { json } of rest) await one.ann.until(json.id, "ok");
    const { runs } = (await one.ann.get(`/v1/threads/${thread_id}`)).json;
    expect(heard).toEqual(runs.map(({ query }, n) => [1, 2 * n + 1, query]));
    expect(heard).toHaveLength(6);
  });

  test("NUL and half a surrogate pair in a query, a result and an answer survive", async () => {
    const { ann, hooks } = await testService(await create());
    hooks.look = async () => "left\0right \ud83d";
    const first = await ann.ask(script(look("a\0b"), "said\0\udc00"));
    expect(first).toMatchObject({ status: "ok", answer: "said\0\udc00" });
    expect((await ann.events(first.id)).find(({ outcome }) => outcome).outcome.result).toBe("left\0right \ud83d");
    const second = await ann.ask("nul\0here", { thread_id: first.thread_id });
    expect(second).toMatchObject({ query: "nul\0here", answer: "Heard nul\0here" });
    expect((await ann.ask(script(refund(5, "a\0b")), { thread_id: first.thread_id })).answer).toContain('"paid":5');
  });

  test("parallel runs never pass a shared total", async () => {
    const { ann, paid, used } = await testService(await create());
    await Promise.all(Array.from({ length: 20 }, () => ann.ask(script(look(), refund(70)))));
    expect([paid.length, await used()]).toEqual([8, 560]);
  });

  test("cancelling ends a queued run unasked and a running one at once", async () => {
    const { ann, hooks, paid } = await testService(await create(), { worker: { concurrency: 1 } });
    const model = gate();
    hooks.model = model.wait;
    const running = (await ann.submit(script(look(), refund(1)))).json;
    await model.reached();
    const queued = (await ann.submit("never asked")).json;
    expect(await ann.post(`/v1/runs/${queued.id}/cancel`)).toMatchObject({ status: 202, json: { status: "aborted" } });
    await ann.post(`/v1/runs/${running.id}/cancel`);
    expect(await ann.until(running.id, "aborted")).toMatchObject({ stopped_by: "ann", usage: { estimated: true } });
    expect((await ann.events(running.id)).find(({ type }) => type === "model_failed").stopped).toBe(true);
    expect((await ann.post(`/v1/runs/${running.id}/cancel`)).json.code).toBe("already_ended");
    expect([model.wait.mock.calls.length, paid]).toEqual([1, []]);
    model.open();
    expect((await ann.ask("again", { thread_id: queued.thread_id })).status).toBe("ok");
  });

  test("no write begins after a cancellation is acknowledged, and one that has begun is left to end", async () => {
    const { ann, hooks, paid, pending } = await testService(await create());
    const [model, tool] = [gate(), gate()];
    hooks.refund = tool.wait;
    const begun = (await ann.submit(script(look(), refund(1), refund(2)))).json;
    await tool.reached();
    expect((await ann.post(`/v1/runs/${begun.id}/cancel`)).json).toMatchObject({ stopped_by: "ann", ended_at: null });
    await new Promise((resolve) => setTimeout(resolve, 450));
    tool.open();
    expect((await ann.until(begun.id, "aborted")).reason).toContain("refund had already begun, and succeeded");

    hooks.model = model.wait;
    const next = (await ann.submit(script(refund(3)), { thread_id: begun.thread_id })).json;
    await model.reached();
    await ann.post(`/v1/runs/${next.id}/cancel`);
    model.open();
    await ann.until(next.id, "aborted");
    expect([paid, await pending("unknown-writes")]).toEqual([[1], []]);
  });

  test("lists are paged without gaps, and filtered by agent, user, status and rule", async () => {
    const { ann, bob, admin } = await testService(await create(), { shops: [shop(), shop(POLICY, "other one")] });
    const denied = await ann.ask(script(look(), refund(900)));
    const held = await bob.ask(script(look(), refund(200.5)));
    const other = await ann.ask("hello", { agent: "other one" });
    const ids = async (path) => (await admin.get(path)).json.data.map(({ id }) => id);
    expect(await ids("/v1/runs?agent=other+one")).toEqual([other.id]);
    expect(await ids("/v1/runs?user=ann&status=ok")).toEqual([other.id, denied.id]);
    expect(await ids("/v1/runs?rule=ceiling")).toEqual([denied.id]);
    expect(await ids("/v1/runs?rule=whole&status=held")).toEqual([held.id]);
    for (const [path, key] of [
      ["/v1/runs", "id"],
      ["/v1/threads", "thread_id"],
    ]) {
      const { data, next_cursor } = (await admin.get(`${path}?limit=2`)).json;
      const rest = (await admin.get(`${path}?limit=1&cursor=${next_cursor}`)).json;
      expect([...data, ...rest.data].map(({ id }) => id)).toEqual([other, held, denied].map((run) => run[key]));
      expect(rest.next_cursor).toBeNull();
    }
  });

  test("the policy, its counts, its limits and the metrics tell what happened", async () => {
    const { ann, admin } = await testService(await create());
    await ann.ask(script(look(), refund(900), refund(0.1), refund(0.2), look("B"), refund(90, "B"), refund(200)));
    const policy = (await admin.get("/v1/agents/shop/policy")).json;
    expect(policy.constants).toEqual({ most: 500 });
    expect(policy.rules[1]).toMatchObject({
      id: "large",
      require: "args.amount <= 100",
      otherwise: "ask",
      tools: ["refund"],
    });
    const { rules } = (await admin.get("/v1/agents/shop/rule-counts?bucket=day&buckets=2")).json;
    const sums = rules.map(({ id, ...kinds }) => [id, ...Object.values(kinds).map(([a, b]) => a + b)]);
    expect(sums.sort()).toEqual([
      ["ceiling", 1, 0, 0],
      ["large", 0, 1, 0],
      ["whole", 0, 0, 2],
    ]);
    expect((await admin.get("/v1/limits")).json.data[0].counters).toMatchObject([
      { per: "B", used: 90, max: 600 },
      { per: "A", used: 0.3, max: 600 },
    ]);
    const { text } = await admin.get("/metrics");
    expect(text).toContain(
      'checkrein_rule_objections_total{host="http",agent="shop",rule="ceiling",verdict="denied"} 1\n',
    );
    expect(text).toContain('checkrein_runs_open{host="http",agent="shop",status="held"} 1\n');
    expect(text).toContain("checkrein_tokens_total 700\n");
  });

  test("after a reload, meters have today's maximum, and an old run's policy still has its own rules", async () => {
    const { ann, admin, agents, paid } = await testService(await create());
    const old = await ann.ask(script(...["A", "B", "C"].flatMap((order, n) => [look(order), refund(n + 1, order)])));
    const edited = POLICY.replace("max: 600", "max: most").replace("args.amount <= most", "args.amount <= 2");
    await expect(
      reloadPolicy(agents.get("shop"), parsePolicy(edited.replace("look:", "lok:")), "ops"),
    ).rejects.toThrow();
    await reloadPolicy(agents.get("shop"), parsePolicy(edited), "ops");
    await ann.ask(script(look(), refund(3)));
    expect(paid).toEqual([1, 2, 3]);
    expect((await admin.get("/v1/limits?id=total&top=1&offset=1")).json.data).toMatchObject([
      { max: 500, total: 3, counters: [{ per: "B", used: 2, max: 500 }] },
    ]);
    const firstRule = async (path) => (await admin.get(path)).json.rules[0].require;
    expect(await firstRule(`/v1/policies/${old.policy.hash}`)).toBe("args.amount <= most");
    expect(await firstRule("/v1/agents/shop/policy")).toBe("args.amount <= 2");
  });

  test("the conversations of every host are listed and filtered, and each host has its own rule counts", async () => {
    const { ann, admin, agent, store } = await testService(await create());
    const { thread_id } = await ann.ask("hello");
    const id = "chat/1 ü?";
    const guard = createGuard({ tools: agent.tools, policy: agent.policy, ledger: store.ledger });
    const conversation = await guard.load(id, { context: { user: "cy" } });
    await conversation.call("look", { order: "A" });
    await conversation.call("refund", { order: "A", amount: 900 });
    const data = async (path) => (await admin.get(`/v1/${path}`)).json.data;
    const ids = async (filter) => (await data(`conversations?${filter}`)).map((one) => one.id);
    expect(await Promise.all(["", "denied=true", "host=http", "user=cy"].map(ids))).toEqual([
      [id, thread_id],
      [id],
      [thread_id],
      [id],
    ]);
    expect((await data("conversations")).map(({ title }) => title)).toEqual([null, "hello"]);
    const path = `conversations/${encodeURIComponent(id)}`;
    expect((await admin.get(`/v1/${path}`)).json).toMatchObject({ host: "library", agent: "shop", denials: 1 });
    expect((await data(`${path}/events`)).at(-1).outcome.problems[0].rule).toBe("ceiling");
    expect((await admin.get(`/v1/${path}/trace`)).text.trimEnd().split("\n")).toHaveLength(
      (await data(`${path}/events`)).length,
    );
    expect(await data("policies")).toMatchObject([
      { host: "http", served: true },
      { host: "library", hash: agent.policy.hash },
    ]);
    const counted = async (host) =>
      (await admin.get(`/v1/agents/shop/rule-counts?host=${host}`)).json.rules.map((one) => one.id);
    expect([await counted("http"), await counted("library")]).toEqual([[], expect.arrayContaining(["ceiling"])]);
    expect((await admin.get("/v1/agents/shop/policy?host=library")).json.source).toBe(POLICY);
  });

  test("deleting and pruning take all of a thread, keep what is open, and give back no limit", async () => {
    const { ann, store, used } = await testService(await create());
    const [deleted, old] = [await ann.ask(script(look(), refund(10), refund(900))), await ann.ask("hello")];
    const held = await ann.ask(script(look(), refund(200)));
    expect((await ann.send("DELETE", `/v1/threads/${held.thread_id}`)).json.code).toBe("thread_busy");
    expect((await ann.send("DELETE", `/v1/threads/${deleted.thread_id}`)).status).toBe(204);
    expect(await prune(store.db, { before: Date.now() - 60_000 })).toMatchObject({ conversations: 0, runs: 0 });
    for (const dryRun of [true, false]) {
      expect((await ann.get(`/v1/runs/${old.id}`)).status).toBe(200);
      expect(await prune(store.db, { before: Date.now() + 1, dryRun })).toMatchObject({
        conversations: 2,
        runs: 1,
        kept: { run: 1 },
      });
    }
    for (const table of ["runs", "events", "records", "reviews"]) {
      const column = table === "runs" ? "thread_id" : "conversation_id";
      expect(await store.db.all(`SELECT DISTINCT ${column} AS thread_id FROM checkrein.${table}`)).toEqual([
        { thread_id: held.thread_id },
      ]);
    }
    expect(await store.db.all("SELECT run_id FROM checkrein.run_rules")).toEqual([{ run_id: held.id }]);
    expect(await used()).toBe(10);
  });

  test("what each user spent is forgotten after two days, and everyone's total is kept", async () => {
    const { ann, store } = await testService(await create());
    await ann.ask("hello");
    const spenders = async (days: number) => {
      await sweep(store.db, Date.now() + days * DAY);
      return store.db.all("SELECT DISTINCT subject FROM checkrein.tallies WHERE kind = 'spend' ORDER BY subject");
    };
    expect(await spenders(0)).toEqual([{ subject: "" }, { subject: "ann" }]);
    expect(await spenders(2)).toEqual([{ subject: "" }]);
  });

  test("stopping lets the runs in flight end, and leaves the queued ones for the next process", async () => {
    const location = await create();
    const first = await testService(location, { worker: { concurrency: 1 } });
    const tool = gate();
    first.hooks.refund = tool.wait;
    const running = (await first.ann.submit(script(look(), refund(1)))).json;
    await tool.reached();
    const queued = (await first.ann.submit(script(look(), refund(2)))).json;
    const stopped = first.stop(20_000);
    await eventually(() => expect(fetch(`${first.url}/health`)).rejects.toThrow());
    tool.open();
    expect([await stopped, first.paid]).toEqual([0, [1]]);
    const next = await testService(location);
    for (const { id } of [running, queued]) await next.ann.until(id, "ok");
    expect([next.paid, await next.pending("unknown-writes")]).toEqual([[2], []]);
  });
});
