import { Command } from "commander";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { loopback, request } from "../models/loopback.fixture.js";
import { addModelOptions, modelFrom } from "./model-options.js";

const DONE = { blocks: [{ text: "Done." }] };
const standIn = { name: "stand-in", generate: async () => ({ parts: [], stop: "end" as const }) };

async function from(flags: string, fallback?: typeof standIn) {
  const command = addModelOptions(new Command().exitOverride().configureOutput({ writeErr() {} }));
  return modelFrom(command.parse(flags.split(" ").filter(Boolean), { from: "user" }).opts(), fallback);
}

beforeEach(() => {
  for (const prefix of ["ANTHROPIC", "OPENAI", "OPENAI_COMPATIBLE"]) {
    vi.stubEnv(`${prefix}_API_KEY`, undefined).stubEnv(`${prefix}_BASE_URL`, undefined);
  }
});
afterEach(() => vi.unstubAllEnvs());

test.each([
  ["anthropic", "ANTHROPIC", { "x-api-key": "plain-key" }],
  ["openai", "OPENAI", { authorization: "Bearer plain-key" }],
  ["openai-chat", "OPENAI", { authorization: "Bearer plain-key" }],
  ["openai-compatible", "OPENAI_COMPATIBLE", { authorization: "Bearer plain-key" }],
])(
  "%s takes its key and address from the environment, and keeps the key out of errors",
  async (name, prefix, headers) => {
    const server = await loopback([DONE, { status: 403, body: { error: { message: "Not plain-key." } } }]);
    vi.stubEnv(`${prefix}_API_KEY`, "plain-key\r\n").stubEnv(`${prefix}_BASE_URL`, server.url);
    const model = await from(`--model ${name}:qwen3:8b`);
    expect(await model.generate(request())).toMatchObject({ stop: "end", usage: { inputTokens: 100 } });
    expect([server.requests[0].model, server.headers[0]]).toMatchObject(["qwen3:8b", headers]);
    await expect(model.generate(request())).rejects.toThrow("HTTP 403: Not [redacted].");
  },
);

test.each(["", "/", "/chat/completions"])(
  "a compatible server at /v1%s needs no key and never gets OpenAI's",
  async (tail) => {
    const server = await loopback([DONE]);
    vi.stubEnv("OPENAI_API_KEY", "plain-key");
    await (await from(`--model openai-compatible:m --base-url ${server.url}${tail}`)).generate(request());
    expect(server.headers[0].authorization).toBeUndefined();
  },
);

test("ANTHROPIC_BASE_URL may lack its /v1, as Anthropic's own clients take it", async () => {
  const paths = [];
  const server = await loopback([
    { handle: (response) => paths.push(response.req.url) && response.writeHead(404).end() },
  ]);
  vi.stubEnv("ANTHROPIC_API_KEY", "plain-key").stubEnv("ANTHROPIC_BASE_URL", new URL(server.url).origin);
  await expect((await from("--model anthropic:m")).generate(request())).rejects.toThrow("HTTP 404");
  expect(paths).toEqual(["/v1/messages"]);
});

test("a redirect is not followed, so the key goes nowhere else", async () => {
  const other = await loopback([DONE]);
  const server = await loopback([{ status: 307, body: "", headers: { location: `${other.url}/messages` } }]);
  vi.stubEnv("ANTHROPIC_API_KEY", "plain-key");
  await expect((await from(`--model anthropic:m --base-url ${server.url}`)).generate(request())).rejects.toThrow(
    "HTTP 307",
  );
  expect(other.requests).toEqual([]);
});

test("an endless error body is cut short", async () => {
  const server = await loopback([
    {
      handle(response) {
        const more = () => response.write("x".repeat(65_536), (error) => error || setImmediate(more));
        response.writeHead(502);
        more();
      },
    },
  ]);
  const model = await from(`--model openai-compatible:m --base-url ${server.url}`);
  await expect(model.generate(request())).rejects.toMatchObject({ message: "HTTP 502: Bad Gateway", retryable: true });
});

test("a line that never ends is dropped at a bound that follows the cap on output", async () => {
  const server = await loopback([
    { status: 200, body: `data: ${"x".repeat(5_000_000)}`, headers: { "content-type": "text/event-stream" } },
  ]);
  const model = await from(`--model openai-compatible:m --base-url ${server.url} --max-output-tokens 100`);
  await expect(model.generate(request())).rejects.toMatchObject({
    message: expect.stringContaining("4296704 bytes"),
    retryable: false,
  });
});

test("--protocol json sends no native tools", async () => {
  const server = await loopback([{ blocks: [{ text: '{"tool":"geocode","args":{}}' }] }]);
  const model = await from(`--model openai-compatible:m --base-url ${server.url} --protocol json`);
  expect((await model.generate(request())).parts).toMatchObject([{ type: "call", name: "geocode" }]);
  expect(server.requests[0].tools).toBeUndefined();
});

test("prices and the cap apply to the agent's own model too", async () => {
  expect(await from("", standIn)).toBe(standIn);
  const model = await from("--price-input 3 --price-output 15 --price-cache-read .3 --max-output-tokens 99", standIn);
  expect(model).toMatchObject({
    name: "stand-in",
    prices: { input: 3, output: 15, cacheRead: 0.3 },
    maxOutputTokens: 99,
  });
});

test.each([
  ["--model anthropic:m", "Set ANTHROPIC_API_KEY to use anthropic models."],
  ["--model openai:m", "Set OPENAI_API_KEY to use openai models."],
  ["--model antropic:m", 'Did you mean "anthropic"?'],
  ["--model gpt-4o", "Write <provider>:<id>"],
  ["--model openai:", "needs a model's id"],
  ["--model openai-compatible:m", "needs --base-url"],
  ["--model openai-compatible:m --base-url localhost:11434", "must begin with http://"],
  ["--model openai-compatible:m --base-url http://me:pw@localhost/v1", "Put the key in OPENAI_COMPATIBLE_API_KEY"],
  ["--base-url http://localhost/v1", "needs --model"],
  ["--protocol json", "needs --model"],
  ["--price-input 3", "need both"],
  ["--price-input $3", "without a currency sign"],
  ["--max-output-tokens 0", "above zero"],
  ["", "No model is set"],
])("%s says what to do", async (flags, message) => {
  await expect(from(flags)).rejects.toThrow(message);
});
