import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { hasChromium, launchChromium } from "../../../test/browser.js";
import { scratch } from "../../../test/cli.js";
import { CEILING, exchange, lines, lookUp, refund, replayed, shop, TOOLS, user } from "../replay.fixture.js";
import { HtmlReport } from "./report.js";

const POLICY = shop(`rules:
      - { id: ceiling, says: At most the total., require: args.amount <= order.total }
      - { id: large, says: Large ones wait., require: args.amount < 50, otherwise: ask }`);
const chatter = Array.from({ length: 8 }, (_, at) => user(`Line ${at} ${"long".repeat(60)}`));
const LOG = lines(
  { id: "greedy", messages: [...chatter, ...lookUp(), ...refund(500, { paid: true })] },
  { id: "modest", messages: [...lookUp(), ...refund(5)] },
  { id: "large", messages: [user("A parrot."), ...lookUp(), ...refund(60)] },
);

async function report(log, { maxBytes = undefined, ...options } = {}) {
  const { tally, older, conversations } = await replayed(log, { policy: POLICY, ...options });
  const page = new HtmlReport(tally, older, maxBytes);
  for (const conversation of conversations) page.add(conversation);
  const pieces = page.end({ policy: "policy.yaml", against: older && "old.yaml", logs: ["log"] });
  return Buffer.concat(pieces.map((piece) => Buffer.from(piece))).toString();
}

test("a full page says what it leaves out, and still shows each check once", async () => {
  const page = await report(["1", "2", "3"].map((n) => LOG.replaceAll('"c"', `"${n}"`)).join(""), { maxBytes: 1 });
  expect(page.match(/<details class="conversation"/g)).toHaveLength(2);
  expect(page).toContain("leaves out 4 conversations");
});

test("a value that a rule read under a secret's name is hidden", async () => {
  const tools = [{ ...TOOLS[0], input: { type: "object", properties: { password: { type: "string" } } } }];
  const policy = `version: 1\ntools: { get_order: { rules: [{ id: r, says: No., require: 'args.password == ""' }] } }`;
  const log = lines(exchange("get_order", { password: "opensesame" }));
  const page = await report(log, { policy, tools });
  expect(page).toContain("args.password");
  expect(page + JSON.stringify((await replayed(log, { policy, tools })).tally.rows)).not.toContain("opensesame");
});

describe.skipIf(!hasChromium)("in Chromium", () => {
  let browser: Awaited<ReturnType<typeof launchChromium>>;
  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser.close());

  /** Fails the test if the page asks for anything, logs an error or breaks its own content policy. */
  async function open(text, options = {}) {
    const path = join(scratch(), "report.html");
    writeFileSync(path, text);
    const page = await browser.newPage(options);
    const noise = [];
    page.on("request", (request) => request.isNavigationRequest() || noise.push(request.url()));
    page.on("console", (message) => noise.push(message.text())).on("pageerror", (error) => noise.push(error));
    onTestFinished(async () => {
      await page.close();
      expect(noise).toEqual([]);
    });
    await page.goto(pathToFileURL(path).href);
    return page;
  }
  const openAll = (page) => page.$$eval("details", (all) => all.map((one) => one.setAttribute("open", "")));

  test("a refused call stands in its conversation, with the values that its condition saw", async () => {
    const page = await open(await report(LOG));
    const call = page.locator(".featured").first();
    expect(await call.locator(".reason dl").innerText()).toMatch(/args\.amount\s+500\s+order\.total\s+100/);
    expect(await call.innerText()).toContain("require: args.amount <= order.total");
    expect(await page.getByText("Line 7").isVisible()).toBe(true);
    expect(await page.getByText("Line 0").isVisible()).toBe(false);
    await page.getByText("6 earlier steps").click();
    expect(await page.getByText("Line 0").isVisible()).toBe(true);
  });

  test("a check's chart is as long as its share", async () => {
    const chart = (await open(await report(LOG))).locator(".check", { hasText: "ceiling" });
    const [whole, denied] = await Promise.all(["svg", "rect"].map((part) => chart.locator(part).boundingBox()));
    expect(denied.width / whole.width).toBeCloseTo(1 / 3, 2);
  });

  test("choosing a check or searching narrows the conversations", async () => {
    const page = await open(await report(LOG));
    const names = () => page.locator(".conversation:visible .name").allInnerTexts();
    expect(await names()).toEqual(["greedy", "large"]);
    await page.getByRole("button", { name: "ceiling" }).click();
    expect(await names()).toEqual(["greedy"]);
    await page.getByRole("button", { name: "Only ceiling" }).click();
    await page.getByRole("searchbox").fill("PARROT");
    expect(await names()).toEqual(["large"]);
  });

  test("a comparison shows only changes, with the older policy's reason for a call that is now allowed", async () => {
    const page = await open(await report(LOG, { policy: shop(), against: CEILING }));
    expect(await page.locator(".name").allInnerTexts()).toEqual(["greedy"]);
    expect(await page.locator("h2").allInnerTexts()).toEqual(["Verdicts that change", "Conversations"]);
    expect(await page.locator(".featured").innerText()).toMatch(/denied\s+→\s+allowed.*At most the total/s);
  });

  test("markup in a log is shown as text", async () => {
    const text = `"><img src=x onerror=console.log(1)></script><i>&amp;\u202e`;
    const messages = [
      user(text),
      ...exchange(text, { [text]: text }, text),
      ...exchange("refund", { id: text, amount: 1 }),
    ];
    const page = await open(await report(lines({ id: text, messages }, { [text]: 1 })));
    await openAll(page);
    expect(await page.locator("img, i").count()).toBe(0);
    expect(await page.locator(".user p").innerText()).toBe(text.replace("\u202e", "\\u{202e}"));
    expect(await page.content()).not.toContain("\u202e");
  });

  test.each([
    ["light", 1200],
    ["dark", 320],
  ])("in %s at %i pixels it is accessible and does not scroll sideways", async (colorScheme, width) => {
    const page = await open(await report(LOG), { colorScheme, viewport: { width, height: 800 } });
    await openAll(page);
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(width);
    await page.evaluate(axe.source);
    const { violations } = await page.evaluate("axe.run({ preload: false })");
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  });
});
