import { expect, test } from "vitest";
import { type Handler, host, loopback } from "../agents.fixture.js";
import { fold } from "../words.js";
import { weatherAgent } from "./index.js";

const US = { country: "United States", country_code: "US" };
const town = (name: string, admin1: string, population: number | undefined, latitude: number, more = {}) => ({
  ...{ name, admin1, population, latitude, longitude: 10.12345, feature_code: "PPL", ...US, ...more },
});
const PLACES = [
  town("Paris", "Texas", 25_000, 33.66094),
  town("Paris", "Île-de-France", 2_100_000, 48.85341, { country: "France", country_code: "FR" }),
  town("Londonderry", "New Hampshire", 11_000, 42.8),
  town("Springfield", "Missouri", 170_000, 37.2),
  town("Springfield", "Illinois", 115_000, 39.8),
  town("Springfield", "Ohio", 60_000, 39.9, { admin2: "Clark" }),
  town("Springfield", "Ohio", 40_000, 41.6, { admin2: "Lucas" }),
  town("Tromsø", "Troms", 40_000, 69.6, { country: "Norway", country_code: "NO" }),
  town("Equator", "Kansas", undefined, 0, { latitude: undefined }),
  town("Chad", "Kentucky", undefined, 36.9),
  town("Chad", "", 15_000_000, 15, { feature_code: "PCLI" }),
];

/** Matches by prefix, narrows by an exact region or country, and leaves `results` out when there are none. */
const search: Handler = (url) => {
  const [name = "", area] = (url.searchParams.get("name") ?? "").split(",").map(fold);
  const results = PLACES.filter(
    (one) => fold(one.name).startsWith(name) && (!area || [one.admin1, one.country].map(fold).includes(area)),
  );
  return { ...(results.length > 0 && { results }), generationtime_ms: 0.3 };
};
const snow: Handler = () => ({ latitude: 1, longitude: 1, current: { temperature_2m: -3.5, weather_code: 73 } });

async function live({ geocoder = search, forecaster = snow, ...options }: Record<string, unknown> = {}) {
  const { url, requests } = await loopback((...args) =>
    ((args[0].pathname === "/search" ? geocoder : forecaster) as Handler)(...args),
  );
  const urls = { geocodingUrl: `${url}/search`, forecastUrl: `${url}/forecast` };
  const agent = await weatherAgent({ live: true, retryMs: 1, ...urls, ...options });
  return {
    ...host(agent),
    agent,
    requests,
    forecasts: () => requests.filter(({ pathname }) => pathname === "/forecast"),
  };
}

test.each([
  ["Paris", "Paris, Île-de-France, France", "48.85"],
  ["Paris, Texas", "Paris, Texas, United States", "33.66"],
  ["paris, tx", "Paris, Texas, United States", "33.66"],
  ["Paris, Texas, USA", "Paris, Texas, United States", "33.66"],
  ["Springfield, Lucas, Ohio, United States", "Springfield, Ohio, United States", "41.6"],
  ["tromso", "Tromsø, Troms, Norway", "69.6"],
  ["Equator", "Equator, Kansas, United States", "0"],
])("%s is answered as %s", async (city, label, latitude) => {
  const { ask, forecasts } = await live();
  expect(await ask(`Weather in ${city}`)).toMatchObject({ status: "ok", answer: `${label}: -3.5 °C, snow.` });
  expect(forecasts().map(({ searchParams }) => searchParams.get("latitude"))).toEqual([latitude]);
});

test.each(["London", "Pari", "Paris, Ohio", "Chad"])("%j is no real match", async (city) => {
  const { conversation } = await live();
  await conversation.user(`Weather in ${city}`);
  expect(await conversation.call("geocode", { city })).toMatchObject({ status: "failed", code: "unknown_city" });
});

