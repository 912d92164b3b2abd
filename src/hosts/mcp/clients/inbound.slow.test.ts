import { expect, test } from "vitest";
import { callLine, envelope, open, rawClient, rawServer, startGateway, textOf } from "../gateway.fixture.js";

const properties = { id: { type: "integer" }, amount: { type: "number" }, note: { type: "string" } };
const tools = [{ name: "pay", inputSchema: { type: "object", properties } }, open("wipe")];
const POLICY = `
tools:
  pay:
    repeatable: true
    rules: [{ id: small, says: At most 10., require: "args.?amount.orValue(0) <= 10" }]`;

async function setUp() {
  const server = rawServer(tools);
  const { gateway } = await startGateway(server, POLICY);
  const send = rawClient(gateway);
  return { server, send: async (line) => JSON.parse(await send(line)) };
}

test("the guard reads the arguments as the client wrote them", async () => {
  const { server, send } = await setUp();
  for (const [text, code] of [
    ['{"amount":9000,"amount":1}', "bad_json"],
    ['{"amount":9000,"\\u0061mount":1}', "bad_json"],
    ['{"id":9007199254740993}', "bad_json"],
    ['{"amount":1e999}', "bad_json"],
    ['{"note":"\\ud800"}', "bad_json"],
    [`{"note":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, "bad_json"],
    [`{"note":"${"x".repeat(1_100_000)}"}`, "bad_json"],
    ['{"amount":"1"}', "bad_args"],
    ['{"admin":true}', "bad_args"],
    ['{"__proto__":{"amount":1}}', "bad_args"],
    ["[1]", "bad_args"],
    ['{"amount":11}', "policy"],
  ]) {
    const { result } = await send(callLine("pay", text));
    expect([result.isError, JSON.parse(textOf(result)).error], text.slice(0, 40)).toEqual([true, code]);
  }
  expect(server.calls()).toEqual([]);
});

test("the server gets the checked arguments, and nothing else that the client sent", async () => {
  const { server, send } = await setUp();
  const meta = { "checkrein/arguments": '{"amount":2}', role: "admin", traceparent: "00-1-2-01" };
  await send(
    callLine("pay", '"{\\"amount\\":1,\\"note\\":null}"', `,"task":{},"extra":1,"_meta":${JSON.stringify(meta)}`),
  );
  await send(callLine("pay", "null"));
  await send('\ufeff{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay"}}\r');
  expect(server.calls()).toEqual([
    { name: "pay", arguments: { amount: 1 }, _meta: { traceparent: "00-1-2-01" } },
    { name: "pay", arguments: {} },
    { name: "pay", arguments: {} },
  ]);
});

test.each([
  ["2025", ""],
  ["2026", `,"_meta":${JSON.stringify(envelope())}`],
])("no envelope of %s takes a call around the guard", async (_, meta) => {
  const { server, send } = await setUp();
  const before = server.received().length;
  const request = (method, params = '"name":"wipe"') =>
    `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{${params}${meta}}}`;
  for (const [line, code] of [
    [callLine("wipe", "{}", meta), -32602],
    [callLine("PAY", "{}", meta), -32602],
    [callLine("wipe", "{}", `${meta},"name":"pay"`), -32600],
    [callLine("pay", '{"amount":99}', `${meta},"\\u0061rguments":{}`), -32600],
    [request("tools/call").replace(/}$/, ',"method":"ping"}'), -32600],
    [request("tools/call").replace(/}$/, ',"params":{"name":"pay"}}'), -32600],
    [`[${callLine("pay", "{}", meta)}]`, -32600],
    [`${callLine("pay", "{}", meta)}${callLine("wipe", "{}", meta)}`, -32700],
    [request("tools/call", '"name":["pay"]'), -32602],
    [request("tools/call").replace('"2.0"', '"1.0"'), -32600],
    [callLine("pay", "{}", `${meta},"more":${"[".repeat(5_000)}${"]".repeat(5_000)}`), -32600],
    [request("Tools/Call"), -32601],
    [request("tasks/get", '"taskId":"1"'), -32601],
    [request("vendor/run"), -32601],
    [request("resources/read", '"uri":"file:///secret"'), -32601],
    [request("prompts/get"), -32601],
    [request("completion/complete"), -32601],
  ]) {
    expect((await send(line)).error?.code, line).toBe(code);
  }
  const unanswerable = callLine("pay", "{}", meta).replace('"id":1,', "");
  expect((await send(`${unanswerable}\n${request("vendor/run")}`)).error.code).toBe(-32601);
  expect(server.received().slice(before)).toEqual([]);
});

test("a message past the size limit is refused under its id, and the next one is served", async () => {
  const { server, send } = await setUp();
  const refused = await send(callLine("pay", `{"note":"${"x".repeat(5_000_000)}"}`));
  expect(refused).toMatchObject({ id: 1, error: { code: -32600, message: expect.stringContaining("4 MiB") } });
  expect(textOf((await send(callLine("pay", '{"amount":1}'))).result)).toBe('{"amount":1}');
  expect(server.calls()).toHaveLength(1);
});
