import { expect, test } from "vitest";
import { connectClient, open, rawServer, startGateway } from "./gateway.fixture.js";

const POLICY = "tools: { pay: {} }";

test("switching prompts on opens neither resources nor their completions", async () => {
  const server = rawServer([open("pay")], { resource: "note://a" });
  const { gateway } = await startGateway(server, POLICY, { features: ["prompts"] });
  const { client } = await connectClient(gateway);
  const before = server.received().length;
  expect(Object.keys(client.getServerCapabilities()).sort()).toEqual(["completions", "logging", "prompts", "tools"]);
  await expect(client.readResource({ uri: "note://a" })).rejects.toMatchObject({ code: -32601 });
  const completion = { ref: { type: "ref/resource", uri: "note://{id}" }, argument: { name: "id", value: "" } };
  await expect(client.complete(completion)).rejects.toMatchObject({ code: -32602 });
  expect(server.received().slice(before)).toEqual([]);
});

test("the resources of several servers form one list, and each is read from the server that has it", async () => {
  const servers = ["a", "b"].map((name) => ({ ...rawServer([open("pay")], { resource: `note://${name}` }), name }));
  const { gateway } = await startGateway(servers, "tools: { a__pay: {} }", { features: ["resources"] });
  const { client } = await connectClient(gateway, "modern");
  expect((await client.listResources()).resources.map(({ uri }) => uri)).toEqual(["note://a", "note://b"]);
  expect((await client.listResourceTemplates()).resourceTemplates).toEqual([]);
  expect((await client.readResource({ uri: "note://b" })).contents).toEqual([{ uri: "note://b", text: "found" }]);
  await expect(client.readResource({ uri: "note://c" })).rejects.toThrow();
});
