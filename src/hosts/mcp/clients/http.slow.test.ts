import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import {
  callLine,
  connectClient,
  ERAS,
  envelope,
  open,
  rawServer,
  serveGateway,
  startGateway,
  textOf,
} from "../gateway.fixture.js";

const KEYS = new Map([
  ["key-a", "ada"],
  ["key-b", "bob"],
]);
const HEADERS = {
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
  authorization: "Bearer key-a",
  "mcp-protocol-version": "2026-07-28",
  "mcp-method": "tools/call",
  "mcp-name": "pay",
};
const pay = (args = "{}", more = "") =>
  callLine("pay", args, `,"_meta":${JSON.stringify(envelope({ elicitation: {} }))}${more}`);

async function setUp() {
  const server = rawServer([open("pay")]);
  const { gateway } = await startGateway(server, "tools: { pay: {} }");
  const url = await serveGateway(gateway, { hosts: ["gateway.test"], authenticate: async (token) => KEYS.get(token) });
  // Not fetch, which sets Host by itself.
  const post = async (body, headers = {}, path = "/mcp") => {
    const [response] = await once(
      request(url, { path, agent: false, method: "POST", headers: { ...HEADERS, ...headers } }).end(body),
      "response",
    );
    return { status: response.statusCode, text: (await response.toArray()).join("") };
  };
  return { server, url, post };
}

test("a request that is turned away reaches no server", async () => {
  const { server, post } = await setUp();
  for (const [status, ...sent] of [
    [401, pay(), { authorization: "" }],
    [401, pay(), { authorization: "Bearer key-c" }],
    [403, pay(), { host: "other.test" }],
    [403, pay(), { origin: "https://other.test" }],
    [403, pay(), { origin: "null" }],
    [404, pay(), {}, "/"],
    [415, pay(), { "content-type": "text/plain" }],
    [400, pay(), { "mcp-name": "look" }],
    [400, `[${pay()}]`],
    [400, pay("{}", ',"name":"pay"')],
    [400, "{"],
    [400, callLine("pay", "{}"), { "mcp-protocol-version": "2025-11-25" }],
    [413, "", { "content-length": "5000000" }],
  ]) {
    expect((await post(...sent)).status, JSON.stringify(sent)).toBe(status);
  }
  expect((await post(pay('{"a":1,"a":2}'))).text).toContain("bad_json");
  expect(server.calls()).toEqual([]);
  expect((await post(pay(), { host: "gateway.test", origin: "https://gateway.test" })).status).toBe(200);
  expect(server.calls()).toHaveLength(1);
});

test.each(ERAS)("the official %s client works with a key", async (era) => {
  const { url } = await setUp();
  expect(textOf(await (await connectClient(url, era, { key: "key-a" })).call("pay", { a: 1 }))).toBe('{"a":1}');
  await expect(connectClient(url, era)).rejects.toThrow();
});

test("a session and a request's state are of no use with another key", async () => {
  const { server, url, post } = await setUp();
  const { client } = await connectClient(url, "legacy", { key: "key-a" });
  const session = { "mcp-session-id": client.transport.sessionId, "mcp-protocol-version": "2025-11-25" };
  expect((await post(callLine("pay", "{}"), { ...session, authorization: "Bearer key-b" })).status).toBe(404);
  expect(server.calls()).toEqual([]);

  const { requestState } = JSON.parse((await post(pay('{"ask":"Sure?"}'))).text).result;
  const retry = pay(
    '{"ask":"Sure?"}',
    `,"requestState":"${requestState}","inputResponses":{"answer":{"action":"decline"}}`,
  );
  expect((await post(retry, { authorization: "Bearer key-b" })).text).toContain("Invalid or expired requestState");
  expect((await post(retry)).text).toContain("decline");
});

test("each key's user is context.user, with a conversation of their own", async () => {
  const server = rawServer([open("pay")]);
  const policy = `
tools:
  pay:
    rules: [{ id: own, says: Only your own., require: args.owner == context.user }]
    limits: [{ id: once, says: Once., max: 1 }]`;
  const { gateway, outcomes } = await startGateway(server, policy);
  const url = await serveGateway(gateway, { authenticate: async (token) => KEYS.get(token) });
  const [ada, bob] = [
    await connectClient(url, "legacy", { key: "key-a" }),
    await connectClient(url, "modern", { key: "key-b" }),
  ];
  await bob.call("pay", { owner: "ada" });
  await ada.call("pay", { owner: "ada" });
  await ada.call("pay", { owner: "ada", again: true });
  await bob.call("pay", { owner: "bob" });
  expect([outcomes(), server.calls().length]).toEqual([["policy", "ok", "rate_limit", "ok"], 2]);
});
