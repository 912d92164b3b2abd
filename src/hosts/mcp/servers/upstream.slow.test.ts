import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/cli.js";
import { connectClient, envelope, open, rawServer, startGateway, textOf } from "../gateway.fixture.js";
import { peekCapabilities } from "../index.js";

const POLICY = "tools: { look: { effect: read } }";
const elicit = () => ({ action: "decline" });
const sent = (server, wanted) => server.received().flatMap(({ method, params }) => (method === wanted ? [params] : []));

test("a 2025 server is told only what each client can do, and clients that are alike share a session", async () => {
  const server = rawServer([open("look")]);
  const { gateway } = await startGateway(server, POLICY);
  await (await connectClient(gateway, "legacy", { capabilities: { roots: {} } })).call("look");
  for (const era of ["legacy", "modern"]) await (await connectClient(gateway, era, { elicit })).call("look");
  expect(sent(server, "initialize").map(({ capabilities }) => capabilities)).toEqual([
    {},
    { elicitation: { form: {} } },
  ]);
  expect(server.calls()).toHaveLength(3);
});

test("a policy may name a tool that the server shows only to a client that can be asked", async () => {
  const { gateway } = await startGateway(
    rawServer([open("look")], { asking: open("ask") }),
    "tools: { look: {}, ask: {} }",
  );
  expect(await (await connectClient(gateway, "legacy", { elicit })).names()).toEqual(["look", "ask"]);
});

test("a server that cannot run twice serves every client from its first session", async () => {
  const { gateway, logs } = await startGateway(rawServer([open("look")], { lock: join(scratch(), "lock") }), POLICY);
  expect(textOf(await (await connectClient(gateway, "legacy", { elicit })).call("look"))).toBe("{}");
  expect(logs).toEqual([expect.stringContaining("share its first session")]);
});

test.each([
  ["2025", { capabilities: { sampling: {} } }],
  ["2026", { _meta: envelope({ sampling: {} }) }],
])("the capabilities in a first message of %s are known before it is read", async (_, params) => {
  const line = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "any", params })}\n`;
  const input = new PassThrough().end(line);
  expect(await peekCapabilities(input)).toEqual({ sampling: {} });
  expect((await input.toArray()).join("")).toBe(line);
});

test("a client's log level reaches the server", async () => {
  const server = rawServer([open("look")]);
  const { client, call } = await connectClient((await startGateway(server, POLICY)).gateway);
  for (const level of ["debug", "error"]) {
    await client.setLoggingLevel(level);
    await call("look");
  }
  expect(sent(server, "logging/setLevel")).toEqual([{ level: "debug" }, { level: "error" }]);
});
