// The samples are one conversation: look, pay 100, pay 9000 (denied), pay 77 (unknown) and pay 300 (held), on a total of 600.
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createGuard, memoryLedger, runAgent } from "checkrein";
import { expect, test } from "vitest";
import { startProcess } from "../src/hosts/http/test/process.fixture.js";
import { client } from "../src/hosts/http/test/service.fixture.js";
import { databases } from "../src/store/databases.fixture.js";
import { sql } from "../src/store/postgres.fixture.js";
import { checkrein, ROOT } from "./cli.js";
import agent from "./formats/agent.mjs";

const AGENT = join(ROOT, "test/formats/agent.mjs");
const v1 = (file: string) => join(ROOT, "test/formats/v1", file);

test("a snapshot of version 1 opens with its held run, facts, doubt and counters", async () => {
  const { tools, policy, model } = agent;
  const snapshot = JSON.parse(readFileSync(v1("snapshot.json"), "utf8"));
  const conversation = createGuard({ tools, policy, ledger: memoryLedger() }).open({ snapshot });
  expect(conversation.unknown()).toMatchObject([{ args: { amount: 77 } }]);
  await conversation.resolve(conversation.pending()[0].approvalId, { approve: true, by: "ops" });
  expect(await runAgent({ conversation, model })).toMatchObject({ status: "ok", answer: '{"paid":300}', steps: 2 });
  const codes = [];
  for (const amount of [77, 1, 2]) codes.push((await conversation.call("pay", { amount })).code);
  expect(codes).toEqual(["in_doubt", undefined, "rate_limit"]);
});

test("a trace of version 1 replays under a policy of version 1", async () => {
  const { code, stdout } = await checkrein([
    "replay",
    v1("policy.yaml"),
    v1("trace.jsonl"),
    "--tools",
    AGENT,
    "--json",
  ]);
  const verdicts = JSON.parse(stdout).conversations[0].calls.map(({ verdict }) => verdict);
  expect([code, verdicts]).toEqual([0, ["allow", "allow", "deny", "allow", "hold"]]);
});

test("scenarios of version 1 pass", async () => {
  expect(await checkrein(["test", v1("policy.yaml"), "--tools", AGENT])).toMatchObject({ code: 0 });
});

test.each(databases().each)(
  "a $name database of version 1 opens whole, and its held run goes on",
  async ({ name, create }) => {
    const db = await create();
    if (name === "SQLite") copyFileSync(v1("service.sqlite"), db);
    else await sql(db, readFileSync(v1("service.sql"), "utf8"));
    const { url } = await startProcess(["serve", AGENT, "--port", "0", "--db", db]);
    // The keys' hashes are in the samples. They open nothing else.
    const keys = JSON.parse(readFileSync(v1("keys.json"), "utf8"))[name];
    const [user, approver] = [keys.user, keys.approver].map((key) => client(url, `crk_${key}`));

    const runs = (await user.get("/v1/runs")).json.data;
    expect(runs.map(({ query, status }) => `${query}: ${status}`).reverse()).toEqual([
      "look: ok",
      "pay 100: ok",
      "pay 9000: ok",
      "pay 77: ok",
      "pay 300: held",
    ]);
    expect((await user.events(runs[3].id)).find(({ type }) => type === "call_ended").outcome.result).toEqual({
      paid: 100,
    });
    expect((await approver.get("/v1/unknown-writes")).json.data).toMatchObject([{ args: { amount: 77 } }]);

    const [approval] = (await approver.get("/v1/approvals")).json.data;
    expect((await approver.get(`/v1/approvals/${approval.id}`)).json.turns.at(-1).text).toBe("pay 300");
    await approver.post(`/v1/approvals/${approval.id}/approve`, {});
    expect((await user.until(runs[0].id, "ok")).answer).toBe('{"paid":300}');
    expect((await user.ask("pay 124", { thread_id: runs[0].thread_id })).answer).toContain("477 of 600");
  },
);
