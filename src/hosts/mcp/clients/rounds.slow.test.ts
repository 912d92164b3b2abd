import { join } from "node:path";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { describe, expect, test } from "vitest";
import { ROOT, scratch } from "../../../../test/cli.js";
import {
  connectClient,
  ERAS,
  envelope,
  linesOf,
  node,
  open,
  rawClient,
  rawServer,
  serve,
  serveGateway,
  startGateway,
  textOf,
  until,
} from "../gateway.fixture.js";
import { shop } from "../shop-server.fixture.mjs";

const POLICY = `
tools:
  totals: { effect: read }
  refund:
    repeatable: true
    limits: [{ id: total, says: At most 100., sum: args.amount, max: 100 }]`;

async function shopBehindGateway(over = "http") {
  const file = join(scratch(), "paid");
  const server =
    over === "stdio"
      ? node(join(ROOT, "src/hosts/mcp/shop-server.fixture.mjs"), file)
      : { url: (await serve(createMcpHandler(() => shop(file), { legacy: "reject" }).fetch)).url, headers: {} };
  return { ...(await startGateway(server, POLICY)), paid: () => linesOf(file) };
}

const elicit = ({ message }) => ({ action: "accept", content: { note: message.toLowerCase() } });

describe.each(["stdio", "http"])("a 2026 server over %s", (over) => {
  test.each(ERAS)("asks a %s client twice, and the write runs and counts once", async (era) => {
    const { gateway, paid, outcomes } = await shopBehindGateway(over);
    for (const to of [gateway, await serveGateway(gateway)]) {
      const { call, names } = await connectClient(to, era, { elicit });
      expect(await names()).toEqual(["refund", "totals"]);
      expect(textOf(await call("refund", { amount: 50, region: "eu" }))).toBe("Paid 50: note 1?,note 2?");
      expect((await call("totals")).structuredContent).toEqual(era === "modern" ? [1, 2] : { result: [1, 2] });
    }
    expect(textOf(await (await connectClient(gateway, era)).call("refund", { amount: 1 }))).toContain("over_limit");
    expect(paid()).toEqual(["50", "50"]);
    expect(outcomes()).toEqual(["ok", "ok", "ok", "ok", "over_limit"]);
  });
});

test.each(ERAS)("a 2025 server's question reaches a %s client within one call", async (era) => {
  const server = rawServer([open("pay")]);
  const { gateway, outcomes } = await startGateway(server, "tools: { pay: { repeatable: true } }");
  const { call } = await connectClient(gateway, era, { elicit });
  expect(JSON.parse(textOf(await call("pay", { ask: "WHY?" })))).toEqual({
    action: "accept",
    content: { note: "why?" },
  });
  const unable = await connectClient(gateway, era);
  expect(JSON.parse(textOf(await unable.call("pay", { ask: "WHO?" }))).code).toBe(-32021);
  expect(server.calls()).toHaveLength(2);
  expect(outcomes()).toEqual(["ok", "ok"]);
});

test("a 2025 server's question is not shown to a client that it may not be meant for", async () => {
  const server = rawServer([open("look")]);
  const { gateway } = await startGateway(server, "tools: { look: { effect: read } }");
  const asked = [];
  const options = { elicit: (params) => asked.push(params) && { action: "decline" } };
  const [one, other] = [
    await connectClient(gateway, "legacy", options),
    await connectClient(gateway, "legacy", options),
  ];
  void other.call("look", { hang: true }).catch(() => {});
  await until(() => expect(server.calls()).toHaveLength(1));
  expect(textOf(await one.call("look", { ask: "Your PIN?" }))).toContain("cannot tell which client");
  expect(asked).toEqual([]);
});

describe("request state", () => {
  async function setUp() {
    const started = await shopBehindGateway();
    const send = rawClient(started.gateway);
    const refund = async (amount, requestState = undefined) => {
      const inputResponses = requestState && { why: { action: "accept", content: { note: "n" } } };
      const params = {
        name: "refund",
        arguments: { amount },
        requestState,
        inputResponses,
        _meta: envelope({ elicitation: {} }),
      };
      const { result, error } = JSON.parse(
        await send(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })),
      );
      return result ?? error;
    };
    return { ...started, refund };
  }

  test("works once, and only for the request that it came from", async () => {
    const { refund, paid } = await setUp();
    const { requestState: first } = await refund(10);
    for (const [amount, state] of [
      [99, first],
      [10, `${first}x`],
      [10, '["a","b"]'],
      [10, 7],
    ]) {
      expect(await refund(amount, state)).toMatchObject({ code: -32602 });
    }
    const { requestState: second } = await refund(10, first);
    expect(await refund(10, first)).toMatchObject({ code: -32602 });
    expect(textOf(await refund(10, second))).toBe("Paid 10: n,n");
    expect(await refund(10, second)).toMatchObject({ code: -32602 });
    expect(paid()).toEqual(["10"]);
  });

  test("may be lost: the same write sent afresh goes on where it stood", async () => {
    const { refund, paid, outcomes } = await setUp();
    const lost = await refund(60, (await refund(60)).requestState);
    const again = await refund(60);
    expect(again.inputRequests).toEqual(lost.inputRequests);
    expect(await refund(60, lost.requestState)).toMatchObject({ code: -32602 });
    await refund(60, again.requestState);
    expect([paid(), outcomes()]).toEqual([["60"], ["ok"]]);
  });
});
