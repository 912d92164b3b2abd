import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hasChromium } from "../../test/browser.js";
import { checkrein, ROOT, scratch } from "../../test/cli.js";
import { button, calls, consoleUnderTest, eventually, link, shows, type } from "./browser.fixture.js";
import { DESK } from "./service.fixture.js";

// It shares its name and a rule's id with an agent of the service, whose rule says something else.
const POLICY = `
version: 1
name: desk
tools:
  send:
    rules:
      - { id: large, says: A person approves more than 5., require: args.amount <= 5, otherwise: ask }
`;

describe.runIf(hasChromium)("with other processes", () => {
  const { service, visit } = consoleUnderTest([DESK, "--lease", "2"]);

  /** Each call starts a gateway on the service's database, as a client that comes and goes would. */
  function gateway() {
    const folder = scratch();
    const [policy, log] = [join(folder, "policy.yaml"), join(folder, "log")];
    writeFileSync(policy, POLICY);
    const properties = { amount: { type: "number" }, exit: { type: "number" } };
    const tools = [{ name: "send", inputSchema: { type: "object", properties } }];
    const server = [
      process.execPath,
      join(ROOT, "src/hosts/mcp/raw-server.fixture.mjs"),
      JSON.stringify({ tools, log }),
    ];
    return {
      call(args: object) {
        const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "send", arguments: args } };
        const input = `${JSON.stringify(request)}\n`;
        return checkrein(["mcp", "--policy", policy, "--db", service.db, "--wait", "1", "--", ...server], { input });
      },
      received: () => readFileSync(log, "utf8").split('"tools/call"').length - 1,
    };
  }

  test("a call that the MCP gateway holds is approved here, and runs when its client asks again", async () => {
    const mcp = gateway();
    await mcp.call({ amount: 9 });
    const page = await visit("/approvals", { key: await service.key("ann", "approver") });
    await shows(page, /MCP gateway desk.*A person approves more than 5.*amount 9/);
    expect(await link(page, /^Rule/).count()).toBe(0);
    await button(page, "Approve").click();
    await shows(page, "It runs only if its MCP client asks for it before");
    expect(mcp.received()).toBe(0);
    await mcp.call({ amount: 9 });
    await shows(page, "It ran and succeeded.");
    expect(mcp.received()).toBe(1);
  });

  test("a write that broke off behind the gateway offers no reference, since its server got none", async () => {
    const mcp = gateway();
    await mcp.call({ amount: 1, exit: 1 });
    const page = await visit("/approvals/unknown", { key: await service.key("bo", "approver") });
    await shows(page, "the gateway denies the same call");
    expect(await page.getByRole("article").innerText()).not.toContain("Reference");
    await mcp.call({ amount: 1, exit: 1 });
    expect(mcp.received()).toBe(1);
    await button(page, "It happened").click();
    await shows(page, "recorded as having happened by you");
  });

  test("a run that is watched goes on after the service is killed, with each step shown once", async () => {
    const page = await visit("/ask", { key: await service.key("uma") });
    await type(page, 'pay {"to":"before","amount":5}\ngate {"name":"crash"}\necho {"n":1}');
    await eventually(() => calls(page)).toEqual(["pay Allowed", "gate Running"]);
    await service.crash();
    await shows(page, /Reconnecting….*The service cannot be reached/);
    service.openGate("crash");
    await service.restart();
    await shows(page, "Answered");
    expect(await calls(page)).toEqual(["pay Allowed", "gate Allowed", "echo Allowed"]);
    expect(service.paid("before")).toHaveLength(1);
  });
});
