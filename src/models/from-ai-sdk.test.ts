import { expect, test } from "vitest";
import { fromAiSdk } from "./index.js";
import { loopback, PACKAGES, packages, request } from "./loopback.fixture.js";

const DONE = { blocks: [{ text: "Done." }] };
const thinking = { anthropic: { thinking: { type: "enabled", budgetTokens: 2000 } } };
const model = PACKAGES[0].create({ baseURL: "http://127.0.0.1/v1", apiKey: "k" });

test.each(PACKAGES)("$name is sent the cap on output that the loop reserved", async (from) => {
  const server = await loopback([DONE]);
  await server.model(from, { providerOptions: thinking }).generate(request({ maxOutputTokens: 2500 }));
  const [body] = server.requests;
  expect(body.max_tokens ?? body.max_output_tokens).toBe(2500);
});

test.each(packages(/anthropic/))("$name sends nothing when thinking alone would pass the reservation", async (from) => {
  const server = await loopback([DONE]);
  const reply = server.model(from, { providerOptions: thinking }).generate(request({ maxOutputTokens: 2000 }));
  await expect(reply).rejects.toMatchObject({ message: expect.stringContaining("budgetTokens"), billed: false });
  expect(server.requests).toEqual([]);
});

test("settings reach the provider", async () => {
  const server = await loopback([DONE]);
  const options = {
    temperature: 0,
    topP: 0.5,
    seed: 7,
    headers: { "x-team": "a" },
    providerOptions: { local: { top_k: 3 } },
  };
  await server.model(packages(/compatible/)[0], options).generate(request());
  expect(server.requests[0]).toMatchObject({ temperature: 0, top_p: 0.5, seed: 7, top_k: 3 });
  expect(server.headers[0]["x-team"]).toBe("a");
});

test.each([
  ["a model's name", "anthropic/claude", {}, "takes a language model"],
  ["nothing", undefined, {}, "takes a language model"],
  ["a model of v2", { specificationVersion: "v2", doStream() {} }, {}, "This one is of v2"],
  ["a misspelt option", model, { maxTokens: 5 }, "maxTokens"],
  ["a misspelt price", model, { prices: { input: 3, output: 15, cached: 1 } }, "cached"],
  ["a cap of zero", model, { maxOutputTokens: 0 }, "above zero"],
  [
    "a cap below the thinking budget",
    model,
    { maxOutputTokens: 2000, providerOptions: thinking },
    "budgetTokens (2000)",
  ],
  ["half of the prices", model, { prices: { input: 3 } }, "needs input and output"],
  ["a negative price", model, { prices: { input: 3, output: 15, cacheRead: -1 } }, "not negative"],
])("%s is refused at once", (_, given, options, message) => {
  expect(() => fromAiSdk(given, options)).toThrow(
    expect.objectContaining({ name: "ConfigError", message: expect.stringContaining(message) }),
  );
});
