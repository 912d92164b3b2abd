import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { callLine, envelope, open, pipes, rawServer, startGateway, until } from "../gateway.fixture.js";
import { Backlog } from "./backlog.js";
import { HttpEndpoint } from "./http.js";

const POLICY = "tools: { look: { effect: read } }";
const FLOOD = 1_500;
const LIMIT = 4.1 * 1024 * 1024;
const meta = JSON.stringify({ ...envelope(), "io.modelcontextprotocol/logLevel": "debug" });
const line = callLine("look", `{"flood":${FLOOD}}`, `,"_meta":${meta}`);

test("over stdio, little waits for a client that has paused, and it still gets its reply", async () => {
  const { gateway, outcomes } = await startGateway(rawServer([open("look")]), POLICY);
  const { input, output } = pipes(gateway);
  input.write(`${line}\n`);
  await until(() => expect(outcomes()).toEqual(["ok"]));
  expect(output.writableLength).toBeLessThan(LIMIT);
  let notifications = 0;
  for await (const text of createInterface({ input: output })) {
    if (JSON.parse(text).result) break;
    notifications += 1;
  }
  expect(notifications).toBeGreaterThan(400);
});

test("over HTTP too", async () => {
  const { gateway, outcomes } = await startGateway(rawServer([open("look")]), POLICY);
  const headers = {
    host: "localhost",
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": "look",
  };
  const request = new Request("http://localhost/mcp", { method: "POST", headers, body: line });
  const response = await new HttpEndpoint(gateway, { hosts: [] }).fetch(request);
  await until(() => expect(outcomes()).toEqual(["ok"]));
  const text = await response.text();
  expect([text.length > LIMIT / 2, text.length < LIMIT]).toEqual([true, true]);
  expect(text.slice(-500)).toContain('"result"');
});

test("past the limit a notice of change still passes once, and everything does when the client has caught up", () => {
  const backlog = new Backlog();
  const admits = (method, unread) => backlog.admits(method, { method, unread });
  backlog.admits("x".repeat(5e6), { method: "notifications/message", unread: 0 });
  const changed = "notifications/tools/list_changed";
  expect([admits("notifications/progress", 6e6), admits(changed, 6e6), admits(changed, 6e6)]).toEqual([
    false,
    true,
    false,
  ]);
  expect([admits("notifications/progress", 0), admits(changed, 0)]).toEqual([true, true]);
});
