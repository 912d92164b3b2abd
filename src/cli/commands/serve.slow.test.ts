import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkrein, scratch } from "../../../test/cli.js";
import { startProcess } from "../../hosts/http/test/process.fixture.js";
import { client, eventually, look, refund, script, testService } from "../../hosts/http/test/service.fixture.js";

test("with no set-up it serves the bundled agents, signs in once, and exports a trace that replay reads", async () => {
  const cwd = scratch();
  const first = await startProcess(["serve", "--port", "0"], { cwd });
  expect(first.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  const [, token] = /#sign-in=(\S+)/.exec(first.output.stdout);
  const signIn = () => client(first.url).post("/auth/sign-in", { token });
  const admin = client(first.url, (await signIn()).json.key);
  expect((await signIn()).status).toBe(401);
  expect(await admin.ask("What is the weather in Oslo?", { agent: "weather" })).toMatchObject({ status: "ok" });

  const { id } = await admin.ask("Refund 9000 USD on order A1", { agent: "refunds" });
  writeFileSync(join(cwd, "policy.yaml"), (await admin.get("/v1/agents/refunds/policy")).json.source);
  const input = (await admin.get(`/v1/runs/${id}/trace`)).text;
  const replayed = await checkrein(["replay", "policy.yaml", "-", "--tools", "refunds", "--json"], { cwd, input });
  expect(JSON.parse(replayed.stdout).conversations[0].calls.at(-2)).toMatchObject({ tool: "refund", verdict: "deny" });

  const clash = await checkrein(["serve", "weather", "--port", new URL(first.url).port], { cwd });
  expect([clash.code, clash.stderr]).toEqual([2, expect.stringContaining("is in use")]);
  const draining = (await admin.submit("Refund 20 USD on order A1", { agent: "refunds" })).json;
  await eventually(async () => expect((await admin.get(`/v1/runs/${draining.id}`)).json.status).not.toBe("queued"));
  expect([await first.kill("SIGTERM"), first.output.stderr]).toEqual([0, ""]);
  const second = await startProcess(["serve", "weather", "--port", "0", "--no-worker"], { cwd });
  expect(second.output.stdout).not.toContain("sign-in");
  expect((await client(second.url, admin.key).get(`/v1/runs/${draining.id}`)).json.status).toBe("ok");
});

test("keys are printed alone, listed without their secret, and revoked in a running service", async () => {
  const db = join(scratch(), "a.db");
  const keys = (...args) => checkrein(["keys", ...args, "--db", db]);
  const made = await keys("create", "--user", "Zoë", "--role", "approver");
  expect(made).toEqual({ code: 0, stdout: expect.stringMatching(/^crk_\w+\n$/), stderr: "" });
  const zoe = client((await testService(db)).url, made.stdout.trim());
  expect((await zoe.get("/v1/me")).json).toMatchObject({ user: "Zoë", role: "approver" });
  const [listed] = JSON.parse((await keys("list", "--json")).stdout);
  expect(listed).toEqual({
    id: zoe.key.slice(0, 12),
    user: "Zoë",
    role: "approver",
    created_at: expect.any(String),
    revoked_at: null,
  });
  await keys("revoke", listed.id);
  expect((await zoe.get("/v1/me")).status).toBe(401);
});

test("approvals and unknown writes are shown safely and decided from the terminal", async () => {
  const db = join(scratch(), "a.db");
  const { ann, hooks, paid, pending } = await testService(db);
  const approvals = (...args) => checkrein(["approvals", ...args], { env: { CHECKREIN_DB: db } });
  const order = "A\u202e1";
  const run = await ann.ask(script(look(order), refund(200, order)));
  const [{ id }] = await pending();
  expect((await approvals()).stdout).toContain(`${id}  shop, for ann\n  refund {"order":"A\\u{202e}1","amount":200}`);
  expect([(await approvals("approve", id, "--by", "ann")).code, paid]).toEqual([2, []]);
  hooks.refund = () => Promise.reject(new Error("timed out"));
  await approvals("approve", id, "--by", "pat");
  expect(await approvals("reject", id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already approved by pat"),
  });
  await ann.until(run.id, "ok");
  const [write] = JSON.parse((await approvals("list", "--json")).stdout).unknown_writes;
  expect((await checkrein(["prune", "--older-than", "0s", "--db", db])).stdout).toMatch(
    /Deleted 0 conversations.\nKept 1 with an unknown write/,
  );
  await approvals("reconcile", write.id, "--not-happened");
  expect([paid, await pending("unknown-writes")]).toEqual([[200], []]);
});

test.each([
  [["keys", "list"], "There is no database at checkrein.db"],
  [["keys", "create", "--user", "anonymous:1"], "for callers without a key"],
  [["prune", "--older-than", "30"], "such as 30d"],
  [["serve", "--user-rate", "0"], "at least 1"],
  [["worker", "--db", "mysql://u:secret@localhost/d"], "begins with postgres://"],
])("%j is refused with its cause, and leaves no database behind", async (args, cause) => {
  const cwd = scratch();
  const { code, stderr } = await checkrein(args, { cwd });
  expect([code, stderr, existsSync(join(cwd, "checkrein.db"))]).toEqual([2, expect.stringContaining(cause), false]);
  expect(stderr).not.toContain("secret");
});
