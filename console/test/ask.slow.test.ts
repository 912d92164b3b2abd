import { describe, expect, test } from "vitest";
import { hasChromium } from "../../test/browser.js";
import {
  button,
  calls,
  consoleUnderTest,
  eventually,
  isInWindow,
  link,
  PHONE,
  shows,
  type,
} from "./browser.fixture.js";
import { cuttingProxy } from "./proxy.fixture.js";
import { DESK } from "./service.fixture.js";

describe.runIf(hasChromium)("asking", () => {
  const { service, visit } = consoleUnderTest(["weather", "refunds", DESK, "--user-rate", "3", "--lease", "2"]);
  let users = 0;
  const ask = async (agent: string, options = {}) =>
    visit(`/ask?agent=${agent}`, { key: await service.key(`user${++users}`), ...options });

  test("without a key or a public agent there is only the sign-in form", async () => {
    const page = await visit("/");
    await page.getByLabel("Your key").waitFor();
    expect(await page.getByRole("radio").count()).toBe(0);
  });

  test("a weather question shows its steps and its answer, and a follow-up continues the thread", async () => {
    const page = await ask("refunds");
    await page.getByRole("radio", { name: "weather" }).check();
    await button(page, "What's the weather in Oslo?").click();
    await button(page, "Ask").click();
    await shows(page.locator(".answer"), "6 °C");
    await eventually(() => calls(page)).toEqual(["geocode Allowed", "weather Allowed", "finish Allowed"]);
    await shows(page.locator("#announcer"), "Answered.");
    const thread = page.url();
    await type(page, "And in Lyon?");
    await shows(page.locator(".answer"), /6 °C.*21 °C/);
    expect(page.url()).toBe(thread);
    await page.reload();
    await shows(page, "With the weather agent.");
    await shows(page.locator(".answer"), /6 °C.*21 °C/);
  });

  test("a denied refund gives the sentence of each rule, and nothing is paid", async () => {
    const page = await ask("refunds");
    await type(page, "Refund 9000 BTC on order A1");
    await shows(page, "Declined");
    await eventually(() => calls(page)).toEqual(["get_order Allowed", "refund Denied", "finish Allowed"]);
    await shows(page.locator(".problems"), "One refund is at most 500. A refund is in USD or EUR.");
    await type(page, "What is left on order A1?");
    await shows(page.getByRole("article").last(), "refunded 0 remaining 900");
  });

  test("each step is shown as it happens, with its time and cost", async () => {
    const page = await ask("desk");
    await type(page, 'echo {"n":1}\ngate {"name":"live"}');
    await eventually(() => calls(page)).toEqual(["echo Allowed", "gate Running"]);
    await shows(page, /asked for echo [\d.]+ m?s · 420 tokens · cost 0.0015/);
    service.makeFile("live");
    await shows(page, "1,260 tokens · cost 0.0045");
    await eventually(() => calls(page)).toEqual(["echo Allowed", "gate Allowed"]);
  });

  test("stopping a held run ends it, and its call never runs", async () => {
    const page = await ask("desk");
    await type(page, 'pay {"to":"stopped","amount":500}');
    await shows(page, "Needs approval");
    await button(page, "Stop").click();
    await shows(page, "You stopped the run before it had an answer.");
    expect(await calls(page)).toEqual([
      "pay Held for approval",
      "Withdrawn, because the run was stopped",
      "pay Not run",
    ]);
    expect(service.paid("stopped")).toEqual([]);
    expect(await service.store.conversations.get(page.url().split("/").at(-1))).toMatchObject({ denials: 0 });
  });

  test("stopping during a model request blames no provider, and calls an estimate one", async () => {
    const page = await ask("desk");
    await type(page, "think");
    await eventually(() => service.hasFile("thinking")).toBe(true);
    await button(page, "Stop").click();
    await shows(page, /You stopped the run.*an estimated [\d,]+ tokens · estimated cost/);
    expect(await calls(page)).toEqual(["The request to the model was broken off"]);
    await link(page, /^Runs$/).click();
    await shows(page, /think Stopped .* est\. 0\./);
  });

  test("stopping during a write says what became of each write", async () => {
    const page = await ask("desk");
    await type(page, 'pay {"to":"first","amount":5}\npost {"name":"posted"}\npay {"to":"last","amount":5}');
    await eventually(() => calls(page)).toEqual(["pay Allowed", "post Running"]);
    await button(page, "Stop").click();
    await shows(page, /Stopping.*does not undo a write. pay went through. post has begun, and may still go through./);
    service.makeFile("posted");
    await shows(page, /You stopped the run.*pay went through. post went through./);
    expect(service.paid("last")).toEqual([]);
  });

  test("a question that is being typed survives the choice of an agent", async () => {
    const page = await visit("/", { key: await service.key("picker") });
    await page.getByRole("textbox").fill("half a question");
    await page.getByRole("radio", { name: "desk" }).check();
    await eventually(() => page.url()).toContain("agent=desk");
    expect(await page.getByRole("textbox").inputValue()).toBe("half a question");
  });

  test("a second tab shows what the first one asks, and how it ends", async () => {
    const page = await ask("desk");
    await type(page, "hello");
    await shows(page, "Answered");
    const second = await page.context().newPage();
    await second.goto(page.url());
    await shows(second, "Answered");
    await type(page, 'gate {"name":"tabs"}');
    await shows(second, "gate Running");
    service.makeFile("tabs");
    await shows(second, /gate Allowed.*Answered/);
    expect(await button(second, "Stop").count()).toBe(0);
  });

  test("markup in a question, a tool's result and an answer stays text", async () => {
    const markup = "<img src=x onerror=alert(1)><b>bold</b><script>alert(2)</script>";
    const page = await ask("desk");
    await type(page, `echo ${JSON.stringify({ "<i>key</i>": markup })}`);
    await shows(page.locator(".answer"), markup);
    await page.getByText("Show all").last().click();
    await shows(page.locator(".fields"), `<i>key</i> ${markup}`);
    expect(await page.locator("main :is(img, b, script, dt i)").count()).toBe(0);
  });

  test("422, 409 and 429 are explained within the window, and the question is kept", async () => {
    const page = await ask("desk", PHONE);
    await page.clock.install();
    const alert = page.getByRole("alert");
    await type(page, "a");
    await shows(alert, "A question needs at least 3 characters.");
    await type(page, "a".repeat(501));
    await shows(alert, "The question has 501 characters, and the most is 500.");
    await page.getByRole("textbox").fill("shorter");
    await alert.waitFor({ state: "detached" });
    for (const turns of [1, 2]) {
      await type(page, "hello");
      await eventually(() => page.locator(".answer").count()).toBe(turns);
    }
    await type(page, "one too many");
    await shows(alert, "This conversation has reached its limit of questions.");
    expect(await isInWindow(alert)).toBe(true);
    await link(page, "Take this question to a new conversation").click();
    await page.getByLabel("Your question").waitFor();
    await button(page, "Ask").click();
    await shows(page, /one too many.*Answered/);
    await type(page, "too fast");
    await shows(alert, /Too many questions were asked in the last minute. Try again in \d+ (second|minute)/);
    expect(await page.getByRole("textbox").inputValue()).toBe("too fast");
    expect(await isInWindow(alert)).toBe(true);
    await page.clock.fastForward(61_000);
    await shows(alert, "You can ask again now.");
  });

  test("asking again after a lost reply does not pay twice", async () => {
    const page = await ask("desk");
    await page.route("**/v1/runs", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await type(page, 'pay {"to":"once","amount":5}');
    await shows(page.getByRole("alert"), "The service did not answer.");
    await button(page, "Ask").click();
    await shows(page, "Answered");
    expect(service.paid("once")).toHaveLength(1);
  });

  test("a stream is given up when it falls silent or its tab is hidden, and the steps catch up", async () => {
    const page = await ask("desk");
    await page.clock.install();
    await type(page, 'gate {"name":"quiet"}\necho {"n":1}');
    await eventually(() => calls(page)).toEqual(["gate Running"]);
    const isStream = (request) => request.url().endsWith("/events");
    const hide = (value: boolean) =>
      page.evaluate((value) => {
        Object.defineProperty(document, "hidden", { value, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
      }, value);

    // Whatever the service sends starts the silence again, so the clock moves on until the page has reconnected.
    let reconnected = false;
    page.on("response", (response) => {
      reconnected ||= isStream(response);
    });
    await expect
      .poll(async () => reconnected || (await page.clock.fastForward(40_000)), { timeout: 20_000, interval: 2000 })
      .toBe(true);
    await Promise.all([page.waitForEvent("requestfailed", isStream), hide(true)]);
    service.makeFile("quiet");
    await hide(false);
    await shows(page, "Answered");
    expect(await calls(page)).toEqual(["gate Allowed", "echo Allowed"]);
  });

  test("a stream that drops inside a message resumes without losing or repeating a step", async () => {
    const proxy = await cuttingProxy(service.url, 3);
    const page = await ask("desk", { origin: proxy.url });
    const words = ["één", "二\u2028二", "три", "four"];
    await type(page, ['gate {"name":"cut"}', ...words.map((word) => `echo {"word":"${word}"}`)].join("\n"));
    await shows(page, "Reconnecting…");
    service.makeFile("cut");
    proxy.mend();
    await shows(page, "Answered");
    await eventually(() => calls(page)).toEqual(["gate Allowed", ...words.map(() => "echo Allowed")]);
    await shows(page.getByRole("list", { name: "Steps" }), /één.*二.*три.*four/);
    expect(await page.locator(".step.minor").count()).toBe(6);
    // Each connection asked for what follows the last message that came whole.
    expect(proxy.cuts.length).toBeGreaterThan(3);
    expect(proxy.resumedAfter.slice(1)).toEqual(proxy.cuts);
  });

  test("a run that is watched goes on after the service is killed, with each step shown once", async () => {
    const page = await visit("/ask?agent=desk", { key: await service.key("uma") });
    await type(page, 'pay {"to":"before","amount":5}\ngate {"name":"crash"}\necho {"n":1}');
    await eventually(() => calls(page)).toEqual(["pay Allowed", "gate Running"]);
    await service.crash();
    await shows(page, /Reconnecting….*The service cannot be reached/);
    service.makeFile("crash");
    await service.restart();
    await shows(page, "Answered");
    expect(await calls(page)).toEqual(["pay Allowed", "gate Allowed", "echo Allowed"]);
    expect(service.paid("before")).toHaveLength(1);
  });
});
