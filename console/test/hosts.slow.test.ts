import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { postgresBin, startPostgres } from "../../src/store/postgres.fixture.js";
import { hasChromium } from "../../test/browser.js";
import { checkrein, ROOT, scratch } from "../../test/cli.js";
import { available } from "../../test/parts.js";
import { button, calls, consoleUnderTest, link, listed, shows, type } from "./browser.fixture.js";
import { DESK } from "./service.fixture.js";

// It shares its name and a rule's id with an agent of the service, whose rule says something else.
const POLICY = `
version: 1
name: desk
tools:
  send:
    rules:
      - { id: large, says: A person approves more than 5., require: args.amount <= 5, otherwise: ask }
      - { id: ceiling, says: One message is at most 50., require: args.amount <= 50 }
    limits:
      - { id: sent, says: At most 100 is sent a day., sum: args.amount, across: all, within: 24h, max: 100 }
`;

describe.runIf(hasChromium && available("PostgreSQL", postgresBin))(
  "on PostgreSQL, with two workers and a gateway",
  () => {
    let postgres: Awaited<ReturnType<typeof startPostgres>> | undefined;
    afterAll(() => postgres?.stop());
    async function database() {
      postgres = await startPostgres();
      return postgres.database();
    }
    const { service, visit } = consoleUnderTest([DESK], { database, workers: 2 });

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
      await shows(page, /desk \(MCP gateway\).*A person approves more than 5.*amount 9/);
      await link(page, "Rule: large").click();
      await shows(page.locator(".wanted"), "args.amount <= 5");
      await page.goBack();
      await button(page, "Approve").click();
      await shows(page, "It runs when its MCP client asks for it");
      expect(mcp.received()).toBe(0);
      await mcp.call({ amount: 9 });
      await shows(page, "It ran and succeeded.");
      expect(mcp.received()).toBe(1);
    });

    test("a write that broke off behind the gateway offers no reference, and gives its sum back at once", async () => {
      const mcp = gateway();
      await mcp.call({ amount: 1, exit: 1 });
      const page = await visit("/approvals/unknown", { key: await service.key("bo", "approver") });
      await shows(page, "this conversation cannot repeat it");
      expect(await page.getByRole("article").innerText()).not.toContain("Reference");
      await mcp.call({ amount: 1, exit: 1 });
      expect(mcp.received()).toBe(1);
      const meters = await visit("/policy/desk?host=mcp", { key: await service.key("bo", "approver") });
      await shows(meters, "In all 10 of 100");
      await button(page, "It did not happen").click();
      await shows(page, "recorded as not having happened by you");
      await meters.reload();
      await shows(meters, "In all 9 of 100");
    });

    test("the gateway's denials are listed, filtered and counted apart from those of an agent of its name", async () => {
      await gateway().call({ amount: 70 });
      const key = await service.key("root", "admin");
      await service.ask(key, "desk", "hello");
      await service.ask(key, "desk", 'pay {"amount":5000}');
      const page = await visit("/conversations", { key });
      await listed(page).toEqual(['pay {"amount":5000}', "hello", "mcp:desk:default"]);
      await page.getByLabel("Denials").selectOption("With a denial");
      await listed(page).toEqual(['pay {"amount":5000}', "mcp:desk:default"]);
      await page.getByRole("combobox", { name: "Host" }).selectOption("MCP gateway");
      await listed(page).toEqual(["mcp:desk:default"]);
      await shows(page.getByRole("table"), /\d denials? MCP gateway desk/);
      await link(page, "mcp:desk:default").click();
      await shows(page, /send Held for approval.*See the decision.*Approved by ann.*send Denied.*amount 70/);
      await page.getByRole("main").getByRole("link", { name: "Conversations" }).click();
      await listed(page).toEqual(["mcp:desk:default"]);

      const rule = (says: string) => page.getByRole("listitem").filter({ hasText: says });
      await link(page, "Policy").click();
      await shows(rule("One payment is at most 1000."), "1 denied");
      await shows(rule("A person approves more than 100."), "Stopped nothing");
      await link(page, "desk (MCP gateway)").click();
      await shows(rule("One message is at most 50."), "1 denied");
      await shows(rule("A person approves more than 5."), "1 held");
    });

    test("a run that a worker held is approved here, and goes on after one of the two is killed", async () => {
      const asker = await visit("/ask", { key: await service.key("uma") });
      await type(asker, 'pay {"to":"before","amount":5}\npay {"to":"after","amount":500}\ngate {"name":"end"}');
      await shows(asker, "Needs approval");
      await service.workers[0].kill();
      const approver = await visit("/approvals", { key: await service.key("cy", "approver") });
      await button(approver, "Approve").click();
      await shows(approver, "It ran and succeeded.");
      await shows(asker, "gate Running");
      service.makeFile("end");
      await shows(asker, "Answered");
      expect(await calls(asker)).toEqual([
        "pay Allowed",
        "pay Held for approval",
        "Approved by cy",
        "pay Allowed",
        "gate Allowed",
      ]);
      expect([service.paid("before").length, service.paid("after").length]).toEqual([1, 1]);
    });
  },
);
