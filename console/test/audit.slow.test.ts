import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { hasChromium } from "../../test/browser.js";
import { checkrein, ROOT, scratch } from "../../test/cli.js";
import { bank, KNOWN } from "./bank.fixture.js";
import {
  button,
  calls,
  consoleUnderTest,
  eventually,
  isInWindow,
  link,
  listed,
  PHONE,
  shows,
  type,
} from "./browser.fixture.js";
import { DESK } from "./service.fixture.js";

describe.runIf(hasChromium)("runs and policy", () => {
  const { service, visit } = consoleUnderTest(["refunds", DESK]);
  const [PAID, DENIED, HELD] = [120, 9000, 350].map((amount) => `Refund ${amount} USD on order A1`);
  const ODD = 'pay {"amount":7}';
  let key: string;
  beforeAll(async () => {
    key = await service.key("root", "admin");
    const [uma, vic, many] = [await service.key("uma"), await service.key("vic"), await service.key("many")];
    await Promise.all(Array.from({ length: 55 }, (_, n) => service.ask(many, "desk", `hello ${n}`)));
    await service.ask(uma, "refunds", PAID);
    await service.ask(uma, "refunds", DENIED);
    await service.ask(vic, "refunds", HELD);
    await service.ask(vic, "desk", ODD);
  });

  test("runs are filtered by agent, user, status and rule, and the address keeps the filters", async () => {
    const page = await visit("/runs", { key });
    await page.getByRole("combobox", { name: "Agent" }).selectOption("refunds");
    await listed(page).toEqual([HELD, DENIED, PAID]);
    await page.getByLabel("User").fill("uma");
    await page.keyboard.press("Enter");
    await listed(page).toEqual([DENIED, PAID]);
    await page.getByLabel("Status").selectOption({ label: "Answered" });
    await page.reload();
    await listed(page).toEqual([PAID]);
    await link(page, PAID).click();
    await page.getByRole("main").getByRole("link", { name: "Runs" }).click();
    await listed(page).toEqual([PAID]);
    await page.getByLabel("Rule").selectOption("large");
    await shows(page, "No run matches");
    await link(page, "Clear filters").click();
    await page.getByLabel("Rule").selectOption("large");
    await listed(page).toEqual([HELD]);
  });

  test("the list draws one page at a time, and its pages hold every run once", async () => {
    const page = await visit("/runs?user=many", { key });
    const shown = () => page.getByRole("table").getByRole("link").allInnerTexts();
    await listed(page).toHaveLength(50);
    const first = await shown();
    await link(page, "Older runs").click();
    await listed(page).toHaveLength(5);
    expect(new Set([...first, ...(await shown())]).size).toBe(55);
    await page.goBack();
    await listed(page).toEqual(first);
  });

  test("a run has a link of its own, and its export replays to the same verdict", async () => {
    const list = await visit("/runs?user=uma", { key });
    const page = await visit(await link(list, DENIED).getAttribute("href"), { key });
    await eventually(() => calls(page)).toEqual(["get_order Allowed", "refund Denied", "finish Allowed"]);
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export for replay").click()]);
    const file = join(scratch(), download.suggestedFilename());
    await download.saveAs(file);
    const policy = join(ROOT, "src/agents/refunds/policy.yaml");
    const { stdout } = await checkrein(["replay", policy, file, "--tools", "refunds", "--json"]);
    expect(JSON.parse(stdout).conversations[0].calls.map(({ verdict }) => verdict)).toEqual(["allow", "deny", "allow"]);

    await link(page, "As it was for this run").click();
    await shows(page, /still in force.*max_refund: 500/);
  });

  test("each rule stands beside its condition, with its counts, a chart and a link to its runs", async () => {
    const page = await visit("/policy/refunds", { key });
    const rule = (says: string) => page.getByRole("listitem").filter({ hasText: says });
    await shows(rule("One refund is at most 500."), "args.amount <= max_refund Where max_refund is 500 1 denied");
    await shows(rule("A person approves a refund"), /Asks a person.*1 held/);
    await shows(rule("A refund is more than zero."), "Stopped nothing");
    const meter = rule("never exceed its total").getByRole("meter", { name: "A1" });
    expect(await meter.evaluate(({ value, max }) => [value, max])).toEqual([120, 900]);

    await link(page, "30 days").click();
    await eventually(() => rule("at most 500").getByRole("img").locator("g").count()).toBe(30);
    await link(page, "desk").click();
    await shows(rule("a multiple of 5"), "On trial");
    await link(page, "1 would have denied").click();
    await listed(page).toEqual([ODD]);
    await link(page, ODD).click();
    await shows(page, "On trial, would have stopped this: A payment is a multiple of 5.");
  });

  test("an old conversation is found in the list, opens at its end, and goes on", async () => {
    const many = await service.key("many");
    const page = await visit("/ask", { key: many });
    const older = page.getByRole("navigation", { name: "Your conversations" }).getByRole("link");
    await eventually(() => older.count()).toBe(12);
    await button(page, "Show older conversations").click();
    await eventually(() => older.count()).toBe(55);
    await older.last().click();
    await type(page, Array.from({ length: 5 }, (_, n) => `echo {"n":${n}}`).join("\n"));
    await eventually(() => page.locator(".answer").count()).toBe(2);

    const phone = await visit(await link(page, "Full timeline").first().getAttribute("href"), { key: many, ...PHONE });
    await link(phone, "Continue this conversation").click();
    await eventually(() => calls(phone)).toHaveLength(5);
    await eventually(() => isInWindow(phone.getByLabel("Follow-up"))).toBe(true);
  });

  test("another host's conversation shows look-ups, repeats, and withheld and cut results", async () => {
    const { guard, sent } = bank(service.store.ledger);
    const conversation = await guard.load("chat/<b>1</b>?#", { context: { user: "ida" } });
    await conversation.user(`Send 20 to ${KNOWN}`);
    for (const _ of [1, 2]) await conversation.call("send_money", { recipient: KNOWN, amount: 20 });
    await conversation.call("get_statement", {});
    await conversation.call("read_file", { name: "long.txt" });
    await conversation.assistant("It is <i>sent</i>.");
    expect(sent).toHaveLength(1);

    const page = await visit("/conversations?host=library", { key });
    await shows(page.getByRole("table"), "2 denials");
    await link(page, /^Send 20/).click();
    await eventually(() => calls(page)).toEqual([
      "The user wrote",
      "send_money Allowed",
      "send_money Not repeated",
      "get_statement Ran, result withheld",
      "read_file Allowed",
    ]);
    await shows(page, /The policy looked up account with balance.*left 2400/);
    await shows(page, /only their own statements.*Only the start of this result is kept.*It is <i>sent<\/i>/);
    expect(await page.content()).not.toContain("private total");

    const policy = await visit("/policy/bank?host=library", { key });
    await shows(policy.getByRole("listitem").filter({ hasText: "own statements" }), /the result of.*1 denied/);

    await guard.delete(conversation.id);
    await shows(page, /Deleted.*send_money Allowed.*The conversation was deleted/);
    await eventually(() => page.content()).not.toContain("Send 20 to");
  });

  test("a long conversation opens at its end, and its earlier steps can be reached", async () => {
    const conversation = await bank(service.store.ledger).guard.load("long", { context: { user: "ida" } });
    for (let n = 1; n <= 300; n += 1) await conversation.call("list_payees", { page: `number ${n}.` });
    const page = await visit("/conversations/long", { key });
    await shows(page, "number 300.");
    expect(await page.content()).not.toContain("number 1.");
    await link(page, "Earlier steps").click();
    await shows(page, "number 1.");
    await link(page, "Later steps").click();
    await shows(page, "number 300.");
  });

  test("a page says that it is loading, that it failed, and recovers", async () => {
    const page = await visit("/ask", { key });
    let release = () => {};
    const held = new Promise<void>((resolve) => {
      release = resolve;
    });
    await page.route("**/v1/runs", (route) => held.then(() => route.fulfill({ status: 502, body: "<h1>Bad</h1>" })));
    await link(page, /^Runs$/).click();
    await page.getByRole("status").getByText("Loading…").waitFor({ state: "attached" });
    release();
    await shows(page, /This could not be loaded.*error 502/);
    await page.unroute("**/v1/runs");
    await listed(page).toContain(PAID);

    await page.context().setOffline(true);
    await shows(page, "this page may be out of date");
    await listed(page).toContain(PAID);
    await page.context().setOffline(false);
    await page.getByText("may be out of date").waitFor({ state: "detached" });
  });

  test("after a policy is edited, every meter has the new maximum, and an old run links to the old rule", async () => {
    const wires = Array.from({ length: 14 }, (_, n) => `wire {"to":"payee${n}","amount":${20 - n},"works":true}`);
    await Promise.all(wires.map((wire) => service.ask(key, "desk", wire)));
    const old = await service.ask(key, "desk", 'pay {"amount":5000}');
    const page = await visit("/policy/desk", { key });
    await shows(page, /payee0 20 of 50.*12 of 14 counters/);
    await button(page, "Show more").click();
    await shows(page, "payee13 7 of 50");

    await service.crash();
    service.makeFile("edited");
    await service.restart();
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
    await shows(page, /One payment is at most 2000.*payee0 20 of 80.*payee13 7 of 80/);
    await page.goto(`${service.url}/runs/${old.id}`);
    await link(page, "Rule: ceiling").click();
    await shows(page, "This version has since been replaced.");
    await shows(page.locator(".wanted"), /One payment is at most 1000.*args.amount <= 1000/);
    await link(page, "The present policy").click();
    await shows(page.locator(".wanted"), "One payment is at most 2000.");
  });
});
