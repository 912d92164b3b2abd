import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { launchChromium } from "../../test/browser.js";
import { type Service, type Setting, serve } from "./service.fixture.js";

const PATIENCE = { timeout: 20_000, interval: 100 };

interface Visit extends BrowserContextOptions {
  readonly key?: string;
  readonly origin?: string;
}

/** A service and a browser for the tests of one file. */
export function consoleUnderTest(args: string[], setting?: Setting) {
  const service = {} as Service;
  let browser: Browser;
  beforeAll(async () => {
    const started = await Promise.all([serve(args, setting), launchChromium()]);
    Object.assign(service, started[0]);
    browser = started[1];
  });
  afterAll(() => Promise.all([browser?.close(), service.stop?.()]));

  /** Opens a page in a browser of its own. The test fails if it throws, breaks the CSP or asks another host. */
  async function visit(path: string, { key, origin = service.url, ...options }: Visit = {}): Promise<Page> {
    const localStorage = key ? [{ name: "checkrein.key", value: key }] : [];
    const context = await browser.newContext({
      storageState: { cookies: [], origins: [{ origin, localStorage }] },
      ...options,
    });
    const faults: string[] = [];
    context.setDefaultTimeout(PATIENCE.timeout);
    context.on("weberror", (error) => faults.push(`${error.error().stack}`));
    context.on("request", (request) => request.url().includes(origin) || faults.push(request.url()));
    context.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) faults.push(message.text());
    });
    await context.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) => console.error(`CSP: ${event.violatedDirective}`)),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(origin + path);
    return page;
  }
  return { service, visit };
}

export const eventually = <T>(read: () => T) => expect.poll(read, PATIENCE);

/** Waits until what is shown there, with its spacing collapsed, holds the text. */
export function shows(where: Page | Locator, text: string | RegExp) {
  const root = "goto" in where ? where.getByRole("main") : where;
  return eventually(async () => (await root.allInnerTexts()).join(" ").replace(/\s+/g, " ")).toMatch(text);
}

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

export const link = (page: Page, name: string | RegExp) => page.getByRole("link", { name });

export async function type(page: Page, question: string) {
  await page.getByRole("textbox").fill(question);
  await button(page, "Ask").click();
}

/** Each call of the timeline with its verdict, such as "refund Denied". */
export const calls = (page: Page) => page.locator(".step:not(.minor) .step-title").allInnerTexts();

/** Whether all of it can be seen without scrolling. */
export const isInWindow = (what: Locator) =>
  what.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= innerHeight + 1;
  });

/** The first cell of each row of a list. */
export const listed = (page: Page) => eventually(() => page.getByRole("table").getByRole("link").allInnerTexts());

export const PHONE = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };
