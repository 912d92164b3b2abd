import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Message } from "../core/index.js";
import { GEOCODE, itemsOf, loopback, PACKAGES, packages, request, sentCalls } from "./loopback.fixture.js";

const DONE = { blocks: [{ text: "Done." }] };
const user = (text: string) => ({ role: "user", text }) as const;
const called = (...parts: object[]) => ({
  role: "assistant",
  parts: parts.map((part, at) => ({ type: "call", callId: `call-${at}`, name: "geocode", arguments: "{}", ...part })),
});

const text = fc.constantFrom("", " \n", "Oslo", "half \ud83d", "a\0b");
const part = fc.oneof(
  fc.record({ type: fc.constantFrom("text", "reasoning"), text }),
  fc.record({
    type: fc.constant("call"),
    name: fc.constantFrom("geocode", "", "geo code<|channel|>", "notes.list", "x".repeat(300)),
    arguments: fc.constantFrom(
      "",
      "{}",
      '{"a":',
      "[1]",
      "null",
      '"{}"',
      '{"a":"\\ud800"}',
      '{"a":1}{"a":2}',
      `{"a":${"[".repeat(9999)}${"]".repeat(9999)}}`,
    ),
    wireId: fc.constantFrom(undefined, "", "c1", "a b", "y".repeat(200)),
  }),
);
const exchange = fc.record({ parts: fc.array(part, { maxLength: 4 }), result: fc.option(text), said: text });

describe.each(PACKAGES)("$name", (from) => {
  const send = async (messages: unknown[], more = {}) => {
    const server = await loopback([DONE]);
    await server.model(from).generate(request({ messages: messages as Message[], ...more }));
    return server.requests[0];
  };

  test("any history makes a request that is accepted, and that extends the one before it", async () => {
    const property = fc.asyncProperty(fc.array(exchange, { minLength: 1, maxLength: 3 }), async (exchanges) => {
      const model = (await loopback([DONE])).model(from);
      const messages: unknown[] = [user("Hi")];
      for (const [turn, { parts, result, said }] of exchanges.entries()) {
        const minted = parts.map((one, at) => ({ ...one, callId: `${turn}-${at}` }));
        const results = minted
          .filter((one) => one.type === "call")
          .map((one) => ({ ...one, text: result, isError: true }));
        messages.push({ role: "assistant", parts: minted });
        messages.push(results.length > 0 && result !== null ? { role: "tool", results } : user(said));
        await model.generate(request({ messages: JSON.parse(JSON.stringify(messages)), instructions: "Be brief." }));
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 20 });
  });

  test("a call without a result is closed as unknown, before the user's next words", async () => {
    const body = await send([user("Oslo?"), called({ wireId: "t1" }), user("Try Lyon instead.")]);
    expect(sentCalls(body)).toMatchObject([{ id: "t1", result: expect.stringContaining("outcome is unknown") }]);
  });

  test("a good id is echoed once, and any other becomes nine letters and digits", async () => {
    const ids = [
      { wireId: "c1" },
      { wireId: "c1" },
      { wireId: "" },
      { wireId: "toolu_1", provider: { from: "another" } },
    ];
    const minted = expect.stringMatching(/^[a-zA-Z0-9]{9}$/);
    expect(sentCalls(await send([user("Hi"), called(...ids)])).map((call) => call.id)).toEqual([
      "c1",
      minted,
      minted,
      minted,
    ]);
  });

  test("earlier arguments go back as the object that they stood for, or as a placeholder", async () => {
    const texts = ['```json\n{"a":1}\n```', '"{\\"a\\":1}"', "", '{"text":"Meet at', '{"a":1,"a":2}'];
    const body = await send([user("Hi"), called(...texts.map((one) => ({ arguments: one })))]);
    const placeholders = texts.slice(3).map((one) => ({ invalid_arguments: one }));
    expect(sentCalls(body).map((call) => call.input)).toEqual([{ a: 1 }, { a: 1 }, {}, ...placeholders]);
  });

  test("a denied name never goes back as the name of a real tool", async () => {
    const body = await send([user("Hi"), called({ name: "geo.code" })], { tools: [{ ...GEOCODE, name: "geo_code" }] });
    expect(sentCalls(body)[0].name).not.toBe("geo_code");
  });

  test("another provider's reasoning is left out", async () => {
    const thought = {
      type: "reasoning",
      text: "Private.",
      provider: { from: "another", options: { anthropic: { signature: "s" } } },
    };
    expect(JSON.stringify(await send([user("Hi"), called(thought, {})]))).not.toContain("Private.");
  });
});

test.each(packages(/compatible/))("$name: roles alternate, as open models' templates demand", async (from) => {
  const server = await loopback([DONE]);
  const messages = [user("One"), user("Two"), called({}), user("Three")] as Message[];
  await server.model(from).generate(request({ messages }));
  expect(
    itemsOf(server.requests[0])
      .map((item) => item.role)
      .join(" "),
  ).toBe("user assistant user assistant tool assistant user");
});
