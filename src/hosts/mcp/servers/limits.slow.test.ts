import { expect, test } from "vitest";
import { connectClient, open, rawServer, startGateway, textOf } from "../gateway.fixture.js";
import { ChildTransport } from "./child.js";

const POLICY = "tools: { look: { effect: read } }";

test.each(["flat", "deep"])("a list of large %s definitions ends at its limit", async (endless) => {
  await expect(startGateway(rawServer([], { endless }), POLICY)).rejects.toThrow("32 MiB");
});

test("a server's questions past the limit are refused", async () => {
  const { gateway } = await startGateway(rawServer([open("look")]), POLICY, {
    expected: { elicitation: { form: {} } },
  });
  let asked = 0;
  const { call } = await connectClient(gateway, "legacy", { elicit: () => new Promise(() => (asked += 1)) });
  expect(textOf(await call("look", { questions: 300 }))).toContain("100 questions are open already.");
  expect(asked).toBe(100);
});

test("nothing more is sent to a server that has stopped reading", async () => {
  const transport = new ChildTransport(rawServer([]), () => {});
  await transport.start();
  const send = (args) => transport.send({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { arguments: args } });
  await new Promise((resolve) => {
    transport.onmessage = resolve;
    send({ deaf: true });
  });
  const sent = await Promise.allSettled(Array.from({ length: 40 }, () => send({ text: "x".repeat(2 ** 20) })));
  expect(sent.filter(({ status }) => status === "fulfilled")).toHaveLength(32);
  expect(sent.at(-1).reason.message).toBe("The server does not read its input.");
  await transport.close();
});
