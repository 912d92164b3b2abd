import { expect, onTestFinished, test, vi } from "vitest";
import { NotSentError } from "../../../conversation/index.js";
import { connectClient, open, serve, startGateway, textOf, until } from "../gateway.fixture.js";
import { RemoteTransport } from "./remote.js";

/** A 2025 server over HTTP whose reply to a call is `behave`'s. */
async function setUp(behave) {
  const state = { session: 1, calls: 0, keys: new Set(), asked: [] };
  const { url, stop } = await serve(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    state.keys.add(request.headers.get("x-key"));
    const { id, method, params } = await request.json();
    const headers = { "mcp-session-id": String(state.session) };
    const reply = (result) => Response.json({ jsonrpc: "2.0", id, result }, { headers });
    if (method === "initialize") {
      return reply({
        protocolVersion: "2025-03-26",
        capabilities: { tools: {}, logging: {}, resources: { subscribe: true } },
        serverInfo: { name: "far", version: "1" },
      });
    }
    if (request.headers.get("mcp-session-id") !== String(state.session)) return new Response(null, { status: 404 });
    if (id === undefined) return new Response(null, { status: 202 });
    if (method === "tools/list") return reply({ tools: [open("pay")] });
    if (method !== "tools/call") {
      state.asked.push([state.session, method, params.uri ?? params.level]);
      return reply({});
    }
    state.calls += 1;
    return behave?.(id) ?? reply({ content: [] });
  });
  const policy = "tools: { pay: { timeout: 1h, remember: [{ as: paid, key: result.id }] } }";
  const started = await startGateway({ url, headers: { "X-Key": "k" } }, policy, { features: ["resources"] });
  return { ...started, ...(await connectClient(started.gateway)), state, stop, url };
}

const events = (text) => new Response(text, { headers: { "content-type": "text/event-stream" } });

test("a session that has ended is opened again, with the configured headers", async () => {
  const { call, state, outcomes } = await setUp();
  state.session += 1;
  expect(textOf(await call("pay"))).toContain("try again");
  expect((await call("pay")).isError).toBeUndefined();
  expect([outcomes(), state.calls, [...state.keys]]).toEqual([["not_sent", "ok"], 1, ["k"]]);
});

test("a new session gets the subscriptions and the log level of the one that ended", async () => {
  const { client, call, state } = await setUp();
  const updates = [];
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => void updates.push(params.uri));
  await client.setLoggingLevel("warning");
  await client.subscribeResource({ uri: "note://a" });
  state.session += 1;
  await call("pay");
  await until(() => expect(updates).toEqual(["note://a"]));
  await until(() =>
    expect(state.asked.toSorted()).toEqual(
      [1, 2].flatMap((session) => [
        [session, "logging/setLevel", "warning"],
        [session, "resources/subscribe", "note://a"],
      ]),
    ),
  );
});

test("a call lasts as long as its policy allows, past the 300 s of fetch", async () => {
  let answer = () => {};
  const { call, state } = await setUp(
    (id) =>
      new Promise((resolve) => {
        answer = () =>
          resolve(Response.json({ jsonrpc: "2.0", id, result: { content: [], structuredContent: { id: 1 } } }));
      }),
  );
  const fetching = vi.spyOn(globalThis, "fetch");
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  const calling = call("pay", {}, { timeout: 3_600_000 });
  await until(() => expect(state.calls).toBe(1));
  await vi.advanceTimersByTimeAsync(600_000);
  answer();
  expect([(await calling).structuredContent, fetching.mock.calls]).toEqual([{ id: 1 }, []]);
});

test("a TLS handshake that fails has sent nothing", async () => {
  let requests = 0;
  const { url } = await serve(() => new Response(String(requests++)));
  url.protocol = "https:";
  const sending = new RemoteTransport({ url, headers: {} }).send({ jsonrpc: "2.0", id: 1, method: "tools/call" });
  await expect(sending).rejects.toBeInstanceOf(NotSentError);
  expect(requests).toBe(0);
});

test("a server that cannot be reached leaves no write in doubt", async () => {
  const { call, stop, outcomes } = await setUp();
  stop();
  expect(textOf(await call("pay"))).toContain("Not run. The server cannot be reached");
  expect(outcomes()).toEqual(["not_sent"]);
});

test.each([
  ["a refusal", () => new Response("", { status: 403 }), "failed"],
  ["a server's fault", () => new Response("", { status: 502 }), "unknown"],
  ["a stream that ends without an answer", () => events(": working\n\n"), "unknown"],
])("after %s, a write's status says whether it may have happened", async (_, behave, status) => {
  const { call, events, state } = await setUp(behave);
  await call("pay").catch(() => {});
  const { outcome } = events.find(({ type }) => type === "call_ended");
  expect([outcome.status, outcome.code === "timeout", state.calls]).toEqual([status, false, 1]);
});

test("an event of several lines keeps its long integers", async () => {
  const lines = (id) => [
    `{"jsonrpc":"2.0","id":${id},`,
    '"result":{"content":[],"structuredContent":{"id":',
    "9007199254740993}}}",
  ];
  const { call, events: trace } = await setUp((id) =>
    events(
      `id: 12345678901234567890\r\n${lines(id)
        .map((line) => `data: ${line}\r\n`)
        .join("")}\r\n`,
    ),
  );
  await call("pay");
  expect(trace.at(-1).outcome.result.structuredContent).toEqual({ id: "9007199254740993" });
});

test.each([401, 404, 500])(
  "the body of an HTTP %d, which may repeat a key, reaches no log and no model",
  async (status) => {
    const echo = () => new Response("Cannot POST /mcp?key=hunter2", { status });
    const { call, events, logs } = await setUp(echo);
    const result = await call("pay");
    expect(result.isError).toBe(true);
    expect(JSON.stringify([result, events, logs])).not.toContain("hunter2");

    const { url } = await serve(echo);
    const { message } = await startGateway({ url, headers: {} }, "tools: { pay: {} }").catch((error) => error);
    expect(message).toContain(`HTTP status ${status}`);
    expect(message).not.toContain("hunter2");
  },
);
