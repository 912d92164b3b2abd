import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { hasChromium } from "../../test/browser.js";
import { scratch } from "../../test/cli.js";
import { button, calls, consoleUnderTest, eventually, link, shows, type } from "./browser.fixture.js";
import { serve } from "./service.fixture.js";

const sections = (page) => page.getByRole("navigation", { name: "Main" }).getByRole("link").allInnerTexts();

async function paste(page, key: string) {
  await page.getByLabel("Your key").fill(key);
  await button(page, "Sign in").click();
}

describe.runIf(hasChromium)("signing in", () => {
  const { service, visit } = consoleUnderTest(["weather", "refunds", "--public", "weather"]);

  test("the first start's link signs in once, leaves the address, and lasts through a reload", async () => {
    const page = await visit(service.link.slice(service.url.length));
    await eventually(() => sections(page)).toEqual(["Ask", "Approvals", "Runs", "Conversations", "Policy"]);
    expect(page.url()).toBe(`${service.url}/`);
    await page.reload();
    await link(page, "Approvals").click();
    await shows(page, "Nothing is waiting");
    await link(page, "Runs").click();
    await shows(page, "No runs yet");

    const late = await visit(service.link.slice(service.url.length));
    await shows(late, "This sign-in link was already used");
    expect(await sections(late)).toEqual([]);
  });

  test("a wrong key is explained, and a right one leads on to the page that was asked for", async () => {
    const page = await visit("/policy/refunds");
    for (const wrong of ["crk_wrong", "crk_“curly”"]) {
      await paste(page, wrong);
      await shows(page.getByRole("alert"), "This key is not known");
    }
    await paste(page, await service.key("python", "host"));
    await shows(page.getByRole("alert"), "This key is a program's.");
    await paste(page, ` ${await service.key("ann", "approver")} `);
    await shows(page, "One refund is at most 500.");
  });

  test("a conversation's link, opened while signed out, asks for the key and then shows it", async () => {
    const key = await service.key("gus");
    const run = await service.ask(key, "weather", "Weather in Lyon");
    const page = await visit(`/ask/${run.thread_id}`);
    await paste(page, key);
    await shows(page.locator(".answer"), "21 °C");
  });

  test("a key is kept past its tab only if that was asked for", async () => {
    const page = await visit("/sign-in");
    await page.getByLabel("Stay signed in").uncheck();
    await paste(page, await service.key("bo"));
    await button(page, "Sign out").waitFor();
    expect(await page.evaluate(() => [localStorage.length, sessionStorage.length])).toEqual([0, 1]);
  });

  test("signing out forgets the key and empties every tab", async () => {
    const key = await service.key("cy");
    await service.ask(key, "refunds", "What is left on order B2?");
    const page = await visit("/runs", { key });
    const other = await page.context().newPage();
    await other.goto(page.url());
    await shows(other, "What is left on order B2?");
    await button(page, "Sign out").click();
    await other.getByLabel("Your key").waitFor();
    expect(await other.content()).not.toContain("order B2");
    expect(await page.evaluate(() => localStorage.length + sessionStorage.length)).toBe(0);
  });

  test("a key that is revoked is signed out, and told why", async () => {
    const key = await service.key("di", "approver");
    const page = await visit("/approvals", { key });
    await shows(page, "Nothing is waiting");
    await service.store.keys.revoke(key);
    await shows(page, "your key no longer works");
    await page.reload();
    await page.getByLabel("Your key").waitFor();
  });

  test("a plain user has no approvals, no policy and nobody else's runs", async () => {
    const theirs = await service.ask(await service.key("ed"), "weather", "Weather in Lyon");
    const page = await visit("/runs", { key: await service.key("flo") });
    await shows(page, "No runs yet");
    expect(await sections(page)).toEqual(["Ask", "Runs"]);
    for (const path of ["/approvals", "/conversations", "/policy", "/pause"]) {
      await page.goto(service.url + path);
      await shows(page, "This page is for approvers");
    }
    await page.goto(`${service.url}/runs/${theirs.id}`);
    await shows(page, "There is nothing here");
  });

  test("a service that only decides other programs' calls opens on their approvals", async () => {
    const folder = scratch();
    const [policy, tools] = [join(folder, "policy.json"), join(folder, "tools.json")];
    const rules = [
      { id: "large", says: "A person approves more than 5.", require: "args.amount <= 5", otherwise: "ask" },
    ];
    writeFileSync(policy, JSON.stringify({ version: 1, name: "shop", tools: { pay: { rules } } }));
    writeFileSync(tools, JSON.stringify({ tools: [{ name: "pay", inputSchema: { type: "object" } }] }));
    const api = await serve(["--policy", policy, "--tools", tools]);
    onTestFinished(() => api.stop());
    const host = await api.key("python", "host");
    await api.call(host, "/v1/conversations/c1/authorize", { tool: "pay", arguments: { amount: 9 } });

    const page = await visit("/", { origin: api.url, key: await api.key("ann", "approver") });
    await shows(page, /For No named user Agent shop \(Decision API\).*amount 9/);
    await button(page, "Approve").click();
    await shows(page, "It runs when its program next resumes the conversation.");
    expect((await api.call(host, "/v1/conversations/c1/resume", {})).data).toMatchObject([{ status: "allowed" }]);
    await eventually(() => sections(page)).toEqual(["Approvals", "Conversations", "Policy"]);
  });

  test("a visitor gets the public agent's form and nothing else", async () => {
    const page = await visit("/");
    await type(page, "What's the weather in Oslo?");
    await shows(page.locator(".answer"), "6 °C");
    expect(await sections(page)).toEqual([]);
    expect(await page.content()).not.toMatch(/refunds|--live/);
    await page.reload();
    await eventually(() => calls(page)).toContain("weather Allowed");
  });
});
