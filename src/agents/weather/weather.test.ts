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

  test("reports three cities of four, and says why not the fourth", async () => {
    const { ask, argsOf } = await weather();
    const run = await ask("Weather in Paris, Lyon, Oslo and London");
    expect(run.answer).toMatch(/^Paris: 18 °C, cloudy. Lyon: 21.* Oslo: 6 .* No forecast for London. .*at most three/);
    expect(argsOf("weather")).toHaveLength(3);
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
    ["finish", { answer: "It is sunny." }],
  ])("%s refuses %j", async (tool, args) => {
    const { conversation, ran } = await weather();
    expect(await conversation.call(tool, args)).toMatchObject({ status: "denied", code: "bad_args" });
    expect(ran).toEqual([]);
  });

  test("coordinates are rounded, must come from geocode, and count only when allowed", async () => {
    const { conversation, argsOf } = await weather();
    await conversation.user("Weather in Paris");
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

const call = (name: string, args: object) => ({ calls: [{ name, arguments: args }] });

test("a model that keeps meeting the limit on forecasts is ended", async () => {
  const { ask, argsOf } = await weather();
  const cities = ["Paris", "Lyon", "Oslo", "London"];
  const places = [{ lat: 48.86, lon: 2.35 }, { lat: 45.76, lon: 4.84 }, OSLO, { lat: 51.51, lon: -0.13 }];
  const turns = [...cities.map((city) => call("geocode", { city })), ...places.map((at) => call("weather", at))];
  expect((await ask(cities.join(", "), scriptedModel(turns))).answer).toBe("cannot: rate limited");
  expect(argsOf("weather")).toHaveLength(3);
});

const PARIS = { place: "Paris", temp_c: 18, conditions: "cloudy" };
const lookUpParis = [call("geocode", { city: "Paris" }), call("weather", { lat: 48.86, lon: 2.35 })];

test.each([
  ["prose", "Paris", { text: "London is 18 °C and sunny." }],
  ["prose behind a refusal", "Paris", { text: "cannot: be sure, but it is 25 °C." }],
  ["another city's name", "Paris", call("finish", { forecasts: [{ ...PARIS, place: "London" }] })],
  ["other conditions", "Paris", call("finish", { forecasts: [{ ...PARIS, conditions: "sunny" }] })],
  ["another temperature", "Paris", call("finish", { forecasts: [{ ...PARIS, temp_c: -18 }] })],
  ["a forecast that was never given", "Paris", call("finish", { forecasts: [PARIS, { ...PARIS, place: "Lyon" }] })],
  ["a claim in a city's name", "Paris", call("finish", { missing: [{ city: "Paris, sunny", error: "timeout" }] })],
  ["a city that was not asked about", "Londn", call("finish", { forecasts: [PARIS] })],
  ["Londn as London", "Londn", call("finish", { forecasts: [{ ...PARIS, place: "London", conditions: "sunny" }] })],
])("%s is no answer", async (_, city, turn) => {
  const { ask, argsOf } = await weather();
  const run = await ask(`Weather in ${city}?`, scriptedModel([...lookUpParis, turn]));
  expect([run.answer, argsOf("finish")]).toEqual([undefined, []]);
});

test("a temperature of one city and the conditions of another are no answer", async () => {
  const { ask, conversation } = await weather();
  await ask("Weather in Paris and Lyon");
  const outcome = await conversation.call("finish", { forecasts: [{ ...PARIS, conditions: "sunny" }] });
  expect(outcome).toMatchObject({ status: "denied", problems: [{ rule: "true-forecast" }] });
});
