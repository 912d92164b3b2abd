import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkrein, scratch } from "../../../test/cli.js";
import { startProcess } from "../../hosts/http/test/process.fixture.js";
import { client, eventually, look, refund, script, testService } from "../../hosts/http/test/service.fixture.js";
import { testStore } from "../../store/databases.fixture.js";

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

const AGENT = `import { loadPolicy } from "checkrein";
export default {
  name: "shop",
  policy: await loadPolicy("policy.yaml"),
  tools: [{ name: "pay", input: { type: "object" }, execute: () => "paid" }],
  model: {
    name: "paying",
    generate: async ({ messages }) => ({
      parts: [messages[1] ? { type: "text", text: messages[2].results[0].text } : { type: "call", name: "pay", arguments: "{}" }],
      stop: "end",
    }),
  },
};`;

test("a worker tells a webhook of a held call, and SIGHUP swaps a policy that loads in it and in the decision API", async () => {
  const cwd = scratch();
  const write = (rule: string) =>
    writeFileSync(
      join(cwd, "policy.yaml"),
      `version: 1\nname: shop\ntools: { pay: { rules: [{ id: r, says: Wait., ${rule} }] } }`,
    );
  write("require: size(user_messages) > 5, otherwise: ask");
  writeFileSync(join(cwd, "agent.mjs"), AGENT);
  const notices: string[] = [];
  const receiver = createServer(async (request, response) => {
    notices.push((await request.toArray()).join(""));
    response.end();
  }).listen(0, "127.0.0.1");
  await once(receiver, "listening");
  onTestFinished(() => void receiver.close());
  const telling = [
    "--webhook",
    `http://127.0.0.1:${receiver.address().port}`,
    "--console-url",
    "https://console.example",
  ];
  const env = { CHECKREIN_WEBHOOK_SECRET: `whsec_${btoa("s".repeat(32))}` };
  const [server, worker] = await Promise.all([
    startProcess(
      ["serve", "./agent.mjs", "--policy", "policy.yaml", "--tools", "agent.mjs", "--no-worker", "--port", "0"],
      { cwd },
    ),
    startProcess(["worker", "./agent.mjs", ...telling], { cwd, env }),
  ]);
  const { keys } = await testStore(join(cwd, "checkrein.db"));
  const [ann, host] = await Promise.all(
    ["user", "host"].map(async (role) => client(server.url, await keys.create({ user: role, role }))),
  );
  const verdicts = async () => [
    (await ann.ask("pay it")).status,
    (await host.post(`/v1/conversations/${crypto.randomUUID()}/authorize`, { tool: "pay", arguments: {} })).json.status,
  ];
  async function reload(rule: string, logged: string) {
    write(rule);
    for (const { child } of [server, worker]) child.kill("SIGHUP");
    await eventually(() =>
      expect([server, worker].map(({ output }) => output.stderr.split(logged).length - 1)).toEqual([2, 1]),
    );
  }
  await reload("require: nonsense", "The old policy");
  expect(await verdicts()).toEqual(["held", "held"]);
  await eventually(() => expect(notices.join()).toContain("https://console.example/approvals/approval_"));
  await reload("require: size(user_messages) < 5", "Reloaded");
  expect(await verdicts()).toEqual(["ok", "allowed"]);
});

test.each([
  [["serve", "--policy", "policy.yaml"], "needs both"],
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
