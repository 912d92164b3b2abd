import { describe, expect, test } from "vitest";
import {
  callLine,
  connectClient,
  ERAS,
  envelope,
  open,
  rawClient,
  rawServer,
  serveGateway,
  startGateway,
  textOf,
  until,
} from "./gateway.fixture.js";

const POLICY = "tools: { look: { effect: read }, pay: {} }";
const tools = [open("look"), open("pay")];
const RESULT =
  '{"content":[{"type":"image","data":"AAAA","mimeType":"image/png","vendor":1}],' +
  '"structuredContent":{"id":9007199254740993,"rate":0.12345678901234567890},"_meta":{"a":1},"own":true}';

test("a result passes unchanged, with its long numbers, images and unknown fields", async () => {
  const { gateway } = await startGateway(rawServer(tools), POLICY);
  const args = JSON.stringify({ raw: RESULT });
  expect(await rawClient(gateway)(callLine("look", args))).toContain(`"result":${RESULT}`);

  const modern = callLine("look", args, `,"_meta":${JSON.stringify(envelope())}`);
  expect(await rawClient(gateway)(modern)).toContain(RESULT.slice(0, RESULT.indexOf(',"_meta"')));
});

test("long numbers pass over HTTP too, on both sides and in both generations", async () => {
  const inner = await startGateway(rawServer(tools), POLICY);
  const { gateway } = await startGateway({ url: await serveGateway(inner.gateway), headers: {} }, POLICY);
  const args = JSON.stringify({ raw: RESULT });
  for (const progress of ["", ',"_meta":{"progressToken":1}']) {
    const url = await serveGateway(gateway);
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 0, method: "initialize", params });
    const session = (await fetch(url, { method: "POST", headers, body })).headers.get("mcp-session-id");
    const reply = await fetch(url, {
      method: "POST",
      headers: { ...headers, "mcp-session-id": session },
      body: callLine("look", args, progress),
    });
    expect(await reply.text()).toContain('"structuredContent":{"id":9007199254740993,"rate":0.12345678901234567890}');
  }
});

describe("facts", () => {
  const outputSchema = {
    type: "object",
    properties: { id: { type: "integer" }, at: { type: "string", format: "date-time" } },
    required: ["id"],
  };
  const wrapping = { type: "object", properties: { result: { type: "string" } }, required: ["result"] };
  const FACTS = `
groups:
  lookups: { tools: [look, typed, wrapped], effect: read, remember: [{ as: orders, key: result.id }] }
tools:
  pay: { needs: { order: "orders[args.id]" } }`;
  const structured = (id) => `{"content":[{"type":"text","text":"{\\"id\\":0}"}],"structuredContent":{"id":${id}}}`;
  const text = (id, more = "") => `{"content":[{"type":"text","text":"{\\"id\\":${id}}"}]${more}}`;

  async function setUp() {
    const server = rawServer([...tools, open("typed", { outputSchema }), open("wrapped", { outputSchema: wrapping })]);
    const { gateway } = await startGateway(server, FACTS);
    const send = rawClient(gateway);
    const look = (name, raw) => send(callLine(name, JSON.stringify({ raw })));
    const pays = async (id) => !JSON.parse(await send(callLine("pay", `{"id":${id}}`))).result.isError;
    const paid = () => server.calls().flatMap(({ name, arguments: { id } }) => (name === "pay" ? [id] : []));
    return { look, pays, paid, send };
  }

  test("come from structured content, else from the text, and never from an error", async () => {
    const { look, pays, paid } = await setUp();
    await look("look", structured(1));
    await look("look", text(2));
    await look("look", text(3, ',"isError":true'));
    for (const id of [0, 1, 2, 3]) await pays(id);
    expect(paid()).toEqual([1, 2]);
  });

  test("come from the text when structured content is null, or is a Python server's wrapped string", async () => {
    const { look, pays, paid } = await setUp();
    await look("look", text(1, ',"structuredContent":null'));
    await look("wrapped", text(2, ',"structuredContent":{"result":"{\\"id\\":2}"}'));
    for (const id of [1, 2]) await pays(id);
    expect(paid()).toEqual([1, 2]);
  });

  test("hold a long integer as its digits, which no rounded id matches", async () => {
    const { look, pays, paid } = await setUp();
    await look("typed", structured("9007199254740993"));
    await look("look", text("9007199254740997"));
    for (const id of ["9007199254740992", "9007199254740996", '"9007199254740993"', '"9007199254740997"'])
      await pays(id);
    expect(paid()).toEqual(["9007199254740993", "9007199254740997"]);
  });

  test("do not come from a result that breaks its output schema, which still reaches the client", async () => {
    const { look, pays, paid } = await setUp();
    expect(await look("typed", structured('"A1"'))).toContain('"structuredContent":{"id":"A1"}');
    expect(await pays('"A1"')).toBe(false);
    expect(paid()).toEqual([]);
  });

  test("that were dropped are named, with the reason, when a call needs them", async () => {
    const { look, paid, send } = await setUp();
    await look("typed", structured('7,"at":"2026-01-05T10:00:00"'));
    expect(await send(callLine("pay", '{"id":7}'))).toMatch(/missing_fact.*result of typed could not be read.*\bat\b/);
    expect(paid()).toEqual([]);
  });
});