test("a reply with no results key is an unknown city, with a hint at the comma and no forecast", async () => {
  const { ask, forecasts } = await live({ geocoder: () => ({ generationtime_ms: 0.3 }) });
  const { status, answer, events } = await ask("What's the weather in Bergen Norway?");
  expect([status, answer]).toEqual(["refused", expect.stringContaining("Put a comma")]);
  expect(events).toContainEqual(
    expect.objectContaining({ outcome: expect.objectContaining({ code: "unknown_city" }) }),
  );
  expect(forecasts()).toEqual([]);
});

test("namesakes of a like size are offered, and the next message can choose", async () => {
  const { ask, conversation, forecasts } = await live();
  await conversation.user("Springfield, Ohio");
  expect(await conversation.call("geocode", { city: "Springfield, Ohio" })).toMatchObject({
    code: "ambiguous_city",
    result: { candidates: ["Springfield, Clark, Ohio, United States", "Springfield, Lucas, Ohio, United States"] },
  });
  expect((await ask("Weather in Springfield")).answer).toMatch(/^cannot: .*Missouri.*Illinois/);
  expect(forecasts()).toEqual([]);
  expect((await ask("Illinois")).answer).toBe("Springfield, Illinois, United States: -3.5 °C, snow.");
});

test("an answer must name the region and the country, and keep the sign", async () => {
  const { ask, conversation } = await live();
  await ask("Weather in Paris, Texas");
  const statusOf = async (place: string, temp_c: number) =>
    (await conversation.call("finish", { forecasts: [{ place, temp_c, conditions: "snow" }] })).status;
  expect(await statusOf("Paris", -3.5)).toBe("denied");
  expect(await statusOf("Paris, Texas, United States", 3.5)).toBe("denied");
  expect(await statusOf("Paris, Texas, United States", -3.5)).toBe("ok");
});

const busy: Handler = (_, response) => response.writeHead(429).end('{"error":true,"reason":"Minutely limit"}');

test.each<[string, Record<string, unknown>, RegExp]>([
  ["a busy geocoder", { geocoder: busy }, /limiting requests/],
  ["a busy forecaster", { forecaster: busy }, /limiting requests/],
  ["a silent geocoder", { geocoder: () => {}, timeoutMs: 100 }, /in time/],
  ["an unrelated object", { geocoder: () => ({ hello: 1 }) }, /could not be read/],
  ["a place without coordinates", { geocoder: () => ({ results: [{ name: "Paris" }] }) }, /could not be read/],
  ["a latitude off the globe", { geocoder: () => ({ results: [town("Paris", "", 1, 91)] }) }, /could not be read/],
  ["a temperature as text", { forecaster: () => ({ current: { temperature_2m: "9" } }) }, /could not be read/],
  ["a null temperature", { forecaster: () => ({ current: { temperature_2m: null } }) }, /no temperature/],
  [
    "another unit",
    { forecaster: () => ({ current_units: { temperature_2m: "°F" }, current: { temperature_2m: 50 } }) },
    /could not be read/,
  ],
  ["an oversized reply", { maxBytes: 50 }, /could not be read/],
])("%s ends in a refusal that says so", async (_, options, reason) => {
  const { ask, forecasts } = await live(options);
  expect(await ask("Weather in Paris")).toMatchObject({ status: "refused", answer: expect.stringMatching(reason) });
  expect(forecasts().length).toBeLessThanOrEqual(2);
});

test("the notice credits the data, and a key goes to the service alone", async () => {
  expect((await live()).agent.notice).toMatch(/open-meteo\.com.*CC BY 4\.0.*non-commercial/);
  const { ask, requests, agent } = await live({ apiKey: "paid-plan-key", forecaster: busy });
  expect(JSON.stringify([await ask("Weather in Paris"), agent.notice])).not.toMatch(/paid-plan-key|non-commercial/);
  expect(new Set(requests.map(({ searchParams }) => searchParams.get("apikey")))).toEqual(new Set(["paid-plan-key"]));
});
