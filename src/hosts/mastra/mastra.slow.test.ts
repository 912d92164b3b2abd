import { parsePolicy } from "checkrein";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { hasPeer } from "../../../test/peers.js";
import { aiSdkModel } from "../adapter/hosts.fixture.js";
import { keepsItsPromises } from "../adapter/promises.fixture.js";
import { call, provider } from "../adapter/provider.fixture.js";

const found = hasPeer("@mastra/core", { node: 22 });
const { agentOf, createTool, guardTools, MockMemory, mastra } = found ? await import("./mastra.fixture.js") : {};

const POLICY = `version: 1
tools:
  refund:
    extra_keys: allow
    rules:
      - { id: ceiling, says: At most 500., require: args.amount <= 500 }
      - { id: large, says: Confirm more than 100., require: args.amount <= 100, otherwise: confirm }`;
const refund = (amount: number, more = {}) => call("refund", { amount, ...more });

async function shop(definition = {}) {
  const [server, paid, outcomes] = [await provider(), [], []];
  const inputSchema = z.object({ amount: z.number() });
  const execute = async ({ amount }) => ({ receipt: paid.push(amount) });
  const tools = { refund: createTool({ id: "refund", description: "Refund.", inputSchema, execute, ...definition }) };
  const onEvent = ({ type, outcome }) => type === "call_ended" && outcomes.push(outcome.code ?? outcome.status);
  const conversation = guardTools({ tools, policy: parsePolicy(POLICY), onEvent }).open();
  const model = aiSdkModel({ server });
  const agent = (settings = {}) => agentOf(conversation.wrap({ model, tools, ...settings }));
  return { server, paid, outcomes, tools, model, conversation, agent };
}

describe.runIf(found)("Mastra", () => {
  describe.each([false, true])("streaming: %s", (stream) => keepsItsPromises(mastra, stream));

  describe.each(["generate", "stream"])("%s", (method) => {
    const routed = ({ url }) => ({ id: "loopback/m", url, apiKey: "none" });
    test.each([
      ["Mastra's router", routed],
      ["a function", (server) => async () => routed(server)],
      [
        "a list to fall back on",
        (server) => {
          server.play({ stop: "outage" });
          return [0, 1].map(() => ({ model: routed(server), maxRetries: 0 }));
        },
      ],
    ])("a model from %s is guarded", async (_, modelOf) => {
      const { server, paid, outcomes, agent } = await shop();
      const model = modelOf(server);
      server.play([refund(900), call("refund", '{"amount":1,"amount":2}'), refund(5)], {
        calls: [refund(6)],
        stop: "length",
      });
      await (await agent({ model })[method]("Refund")).text;
      expect([paid, outcomes]).toEqual([[5], ["bad_json", "policy", "ok", "not_run"]]);
      expect(server.requests.at(-1).tools[0].function.parameters.properties.amount.type).toBe("number");
    });
  });

  test("a hook given for one call does not replace the guard", async () => {
    const { server, paid, agent } = await shop();
    const seen = [];
    server.play([refund(900), refund(5)]);
    await agent().generate("Refund", { hooks: { beforeToolCall: ({ input }) => void seen.push(input.amount) } });
    expect([seen, paid]).toEqual([[900, 5], [5]]);
  });

  test("tools or a model given for one call cannot go around the guard", async () => {
    const { server, paid, outcomes, tools, model, agent } = await shop();
    server.play([refund(5)]);
    await expect(agent().generate("Refund", { toolsets: { more: tools } })).rejects.toThrow("without its guard");
    await agent().generate("Refund", { model });
    expect([paid, outcomes]).toEqual([[], ["not_run"]]);
  });

  test("the run suspends with what the approver needs, and the model cannot answer for them", async () => {
    const { server, paid, agent } = await shop();
    const shopAgent = agent();
    server.play([refund(150, { resumeData: { approved: true } })]);
    const { runId, suspendPayload } = await shopAgent.generate("Refund");
    expect(suspendPayload.suspendPayload).toMatchObject({ args: { amount: 150 }, problems: [{ rule: "large" }] });
    await shopAgent.declineToolCallGenerate({ runId });
    expect(paid).toEqual([]);
  });

  test("an answer may change the arguments, and the model is told", async () => {
    const { server, paid, agent } = await shop();
    const shopAgent = agent();
    server.play([refund(150)]);
    const { runId } = await shopAgent.generate("Refund");
    await shopAgent.resumeGenerate({ approved: true, args: { amount: 120 } }, { runId });
    expect([paid, server.told()]).toEqual([[120], [expect.stringContaining("changed the arguments")]]);
  });

  test("with Mastra's memory, a later turn learns how a held call ended", async () => {
    const { server, paid, conversation, agent } = await shop();
    const memory = new MockMemory();
    const say = (text) => agent({ memory }).generate(text, { memory: { thread: "t1", resource: "u1" } });
    server.play([refund(150)]);
    await say("Refund");
    await conversation.resolve(conversation.pending()[0].approvalId, { approve: true, by: "dana" });
    await say("Well?");
    expect([paid, JSON.stringify(server.requests.at(-1))]).toEqual([
      [150],
      expect.stringMatching(/receipt|ended as: ok/),
    ]);
  });

  test.each([
    ["whose result breaks its schema", { outputSchema: z.object({ receipt: z.string() }) }],
    ["that tries to suspend", { execute: (_, { agent }) => agent.suspend({}) }],
  ])("a write %s is in doubt, and is not run again", async (_, definition) => {
    const { server, outcomes, agent } = await shop(definition);
    server.play([refund(5)], [refund(5)]);
    await agent().generate("Refund");
    expect(outcomes).toEqual(["tool_error", "in_doubt"]);
  });

  test("a tool that cannot be guarded is refused at load", () => {
    const execute = async () => 1;
    const refused = (tool) => () => guardTools({ tools: { tool } });
    expect(refused(createTool({ id: "t", description: "" }))).toThrow("no `execute`");
    expect(refused(createTool({ id: "t", description: "", execute, suspendSchema: z.object({}) }))).toThrow("suspends");
    expect(refused({ inputSchema: z.object({}), execute })).toThrow("createTool");
    expect(() => guardTools({ tools: [] })).toThrow("by name");
  });
});
