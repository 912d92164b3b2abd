import { describe, expect, test, vi } from "vitest";
import { databases } from "../../../store/databases.fixture.js";
import { look, POLICY, refund, script, shop, testService } from "./service.fixture.js";

const tally = (replies) => replies.map(({ status }) => status).sort();

describe.each(databases().each)("admission on $name", ({ create }) => {
  /** Two processes that take requests and run nothing. */
  async function pair(settings = {}) {
    const location = await create();
    const both = await Promise.all([0, 1].map(() => testService(location, { worker: false, ...settings })));
    const burst = (count, send) => Promise.all(Array.from({ length: count }, (_, n) => send(both[n % 2], n)));
    const stored = async () => (await both[0].admin.get("/v1/runs")).json.data.length;
    return { ...both[0], burst, stored };
  }

  test("a bad request is refused with its cause, and stores and counts nothing", async () => {
    const { ann, admin } = await testService(await create(), { worker: false, userRate: 2 });
    const body = (query) => ({ agent: "shop", query });
    for (const [sent, status, code] of [
      [body("hi"), 422, "query_too_short"],
      [body("  a  "), 422, "query_too_short"],
      [body("x".repeat(501)), 422, "query_too_long"],
      [body(7), 422, "invalid_request"],
      [{ ...body("hello"), context: { user: "root" } }, 422, "invalid_request"],
      [{ ...body("hello"), thread_id: "a\0" }, 422, "invalid_request"],
      [{ ...body("hello"), thread_id: "thr_none" }, 404, "not_found"],
      [{ agent: "\0", query: "hello" }, 404, "unknown_agent"],
      ["", 422, "invalid_request"],
      ['{"agent":"shop"', 400, "bad_json"],
      ['{"agent":"shop","query":"one","query":"two"}', 400, "bad_json"],
      [Buffer.from([0x22, 0xff, 0x22]), 400, "bad_json"],
      [body("x".repeat(70_000)), 413, "body_too_large"],
    ]) {
      expect(await ann.post("/v1/runs", sent), code).toMatchObject({ status, json: { code } });
    }
    expect((await admin.get("/v1/runs")).json.data).toEqual([]);
    expect(tally([await ann.submit("abc"), await ann.submit("😀".repeat(500))])).toEqual([202, 202]);
  });

  test("a thread takes its turns and no more, and only from its owner for its agent", async () => {
    const shops = [shop(`${POLICY}budgets: { turns: 3 }`), shop(POLICY, "other")];
    const { ann, admin, burst } = await pair({ shops });
    const { thread_id } = (await ann.submit("first")).json;
    expect((await admin.submit("mine", { thread_id })).status).toBe(404);
    expect((await ann.submit("other", { thread_id, agent: "other" })).json.code).toBe("other_agent");
    const replies = await burst(4, (one) => one.ann.submit("more", { thread_id }));
    expect(tally(replies)).toEqual([202, 202, 409, 409]);
    expect(replies.find(({ status }) => status === 409).json.detail).toContain("Start a new thread");
  });

  test("an Idempotency-Key gives one run, for one user and one body", async () => {
    const { ann, bob, burst, stored } = await pair({ userRate: 1 });
    const key = { "Idempotency-Key": "k1" };
    const replies = await burst(8, (one) => one.ann.submit("hello", {}, key));
    expect(new Set(replies.map(({ status, json }) => `${status} ${json.id}`)).size).toBe(1);
    expect((await ann.submit("changed", {}, key)).json.code).toBe("idempotency_key_reused");
    expect((await bob.submit("hello", {}, key)).json.id).not.toBe(replies[0].json.id);
    expect(await stored()).toBe(2);
  });

  test("the rates of a user and of an address hold across processes", async () => {
    const { bob, burst, stored } = await pair({ userRate: 3, ipRate: 4 });
    const replies = await burst(6, (one) => one.ann.submit("hello"));
    expect(tally(replies)).toEqual([202, 202, 202, 429, 429, 429]);
    const wait = Number(replies.find(({ status }) => status === 429).headers.get("Retry-After"));
    expect(wait > 0 && wait <= 61).toBe(true);
    expect((await bob.submit("hello")).status).toBe(202);
    const spoofed = await bob.submit("hello", {}, { "X-Forwarded-For": "198.51.100.7" });
    expect(spoofed.json).toMatchObject({ code: "rate_limited", detail: expect.stringContaining("address") });
    expect(await stored()).toBe(4);
  });

  test("behind a trusted proxy, each client has its own rate", async () => {
    const { ann } = await testService(await create(), { worker: false, ipRate: 1, trustProxy: ["127.0.0.1"] });
    const from = async (chain) => (await ann.submit("hello", {}, { "X-Forwarded-For": chain })).status;
    expect([await from("192.0.2.1"), await from("192.0.2.2"), await from("192.0.2.3, 192.0.2.1")]).toEqual([
      202, 202, 429,
    ]);
  });

  test("the queue's bound holds across processes", async () => {
    const { burst, stored } = await pair({ maxQueue: 3 });
    const replies = await burst(6, (one) => one.ann.submit("hello"));
    expect(tally(replies)).toEqual([202, 202, 202, 503, 503, 503]);
    expect(replies.find(({ status }) => status === 503).headers.get("Retry-After")).toBe("5");
    expect(await stored()).toBe(3);
  });

  test("runs that wait behind a held one do not fill the queue", async () => {
    const { ann, bob } = await testService(await create(), { maxQueue: 1 });
    const { thread_id } = await ann.ask(script(look(), refund(200)));
    await ann.submit("behind", { thread_id });
    await vi.waitFor(async () => expect((await bob.submit("hello")).status).toBe(202), 10_000);
  });

  test.each([
    ["tokens", { userDailyTokens: 100, dailyTokens: 200 }],
    ["cost", { userDailyCost: 0.1, dailyCost: 0.2 }],
  ])("daily caps on %s stop one user, then everyone", async (_, caps) => {
    const { ann, bob, admin } = await testService(await create(), caps);
    await ann.ask("hello");
    const capped = await ann.submit("again");
    expect(capped).toMatchObject({ status: 429, json: { code: "user_spend_cap" } });
    expect(Number(capped.headers.get("Retry-After"))).toBeLessThanOrEqual(86_400);
    await bob.ask("hello");
    expect((await admin.submit("hello")).json.code).toBe("spend_cap");
  });

  test.each([
    [{ dailyTokens: 300 }, "token_budget", "--daily-tokens"],
    [{ userDailyCost: 0.3 }, "cost_budget", "--user-daily-cost"],
  ])("runs that were accepted together stop at %j, in workers that were not told of it", async (caps, status, flag) => {
    const location = await create();
    const { ann } = await testService(location, { worker: false, ...caps });
    const accepted = await Promise.all(Array.from({ length: 8 }, () => ann.submit("hello")));
    const shops = [shop()];
    const asked = vi.fn(() => new Promise((resolve) => setTimeout(resolve, 30)));
    shops[0].hooks.model = asked;
    await Promise.all([0, 1].map(() => testService(location, { shops, worker: { concurrency: 4 } })));
    const runs = await Promise.all(accepted.map(({ json }) => ann.until(json.id)));
    expect(tally(runs)).toEqual([...Array(3).fill("ok"), ...Array(5).fill(status)].sort());
    expect(runs.find((run) => run.status === status).reason).toContain(flag);
    expect(asked).toHaveBeenCalledTimes(3);
  });
});
