import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkrein, ROOT, scratch } from "../../../test/cli.js";
import { testStore } from "../../store/databases.fixture.js";
import { shop } from "../../store/shop.fixture.js";

async function setUp() {
  const file = join(scratch(), "shop.db");
  const store = await testStore(file);
  return { store, ...shop(store.ledger), run: (...args) => checkrein(args, { env: { CHECKREIN_DB: file } }) };
}

test("approvals shows what an approver needs, refuses the call's own user, and approves other arguments", async () => {
  const { load, paid, run } = await setUp();
  const chat = await load();
  await chat.call("pay", { amount: 100 });
  const { approvalId } = await chat.call("pay", { amount: 300, note: "\u001b[2J\u202e" });
  const [list, own, slip] = await Promise.all([
    run("approvals"),
    run("approvals", "approve", approvalId, "--by", "ann"),
    run("approvals", "approve", approvalId, "--by", "ops", "--args", "250"),
  ]);
  for (const part of [
    "shop, for ann",
    "held by large",
    "origin of amount: ",
    "limit total: 100 of 600 used, and this adds 300",
    "someone other than its user",
  ]) {
    expect(list.stdout).toContain(part);
  }
  expect(list.stdout).not.toMatch(/[^\n -~]/);
  expect([own, slip]).toMatchObject([
    { code: 2, stderr: expect.stringContaining("ann's own") },
    { code: 2, stderr: expect.stringContaining("a JSON object") },
  ]);
  expect([await chat.resume(), paid]).toEqual([[], [100]]);

  expect((await run("approvals", "approve", approvalId, "--by", "ops", "--args", '{"amount":250}')).stdout).toBe(
    'pay {"amount":250}: approved.\n',
  );
  expect(await run("approvals", "reject", approvalId)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already approved by ops"),
  });
  await chat.resume();
  expect(paid).toEqual([100, 250]);
});

test("pause and unpause reach a running host, and audit exports them and finds an edit", async () => {
  const { store, load, paid, run } = await setUp();
  const chat = await load();
  const paused = await run("pause", "--tool", "pay", "--by", "ops");
  expect([paused.stdout, paused.stderr]).toEqual([expect.stringMatching(/^The tool "pay" is paused, by ops/), ""]);
  expect([(await chat.call("pay", { amount: 1 })).code, paid]).toEqual(["paused", []]);
  expect((await run("unpause", "--by", "ops")).stdout).toBe("Nothing is paused.\n");
  expect((await chat.call("pay", { amount: 1 })).status).toBe("ok");

  const [exported, whole] = await Promise.all([run("audit", "export"), run("audit", "verify")]);
  const types = exported.stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).type);
  expect(types).toEqual(["opened", "call_ended", "call_started", "call_ended", "paused", "unpaused"]);
  expect(whole).toMatchObject({ code: 0, stdout: "Checked 6 events in 2 conversations. Every chain holds.\n" });
  await store.db.transaction((tx) => tx.run(`DELETE FROM checkrein.events WHERE body LIKE '%"unpaused"%'`));
  expect(await run("audit", "verify")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("checkrein:operations: its last events"),
  });
  expect((await run("pause", "--tool", "pa")).stderr).toContain('No policy on this database names "pa"');
});

test("prune says what it kept, and is itself recorded", async () => {
  const { store, load, run } = await setUp();
  for (const amount of [100, 300]) await (await load(`chat ${amount}`)).call("pay", { amount });
  expect((await run("prune", "--older-than", "0s", "--by", "ops")).stdout).toBe(
    "Deleted 1 conversation.\nKept 1 with a held call (--even-with held).\n",
  );
  expect(await store.conversations.events("checkrein:operations", { limit: 9 })).toMatchObject([
    { type: "pruned", by: "ops", conversations: 1 },
  ]);
});

test("an export of an upgraded database replays to the verdicts that were given", async () => {
  const [db, trace] = ["old.db", "trace.jsonl"].map((name) => join(scratch(), name));
  copyFileSync(join(ROOT, "test/formats/v1/service.sqlite"), db);
  await checkrein(["pause", "--db", db]);
  writeFileSync(trace, (await checkrein(["audit", "export", "--db", db])).stdout);
  const replay = ["replay", "test/formats/v1/policy.yaml", trace, "--tools", "test/formats/agent.mjs", "--json"];
  const { code, stdout } = await checkrein(replay);
  const verdicts = JSON.parse(stdout).conversations.flatMap(({ calls }) => calls.map(({ verdict }) => verdict));
  expect([code, verdicts]).toEqual([0, ["allow", "allow", "deny", "allow", "hold"]]);
});