test("a server's protocol error passes, and only one that may follow an effect leaves the write in doubt", async () => {
  const server = rawServer(tools);
  const { gateway, outcomes } = await startGateway(server, POLICY);
  const { call } = await connectClient(gateway);
  for (const error of [-32602, -32602, -32603]) {
    await expect(call("pay", { error })).rejects.toMatchObject({ code: error, data: { why: "script" } });
  }
  expect(textOf(await call("pay", { error: -32603 }))).toContain("in_doubt");
  expect(outcomes()).toEqual(["refused", "refused", "tool_error", "in_doubt"]);
  expect(server.calls()).toHaveLength(3);
});

test.each(ERAS)("progress reaches a %s client, and its cancellation reaches the server", async (era) => {
  const server = rawServer(tools);
  const { gateway, outcomes } = await startGateway(server, POLICY);
  for (const to of [gateway, await serveGateway(gateway)]) {
    const { call } = await connectClient(to, era);
    const controller = new AbortController();
    const reports = [];
    const onprogress = (report) => reports.push(report) && controller.abort();
    await expect(call("look", { hang: true }, { signal: controller.signal, onprogress })).rejects.toThrow();
    expect(reports).toEqual([{ progress: 1, total: 2 }]);
    const { id } = server.received().findLast(({ method }) => method === "tools/call");
    await until(() => expect(server.received().at(-1)).toMatchObject({ params: { requestId: id } }));
  }
  expect(outcomes()).toEqual(["aborted", "aborted"]);
});

test("a write that hangs ends at the policy's timeout, and is not sent again", async () => {
  const server = rawServer(tools);
  const { gateway } = await startGateway(server, "tools: { pay: { timeout: 50ms } }");
  const { call } = await connectClient(gateway);
  expect(textOf(await call("pay", { hang: true }))).toContain("may or may not have happened");
  expect(textOf(await call("pay", { hang: true }))).toContain("in_doubt");
  await until(() => expect(server.calls()).toHaveLength(1));
});

test("a reply past the size limit fails its call, and the next one is served", async () => {
  const { gateway } = await startGateway(rawServer(tools), POLICY);
  const { call } = await connectClient(gateway);
  await expect(call("look", { pad: 34_000_000 })).rejects.toThrow("32 MiB");
  expect(textOf(await call("look", { a: 1 }))).toBe('{"a":1}');
});

test("a reply that is nested too deep fails its call with the reason, and the next one is served", async () => {
  const { gateway } = await startGateway(rawServer(tools), POLICY);
  const { call } = await connectClient(gateway);
  expect(textOf(await call("look", { deep: "result" }))).toContain("limit of 200 levels");
  expect(textOf(await call("pay", { deep: "result" }))).toMatch(/200 levels.*may or may not have happened/s);
  await expect(call("look", { deep: "error" })).rejects.toMatchObject({ code: -32602 });
  expect(textOf(await call("look", { a: 1 }))).toBe('{"a":1}');
});

test("a write that has just succeeded is not sent again", async () => {
  const server = rawServer(tools);
  const { call } = await connectClient((await startGateway(server, POLICY)).gateway);
  await call("pay", { amount: 5 });
  expect(textOf(await call("pay", { amount: 5 }))).toContain("duplicate");
  expect(server.calls()).toHaveLength(1);
});
