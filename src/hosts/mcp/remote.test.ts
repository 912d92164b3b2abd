import { expect, test } from "vitest";
import { connectClient, open, serve, startGateway, textOf, until } from "./gateway.fixture.js";

/** A 2025 server over HTTP whose reply to a call is `behave`'s. */
async function setUp(behave) {
  const state = { session: 1, calls: 0, keys: new Set() };
  const { url, stop } = await serve(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    state.keys.add(request.headers.get("x-key"));
    const { id, method } = await request.json();
    const headers = { "mcp-session-id": String(state.session), connection: "close" };
    const reply = (result) => Response.json({ jsonrpc: "2.0", id, result }, { headers });
    if (method === "initialize") {
      return reply({
        protocolVersion: "2025-03-26",
        capabilities: { tools: {} },
        serverInfo: { name: "far", version: "1" },
      });
    }
    if (request.headers.get("mcp-session-id") !== String(state.session)) return new Response(null, { status: 404 });
    if (id === undefined) return new Response(null, { status: 202 });
    if (method === "tools/list") return reply({ tools: [open("pay")] });
    state.calls += 1;
    return behave?.(id) ?? reply({ content: [] });
  });
  const policy = "tools: { pay: { remember: [{ as: paid, key: result.id }] } }";
  const started = await startGateway({ url, headers: { "X-Key": "k" } }, policy);
  return { ...started, ...(await connectClient(started.gateway)), state, stop, url };
}

const events = (text) => new Response(text, { headers: { "content-type": "text/event-stream" } });

test("a session that has ended is opened again, with the configured headers", async () => {
  const { call, state, outcomes } = await setUp();
  state.session += 1;
  expect(textOf(await call("pay"))).toContain("try again");
  expect((await call("pay")).isError).toBeUndefined();
  expect([outcomes(), state.calls, [...state.keys]]).toEqual([["not_delivered", "ok"], 1, ["k"]]);
});

test("a server that cannot be reached leaves no write in doubt", async () => {
  const { call, stop, url, outcomes } = await setUp();
  stop();
  // A request on a pooled connection that is just closing may have been received, and does leave doubt.
  await until(() => expect(fetch(url)).rejects.toMatchObject({ cause: { code: "ECONNREFUSED" } }));
  expect(textOf(await call("pay"))).toContain("Not run. The server cannot be reached");
  expect(outcomes()).toEqual(["not_delivered"]);
});

test.each([
  ["a refusal", () => new Response("", { status: 403 }), "failed"],
  ["a server's fault", () => new Response("", { status: 502 }), "unknown"],
  ["a stream that ends without an answer", () => events(": working\n\n"), "unknown"],
])("after %s, a write's status says whether it may have happened", async (_, behave, status) => {
  const { call, events, state } = await setUp(behave);
  await call("pay").catch(() => {});
  expect([events.at(-1).outcome.status, events.at(-1).outcome.code === "timeout", state.calls]).toEqual([
    status,
    false,
    1,
  ]);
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
  expect(trace.at(-1).outcome.result).toEqual({ id: "9007199254740993" });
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
