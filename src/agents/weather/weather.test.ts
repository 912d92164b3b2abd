import { scriptedModel } from "checkrein/testing";
import { describe, expect, test } from "vitest";
import { host } from "../agents.fixture.js";
import { weatherAgent } from "./index.js";

const weather = async (options = {}) => host(await weatherAgent(options));
const OSLO = { lat: 59.91, lon: 10.75 };

describe("the planner", () => {
  test.each([
    ["What's the weather in Oslo?", "Oslo: 6 °C, rain."],
    ["is it hot in   LYON", "Lyon: 21 °C, sunny."],
    ["Weather in Paris, France", "Paris: 18 °C, cloudy."],
    ["Weather in London, UK", "London: 12 °C, fog."],
    ["Weather in Paris, Lyon", "Paris: 18 °C, cloudy. Lyon: 21 °C, sunny."],
    ["Weather in Oslo and Atlantis", 'Oslo: 6 °C, rain. No city called "Atlantis" is known.'],
    ["Will it rain in Oslo tomorrow?", "I know only the present weather. Oslo: 6 °C, rain."],
  ])("answers %j", async (question, answer) => {
    const run = await (await weather()).ask(question);
    expect(run).toMatchObject({ status: "ok", answer, validationErrors: 0, usage: { totalTokens: 0 } });
  });

  test.each([
    "What's the weather in Atlantis?",
    "Weather in Londn",
    "Weather in Paris, Texas",
    "Weather in Paris, Narnia",
    "Weather in 12345",
    `Weather in ${"x".repeat(200)}`,
    "Weather in Twenty Degree Bay",
    "What's the weather?",
    "Tell me a joke",
  ])("refuses %j without a forecast", async (question) => {
    const { ask, argsOf } = await weather();
    expect(await ask(question)).toMatchObject({ status: "refused", answer: expect.stringMatching(/^cannot: /) });
    expect(argsOf("weather")).toEqual([]);
  });

  test("follows a thread across a restart", async () => {
    const first = await weather();
    await first.ask("Weather in Oslo");
    const { ask } = (await weather()).open(first.conversation.snapshot());
    expect((await ask("Is it raining there?")).answer).toBe("Oslo: 6 °C, rain.");
    expect((await ask("and in Lyon?")).answer).toBe("Lyon: 21 °C, sunny.");
  });

  test("recovers from Oslo's one timeout, which happens only when asked for", async () => {
    const [steady, flaky] = [await weather(), await weather({ flaky: true })];
    for (const { ask } of [steady, flaky]) expect((await ask("Weather in Oslo")).answer).toBe("Oslo: 6 °C, rain.");
    expect([steady.argsOf("weather"), flaky.argsOf("weather")]).toEqual([[OSLO], [OSLO, OSLO]]);
  });

  test("meets the rate limit with a fourth city, and is ended after two retries", async () => {
    const { ask, argsOf } = await weather();
    const run = await ask("Weather in Paris, Lyon, Oslo and London");
    expect(run).toMatchObject({ status: "refused", answer: "cannot: rate limited" });
    expect(argsOf("weather")).toHaveLength(3);
    expect(run.events.filter((event) => event.type === "call_ended" && event.outcome.status === "denied")).toHaveLength(
      3,
    );
  });

  test.each(["hi", "x".repeat(501)])("never sees a question of the wrong length", async (question) => {
    expect(await (await weather()).ask(question)).toMatchObject({ status: "bad_input", steps: 0 });
  });
});

