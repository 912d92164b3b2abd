import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { hasChromium } from "../../test/browser.js";
import { checkrein, ROOT, scratch } from "../../test/cli.js";
import { button, calls, consoleUnderTest, eventually, link, shows } from "./browser.fixture.js";
import { DESK } from "./service.fixture.js";

const questions = (page) => eventually(() => page.getByRole("table").getByRole("link").allInnerTexts());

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
    await questions(page).toEqual([HELD, DENIED, PAID]);
    await page.getByLabel("User").fill("uma");
    await page.keyboard.press("Enter");
    await questions(page).toEqual([DENIED, PAID]);
    await page.getByLabel("Status").selectOption({ label: "Answered" });
    await page.reload();
    await questions(page).toEqual([PAID]);
    await page.getByLabel("Rule").selectOption("large");
    await shows(page, "No run matches");
    await link(page, "Clear filters").click();
    await page.getByLabel("Rule").selectOption("large");
    await questions(page).toEqual([HELD]);
  });

  test("the list draws one page at a time, and its pages hold every run once", async () => {
    const page = await visit("/runs?user=many", { key });
    const shown = () => page.getByRole("table").getByRole("link").allInnerTexts();
    await questions(page).toHaveLength(50);
    const first = await shown();
    await link(page, "Older runs").click();
    await questions(page).toHaveLength(5);
    expect(new Set([...first, ...(await shown())]).size).toBe(55);
    await page.goBack();
    await questions(page).toEqual(first);
  });

  test("a run has a link of its own, and its export replays to the same verdict", async () => {
    const list = await visit("/runs?user=uma", { key });
    const page = await visit(await link(list, DENIED).getAttribute("href"), { key });
    await eventually(() => calls(page)).toEqual(["get_order Allowed", "refund Denied"]);
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export for replay").click()]);
    const file = join(scratch(), download.suggestedFilename());
    await download.saveAs(file);
    const policy = join(ROOT, "src/agents/refunds/policy.yaml");
    const { stdout } = await checkrein(["replay", policy, file, "--tools", "refunds", "--json"]);
    expect(JSON.parse(stdout).conversations[0].calls.map(({ verdict }) => verdict)).toEqual(["allow", "deny"]);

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
    await questions(page).toEqual([ODD]);
    await link(page, ODD).click();
    await shows(page, "On trial, would have stopped this: A payment is a multiple of 5.");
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
    await questions(page).toContain(PAID);

    await page.context().setOffline(true);
    await shows(page, "this page may be out of date");
    await questions(page).toContain(PAID);
    await page.context().setOffline(false);
    await page.getByText("may be out of date").waitFor({ state: "detached" });
  });
});
