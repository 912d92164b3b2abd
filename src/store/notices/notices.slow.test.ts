import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { describe, expect, onTestFinished, test } from "vitest";
import { databases, testLedger, testStore } from "../databases.fixture.js";
import { all, shop } from "../shop.fixture.js";

const { each, sqlite } = databases();
const secret = `whsec_${btoa("thirty-two bytes for a test only")}`;
const KEY = `sk-ant-${"a1B2".repeat(8)}`;

/** A loopback receiver that answers with each of `statuses` in turn, and then with 200. A status of 0 never answers. */
async function receiver(...statuses) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    const status = statuses.shift() ?? 200;
    if (status) response.writeHead(status, { location: "/elsewhere", "retry-after": "600" }).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/hidden-path`, requests };
}

const verified = ({ requests }) => requests.map(({ body, headers }) => new Webhook(secret).verify(body, headers));

describe.each(each)("notices on $name", ({ create }) => {
  test("tell once of a call that is held, about to expire or unknown, signed, linked and without secrets", async () => {
    const location = await create();
    const [ledger, other, hook] = [testLedger(location), testLedger(location), await receiver()];
    const chat = await shop(ledger).load();
    const { approvalId } = await chat.call("pay", { amount: 300, note: KEY });
    await chat.resolve((await chat.call("pay", { amount: 301 })).approvalId, { approve: false, by: "ops" });
    const earlier = await shop(ledger, { clock: () => Date.now() - 55 * 60_000 }).load("earlier");
    await earlier.call("pay", { amount: 302 });
    await earlier.authorize("pay", { amount: 5 });

    const options = { webhook: { url: hook.url, secret }, consoleUrl: "https://console.example/" };
    await Promise.all([ledger, other].map((sender) => sender.sendNotices(options)));
    await ledger.sendNotices(options);
    const notices = verified(hook);
    expect(notices.map(({ type, data }) => `${type} ${data.args.amount}`).sort()).toEqual([
      "call.expiring 302",
      "call.held 300",
      "call.held 302",
      "call.unknown 5",
    ]);
    expect(notices.find(({ data }) => data.id === approvalId).data).toMatchObject({
      url: `https://console.example/approvals/${approvalId}`,
      args: { note: "[redacted]" },
      problems: [{ rule: "large" }],
    });
    expect(notices.find(({ type }) => type === "call.unknown").data.url).toMatch(/\/approvals\/unknown\/unk_/);
  });

  test("are tried again under one id for the receiver that failed alone, and follow no redirect", async () => {
    const location = await create();
    const [ledger, { db }] = [testLedger(location), await testStore(location)];
    const [hook, slack] = [await receiver(307, 429), await receiver()];
    await (await shop(ledger).load()).call("pay", { amount: 77 });
    const send = () => ledger.sendNotices({ webhook: { url: hook.url, secret }, slack: { url: slack.url } });
    const later = () => db.transaction((tx) => tx.run("UPDATE checkrein.notices SET due_at = 0"));

    expect(await send()).toEqual({
      sent: 1,
      failures: [expect.stringMatching(/^The webhook.*HTTP 307\. It will be tried again\.$/)],
    });
    expect(await send()).toEqual({ sent: 0, failures: [] });
    await later().then(send);
    expect((await db.all("SELECT due_at FROM checkrein.notices"))[0].due_at).toBeGreaterThan(Date.now() + 300_000);
    await later().then(send);
    await later().then(send);
    expect(new Set(hook.requests.map(({ path, headers }) => path + headers["webhook-id"])).size).toBe(1);
    expect([verified(hook).length, slack.requests.length]).toEqual([3, 1]);
  });
});

test("a receiver that never answers holds up no decision", async () => {
  const file = await sqlite.create();
  const [ledger, store, hook, stop] = [
    testLedger(file),
    await testStore(file),
    await receiver(0),
    new AbortController(),
  ];
  const { load, paid } = shop(ledger);
  await (await load()).call("pay", { amount: 300 });
  const sending = ledger.sendNotices({ slack: { url: hook.url }, signal: stop.signal });
  await expect.poll(() => hook.requests.length).toBe(1);
  await store.reviews.decide((await all(store, "approval"))[0], { approve: true, by: "ops" });
  await (await load()).resume();
  expect(paid).toEqual([300]);
  stop.abort();
  expect((await sending).failures).toEqual([expect.not.stringContaining("hidden-path")]);
});

test("a model's text reaches Slack as plain text, escaped and within a section's limit", async () => {
  const [ledger, slack] = [testLedger(await sqlite.create()), await receiver()];
  const note = `<!channel> <https://a.example|click> ${"&".repeat(4000)}`;
  await (await shop(ledger).load("chat", "<@U1>")).call("pay", { amount: 300, note });
  await ledger.sendNotices({ slack: { url: slack.url }, consoleUrl: "https://console.example" });
  const texts = JSON.parse(slack.requests[0].body).blocks.map((block) => block.text);
  expect(texts.pop().text).toMatch(/^<https:\/\/console\.example\/approvals\/approval_\w+\|[\w ]+>$/);
  for (const { type, text } of texts)
    expect([type, text.length <= 3000, /[<>]|&(?!amp;|lt;|gt;)/.test(text)]).toEqual(["plain_text", true, false]);
  expect(texts[1].text).toMatch(/&lt;!channel&gt;.*&amp;…$/);
});

test.each([
  [{}, "need a receiver"],
  [{ webhooks: {} }, 'Did you mean "webhook"'],
  [{ webhook: { url: "http://127.0.0.1:9", secret: "hunter2" } }, "24 to 64 random bytes"],
  [{ slack: { url: "http://me:hunter2@127.0.0.1:9" } }, "no user name or password"],
  [{ slack: { url: "hunter2" } }, "must begin with https://"],
])("the options %j are refused without being repeated", async (options, message) => {
  const error = await testLedger(await sqlite.create())
    .sendNotices(options)
    .catch((thrown) => thrown);
  expect([error.message.includes(message), error.message.includes("hunter2")]).toEqual([true, false]);
});
