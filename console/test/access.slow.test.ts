import axe from "axe-core";
import { beforeAll, describe, expect, test } from "vitest";
import { hasChromium } from "../../test/browser.js";
import { bank } from "./bank.fixture.js";
import { button, consoleUnderTest, eventually, PHONE, shows } from "./browser.fixture.js";
import { DESK } from "./service.fixture.js";

const LONG = "W".repeat(150);
const CALLS = [
  `echo {"${LONG}":[{"deep":"a\u202eb"}]}`,
  'pay {"amount":7}',
  'pay {"amount":5000}',
  `wire {"to":"${LONG}","amount":45}`,
  'pay {"amount":500,"to":"a\u200bb"}',
];

const focused = (page) =>
  page.evaluate(() => (document.activeElement.labels?.[0] ?? document.activeElement).textContent.trim());

async function tabTo(page, name: RegExp) {
  for (let presses = 0; presses < 40; presses += 1) {
    await page.keyboard.press("Tab");
    if (await page.evaluate(() => document.activeElement === document.body)) continue;
    if (name.test(await focused(page))) return;
  }
  throw new Error(`The Tab key never reaches ${name}.`);
}

describe.runIf(hasChromium)("access", () => {
  const { service, visit } = consoleUnderTest(["weather", "refunds", DESK, "--public", "weather"]);
  let key: string;
  let pages: Record<string, [path: string, ready: string, signedIn?: false]>;
  beforeAll(async () => {
    key = await service.key(`admin-${LONG}`, "admin");
    const run = await service.ask(key, "desk", CALLS.join("\n"));
    await service.ask(key, "weather", "What's the weather in Atlantis?");
    const [approval] = (await service.call(key, "/v1/approvals")).data;
    const [write] = (await service.call(key, "/v1/unknown-writes")).data;
    const bill = await bank(service.store.ledger).holdBill("uma", { [LONG]: [LONG] });
    await service.call(key, "/v1/pause", { tool: "post" });
    pages = {
      "sign-in": ["/sign-in", "Your key", false],
      public: ["/", "Your question", false],
      ask: ["/ask", "Atlantis"],
      conversation: [`/ask/${run.thread_id}`, "Review this call"],
      inbox: ["/approvals?status=all", "just now|ago"],
      approval: [`/approvals/${approval.id}`, "Why it was held"],
      origins: [`/approvals/${bill.approvalId}`, "Seen only in"],
      conversations: ["/conversations", "1 denial"],
      "stored conversation": ["/conversations/chat%2Fuma", "looked up"],
      pause: ["/pause", "post is paused.*Who paused"],
      unknown: [`/approvals/unknown/${write.id}`, "Reference"],
      runs: ["/runs", "Declined"],
      run: [`/runs/${run.id}`, "Review this call"],
      policy: ["/policy/desk", "1 denied.*45 of 50"],
      "policy version": [`/policy/desk/${run.policy.hash}`, "in force.*version: 1"],
      missing: ["/nowhere", "no such page"],
    };
  });

  test("every page passes axe in light and dark, and fits 320 pixels without scrolling sideways", async () => {
    const tabs = { visitor: await visit("/"), admin: await visit("/", { key }) };
    const faults: string[] = [];
    for (const [name, [path, ready, signedIn = true]] of Object.entries(pages)) {
      const page = signedIn ? tabs.admin : tabs.visitor;
      await page.goto(service.url + path);
      await shows(page, new RegExp(ready));
      for (const summary of await page.locator("summary:visible").all()) await summary.click();
      if (name === "origins") await button(page, "Change the arguments").click();
      await page.evaluate(axe.source);
      for (const [colorScheme, width] of [
        ["dark", 1280],
        ["light", 320],
      ] as const) {
        await page.emulateMedia({ colorScheme });
        await page.setViewportSize({ width, height: 800 });
        const { violations } = await page.evaluate("axe.run({ resultTypes: ['violations'], preload: false })");
        faults.push(...violations.map(({ id, nodes }) => `${name}, ${colorScheme}: ${id} at ${nodes[0].target}`));
        const over = await page.evaluate(
          () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
        );
        const split = await page
          .locator(".step-meta time")
          .evaluateAll((clocks) =>
            clocks.some((one) => one.clientHeight > 1.5 * parseFloat(getComputedStyle(one).lineHeight)),
          );
        if (split) faults.push(`${name} breaks a time of day across lines at ${width}`);
        if (over > 0) faults.push(`${name} is ${over} pixels wider than ${width}`);
      }
      expect(await page.locator("[style]").count()).toBe(0);
    }
    expect(faults).toEqual([]);
  }, 180_000);

  test("on a phone, everything that stands alone to be touched is 44 pixels each way", async () => {
    const tabs = { visitor: await visit("/", PHONE), admin: await visit("/", { key, ...PHONE }) };
    const small: string[] = [];
    for (const [name, [path, ready, signedIn = true]] of Object.entries(pages)) {
      const page = signedIn ? tabs.admin : tabs.visitor;
      await page.goto(service.url + path);
      await shows(page, new RegExp(ready));
      const targets = page.locator(":is(a, button, summary, select, textarea, input):visible:not(.skip, .empty p a)");
      const found = await targets.evaluateAll((all) =>
        all.flatMap((target) => {
          const { width, height } = (target.closest("label") ?? target).getBoundingClientRect();
          return Math.min(width, height) < 43.5 ? target.outerHTML.slice(0, 80) : [];
        }),
      );
      small.push(...found.map((html) => `${name}: ${html}`));
    }
    expect(small).toEqual([]);
  });

  test("the keyboard alone signs in, asks and confirms, and the focus follows", async () => {
    const page = await visit("/sign-in");
    const press = async (name: RegExp) => tabTo(page, name).then(() => page.keyboard.press("Enter"));
    await shows(page, "Your key");
    await tabTo(page, /^Your key/);
    await page.keyboard.insertText(await service.key("kay", "approver"));
    await page.keyboard.press("Enter");
    await eventually(() => focused(page)).toBe("Ask");

    await tabTo(page, /^weather/);
    await page.keyboard.press("ArrowLeft");
    await tabTo(page, /^Your question/);
    await page.keyboard.type('pay {"to":"kay","amount":20,"gift":true}\n');
    await shows(page, "Review this call");
    expect(await focused(page)).toBe("Follow-up");

    await press(/^Review this call/);
    await eventually(() => focused(page)).toBe("pay");
    expect(await page.title()).toBe("Approvals · checkrein");
    await press(/^Confirm$/);
    await eventually(() => focused(page)).toMatch(/^This call was approved by you/);
    await eventually(() => service.paid("kay")).toHaveLength(1);

    await press(/^Skip to content/);
    await eventually(() => page.evaluate(() => document.activeElement.tagName)).toBe("MAIN");
  });
});