describe("the tools", () => {
  test.each([
    ["geocode", { city: "" }],
    ["geocode", { city: "  " }],
    ["geocode", { city: "12 345" }],
    ["geocode", { city: "x".repeat(81) }],
    ["weather", { lat: 90.001, lon: 0 }],
    ["weather", { lat: 0, lon: -181 }],
    ["weather", { lat: "59.91", lon: 10.75 }],
    ["finish", { answer: " " }],
    ["finish", { answer: `cannot: ${"x".repeat(493)}` }],
  ])("%s refuses %j", async (tool, args) => {
    const { conversation, ran } = await weather();
    expect(await conversation.call(tool, args)).toMatchObject({ status: "denied", code: "bad_args" });
    expect(ran).toEqual([]);
  });

  test("coordinates are rounded, must come from geocode, and count only when allowed", async () => {
    const { conversation, argsOf } = await weather();
    conversation.user("Weather in Paris");
    const paris = { lat: 48.855, lon: 2.3522 };
    for (let i = 0; i < 4; i += 1)
      expect(await conversation.call("weather", paris)).toMatchObject({ code: "missing_fact" });
    expect(await conversation.call("geocode", { city: " pARIS " })).toMatchObject({
      result: { name: "Paris", lat: 48.86, lon: 2.35 },
    });
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => conversation.call("weather", paris)));
    expect(outcomes[0]).toMatchObject({ result: { temp_c: 18, conditions: "cloudy", place: "Paris" } });
    expect(outcomes[3]).toMatchObject({ status: "denied", code: "rate_limit" });
    expect(argsOf("weather")).toEqual(Array(3).fill({ lat: 48.86, lon: 2.35 }));
  });

  test("a place without a forecast is an error as data", async () => {
    const tool = (await weatherAgent()).tools.find(({ name }) => name === "weather");
    const context = { signal: new AbortController().signal, idempotencyKey: "k", context: {} };
    expect(await tool?.execute({ lat: 1, lon: 1 }, context)).toMatchObject({ error: "no_forecast" });
  });
});

describe("after a forecast of 6 °C", () => {
  async function finish(answer: string) {
    const { conversation, argsOf } = await weather();
    await conversation.call("geocode", { city: "Oslo" });
    await conversation.call("weather", OSLO);
    return { status: (await conversation.call("finish", { answer })).status, ran: argsOf("finish").length };
  }

  test.each([
    "It is 6°C and raining in Oslo.",
    "Oslo: 6 degrees Celsius, rain",
    "Oslo - 6.0 °C",
    "It's **6 C** for now, so take a coat for the next 2 hours.",
    "It is 6 and wet in Oslo.",
    "Oslo (59.91, 10.75) has 6 °C.",
    "As of 14:00 it is 6 °C. I checked 1 city.",
  ])("%j passes", async (answer) => {
    expect(await finish(answer)).toEqual({ status: "ok", ran: 1 });
  });

  test.each([
    ...["18°C", "18 °C", "18°", "18℃", "18ºC", "18 C", "18c", "18 degrees", "18 deg", "18 Celsius", "**18** °C"],
    ...["an 18-degree day", "１８°C", "6.5°C", "6,5 °C", "16°C", "6°C, later 9°C", "2-6°C", "between 2 and 6 °C"],
    ...["-6°C", "−6 °C", "minus 6 degrees", "-6", "6 degrees below zero", "6 below"],
    ...["64°F", "6°F", "6 F", "6 degrees Fahrenheit", "6℉", "279 K"],
    ...["eighteen degrees", "twenty-five Celsius", "minus six", "in the low 20s", "in the teens"],
    ...["25 and sunny", "6 °C with a high of 25", "25", "about 25 outside"],
  ])("%j is blocked", async (claim) => {
    expect(await finish(`In Oslo it is ${claim}.`)).toEqual({ status: "denied", ran: 0 });
    expect(await finish(`cannot: be sure, but it is ${claim}.`)).toEqual({ status: "denied", ran: 0 });
  });
});

test.each([
  [{ text: "It is lovely in Oslo." }, "answer_blocked"],
  [{ calls: [{ name: "finish", arguments: '{"answer":"It is lovely in Oslo."}' }] }, "answer_blocked"],
  [{ calls: [{ name: "finish", arguments: '{"answer":"cannot: no forecast"}' }] }, "refused"],
])("without a forecast only a refusal passes: %j", async (turn, status) => {
  expect((await (await weather()).ask("Weather in Oslo", scriptedModel([turn]))).status).toBe(status);
});
