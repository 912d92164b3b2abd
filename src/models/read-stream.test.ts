import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fromAiSdk } from "./index.js";
import { loopback, PACKAGES, packages, request, sse, type Turn } from "./loopback.fixture.js";
import { chatChunks, eventsOf } from "./streams.fixture.js";

const OSLO = '{"city":"Oslo"}';
const LYON = '{"city":"Lyon"}';
const call = { name: "geocode", args: OSLO };
const callsOf = (reply) =>
  reply.parts.filter((part) => part.type === "call").map((part) => [part.name, part.arguments]);
const once = async (from, turn: Turn) => (await loopback([turn])).model(from).generate(request());

const TRICKY = [
  OSLO + LYON,
  `${OSLO} ${OSLO}`,
  '{"city":"Os',
  '{"city":"Oslo","city":"Lyon"}',
  '{"id":9007199254740993}',
  `${OSLO}]`,
  "{}{}",
  JSON.stringify(OSLO),
  '{"city":"Troms\\u00f8 ☃️ 😀 }{"}',
  "",
];

/** A text with the pieces that it is sent in. Half of the cuts fall where a prefix is whole JSON. */
const split = fc
  .tuple(fc.constantFrom(...TRICKY), fc.array(fc.nat(40), { maxLength: 6 }), fc.boolean())
  .map(([text, at, seam]) => {
    const cuts = [0, ...at, ...(seam ? [text.indexOf("}") + 1] : []), text.length].sort((a, b) => a - b);
    return { text, pieces: cuts.slice(1).map((end, index) => text.slice(cuts[index], end)) };
  });

describe.each(PACKAGES)("$name", (from) => {
  test("arguments arrive as they were sent, however they are split into chunks", async () => {
    let turn: Turn;
    const model = (await loopback(() => turn)).model(from);
    const property = fc.asyncProperty(
      fc.array(split, { minLength: 1, maxLength: 3 }),
      fc.constantFrom(undefined, "", "same"),
      async (sent, id) => {
        turn = { blocks: sent.map(({ pieces }) => ({ name: "geocode", args: pieces, id })) };
        const reply = await model.generate(request());
        expect([reply.stop, callsOf(reply)]).toEqual(["end", sent.map(({ text }) => ["geocode", text])]);
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 40 });
  });

  test("a stream that stops anywhere short of its end is void, whether it closes or breaks", async () => {
    const events = eventsOf(from.api, {
      blocks: [{ text: "Looking." }, call],
      usage: from.api === "chat" ? null : undefined,
    });
    let turn: Turn;
    const model = (await loopback(() => turn)).model(from);
    for (let count = 0; count < events.length; count += 1) {
      for (turn of [{ events: events.slice(0, count) }, { events: events.slice(0, count), drop: true }]) {
        await expect(model.generate(request())).rejects.toMatchObject({
          name: "ModelError",
          retryable: true,
          billed: true,
        });
      }
    }
  });

  test("a reply survives being cut at every byte", async () => {
    const bytes = Buffer.from(
      eventsOf(from.api, { blocks: [{ text: "Tromsø 😀" }, call] })
        .map(sse)
        .join(""),
    );
    const reply = await once(from, {
      async handle(response) {
        for (const byte of bytes) await new Promise((sent) => response.write(Buffer.of(byte), sent));
        response.end();
      },
    });
    expect(reply.parts).toMatchObject([{ text: "Tromsø 😀" }, { arguments: OSLO }]);
  });

  test.each([
    ["length", "length"],
    [from.api === "messages" ? "refusal" : "content_filter", "refusal"],
    ["schema_enforcement_failed", "malformed"],
    ["steered", "malformed"],
  ])("a whole call under the stop reason %s may not run", async (stop, expected) => {
    expect((await once(from, { blocks: [call], stop })).stop).toBe(expected);
  });

  test("input tokens include the cached ones", async () => {
    const { usage } = await once(from, { blocks: [call], usage: { input: 900, output: 30, cached: 700 } });
    expect(usage).toEqual({ inputTokens: 900, outputTokens: 30, cacheReadTokens: 700, cacheWriteTokens: 0 });
  });

  test.each([null, { input: 0, output: 0 }, { input: 50, output: 0 }, { input: -5, output: 3 }])(
    "usage of %j is missing, not zero",
    async (usage) => {
      expect((await once(from, { blocks: [{ text: "Done." }], usage })).usage).toBeUndefined();
    },
  );

  test("an endless reply is dropped and its connection closed", async () => {
    const events = eventsOf(from.api, { blocks: [{ text: "x".repeat(100_000) }] });
    const at = events.findIndex((event) => sse(event).length > 100_000);
    let closed: Promise<unknown> | undefined;
    const reply = once(from, {
      handle(response) {
        closed = new Promise((resolve) => response.on("close", resolve));
        const more = () => response.write(sse(events[at]), (error) => error || setImmediate(more));
        response.write(events.slice(0, at).map(sse).join(""), more);
      },
    });
    await expect(reply).rejects.toMatchObject({
      message: expect.stringContaining("4194304 characters"),
      retryable: false,
    });
    await closed;
  });
});

describe.each(packages(/compatible/))("$name, with servers that label fragments badly", (from) => {
  const fragment = (labels: object, name: string | undefined, text: string) => ({
    ...labels,
    function: { name, arguments: text },
  });
  const send = (fragments: object[]) => ({
    events: chatChunks(
      fragments.map((one) => ({ tool_calls: [one].flat() })),
      "tool_calls",
    ),
  });

  test.each([
    ["no index", (n) => ({ id: `c${n}` }), (n) => ({ id: `c${n}` }), undefined],
    ["one shared index", (n) => ({ index: 0, id: `c${n}` }), () => ({ index: 0 }), undefined],
    [
      "id and name on every fragment",
      (n) => ({ index: n, id: `c${n}` }),
      (n) => ({ index: n, id: `c${n}` }),
      "geocode",
    ],
    ["the name on every fragment", (n) => ({ index: n, id: `c${n}` }), (n) => ({ index: n }), "geocode"],
    ["blank labels on later fragments", (n) => ({ index: n, id: `c${n}` }), (n) => ({ index: n, id: "" }), ""],
  ])("%s: no split turns one call into two, or two into one", async (_, first, later, name) => {
    let turn: Turn;
    const model = (await loopback(() => turn)).model(from);
    const property = fc.asyncProperty(fc.array(split, { minLength: 1, maxLength: 2 }), async (sent) => {
      turn = send(
        sent.flatMap(({ pieces }, n) =>
          pieces.map((text, at) => (at ? fragment(later(n), name, text) : fragment(first(n), "geocode", text))),
        ),
      );
      expect(callsOf(await model.generate(request()))).toEqual(sent.map(({ text }) => ["geocode", text]));
    });
    await fc.assert(property, { seed: 4, numRuns: 30 });
  });

  test.each([
    ["ids and no index", [fragment({ id: "a" }, "geocode", OSLO), fragment({ id: "b" }, "geocode", LYON)]],
    ["neither ids nor an index", [fragment({ id: "" }, "geocode", OSLO), fragment({ id: "" }, "geocode", LYON)]],
    ["one id twice in a chunk", [[fragment({ id: "a" }, "geocode", OSLO), fragment({ id: "a" }, "geocode", LYON)]]],
    [
      "interleaved pieces",
      [
        fragment({ index: 0 }, "geocode", '{"city"'),
        fragment({ index: 1 }, "geocode", LYON),
        fragment({ index: 0 }, undefined, ':"Oslo"}'),
      ],
    ],
  ])("two calls with %s stay two", async (_, fragments) => {
    const reply = await once(from, send(fragments));
    expect([reply.stop, ...callsOf(reply)]).toEqual(["end", ["geocode", OSLO], ["geocode", LYON]]);
  });

  test("a fragment without labels joins the only call", async () => {
    const reply = await once(
      from,
      send([fragment({ id: "a" }, "geocode", '{"city"'), fragment({}, undefined, ':"Oslo"}')]),
    );
    expect([reply.stop, ...callsOf(reply)]).toEqual(["end", ["geocode", OSLO]]);
  });

  test.each([
    [
      "two names in a slot without ids",
      [fragment({ index: 0 }, "geocode", OSLO), fragment({ index: 0 }, "wiki_read", "{}")],
    ],
    [
      "one name twice in a slot without ids",
      [fragment({ index: 0 }, "geocode", OSLO), fragment({ index: 0 }, "geocode", LYON)],
    ],
    [
      "a fragment that could belong to either call",
      [fragment({ id: "a" }, "geocode", OSLO), fragment({ id: "b" }, "geocode", LYON), fragment({}, undefined, "{}")],
    ],
    [
      "a call without a name",
      [fragment({ index: 0, id: "a" }, "geocode", OSLO), fragment({ index: 1, id: "b" }, "", LYON)],
    ],
  ])("%s makes the reply malformed", async (_, fragments) => {
    expect((await once(from, send(fragments))).stop).toBe("malformed");
  });

  test("text that reasoning interrupts stays one text", async () => {
    const deltas = [{ content: "It is 1" }, { reasoning_content: "Sure?" }, { content: "2 degrees." }];
    const { parts } = await once(from, { events: chatChunks(deltas, "stop") });
    expect(parts.filter((part) => part.type === "text")).toMatchObject([{ text: "It is 12 degrees." }]);
  });

  test("reasoning that only the total counts is charged as output", async () => {
    const usage = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 400 };
    const reply = await once(from, {
      events: [...chatChunks([{ content: "Hi" }], "stop", null), { choices: [], usage }],
    });
    expect(reply.usage?.outputTokens).toBe(300);
  });
});

describe.each(packages(/chat|compatible/))("$name", (from) => {
  test.each([
    ["eos", "end"],
    ["eos_token", "end"],
    ["stop_sequence", "end"],
    ["end_turn", "end"],
    ["STOP", "end"],
    ["model_length", "length"],
    ["abort", "malformed"],
  ])("the finish reason %s is %s, for an answer and for a call", async (stop, expected) => {
    for (const block of [{ text: "Hi" }, call])
      expect((await once(from, { blocks: [block], stop })).stop).toBe(expected);
  });

  test("a later finish reason does not hide a cut", async () => {
    const events = [...eventsOf("chat", { blocks: [call], stop: "length" }), ...chatChunks([], "tool_calls")];
    expect((await once(from, { events })).stop).toBe("length");
  });

  test("a call that begins after the finish reason and has none of its own voids the turn", async () => {
    const events = [...chatChunks([{ content: "Hi" }], "stop"), ...eventsOf("chat", { blocks: [call] }).slice(1, -2)];
    await expect(once(from, { events })).rejects.toMatchObject({ retryable: true });
  });

  test("a call beside a refusal may not run", async () => {
    const events = eventsOf("chat", { blocks: [call] }).toSpliced(1, 0, {
      choices: [{ index: 0, delta: { refusal: "No." } }],
    });
    expect((await once(from, { events })).stop).toBe("refusal");
  });
});

describe.each(packages(/anthropic/))("$name", (from) => {
  const whole = () => eventsOf("messages", { blocks: [{ name: "geocode", args: [OSLO, LYON] }] });

  test.each([
    ["a block that never stops", () => whole().toSpliced(5, 1)],
    ["arguments after their block has stopped", () => [0, 1, 2, 3, 5, 4, 6, 7].map((at) => whole()[at])],
    [
      "arguments that the server has already parsed",
      () =>
        whole().toSpliced(2, 3, {
          ...whole()[2],
          content_block: { type: "tool_use", id: "t", name: "geocode", input: { id: 2 ** 53 } },
        }),
    ],
  ])("%s makes the reply malformed", async (_, events) => {
    expect((await once(from, { events: events() })).stop).toBe("malformed");
  });

  test.each([
    ["pause_turn", "pause"],
    ["model_context_window_exceeded", "length"],
    ["stop_sequence", "end"],
  ])("%s is %s", async (stop, expected) => {
    expect((await once(from, { blocks: [{ text: "So far" }], stop })).stop).toBe(expected);
  });
});

describe.each(packages(/responses/))("$name", (from) => {
  const edited = (item: object) =>
    eventsOf("responses", { blocks: [call] }).map((event) =>
      event.type.endsWith("item.done") ? { ...event, item: { ...event.item, ...item } } : event,
    );

  test("a call whose final form differs from its stream makes the reply malformed", async () => {
    expect((await once(from, { events: edited({ arguments: LYON }) })).stop).toBe("malformed");
  });

  test("an incomplete call in a completed response was cut off", async () => {
    expect((await once(from, { events: edited({ status: "incomplete" }) })).stop).toBe("length");
  });

  test("a call to `parallel` is not unpacked into calls that the model never made", async () => {
    const args = '{"tool_uses":[{"recipient_name":"functions.geocode","parameters":{"city":"Oslo","city":"Lyon"}}]}';
    expect(callsOf(await once(from, { blocks: [{ name: "parallel", args }] }))).toEqual([["parallel", args]]);
  });
});

describe("a provider whose raw chunks are of no known API", () => {
  const finish = { type: "finish", finishReason: { unified: "tool-calls" }, usage: {} };
  const start = { type: "tool-input-start", id: "a", toolName: "geocode" };
  const delta = (text: string) => ({ type: "tool-input-delta", id: "a", delta: text });
  const end = { type: "tool-call", toolCallId: "a", toolName: "geocode", input: OSLO };
  const play = (parts: object[]) => {
    const doStream = async () => ({ stream: ReadableStream.from([...parts, finish]) });
    return fromAiSdk({ specificationVersion: "v4", provider: "other", modelId: "m", doStream }).generate(request());
  };

  test("what was streamed counts, not the package's repair of it", async () => {
    expect(callsOf(await play([start, delta('{"city":"Oslo'), end]))).toEqual([["geocode", '{"city":"Oslo']]);
  });

  test("a call that was not streamed is taken as it is", async () => {
    expect(await play([end])).toMatchObject({ stop: "end", parts: [{ arguments: OSLO, wireId: "a" }] });
  });

  test.each([
    ["a call emitted as soon as a prefix parses", [start, delta(OSLO), end, delta(LYON)]],
    ["a call that never ends", [start, delta(OSLO)]],
    ["only a call that the provider ran itself", [{ ...end, providerExecuted: true }]],
  ])("%s makes the reply malformed", async (_, parts) => {
    expect((await play(parts)).stop).toBe("malformed");
  });

  test("a flood of calls is dropped", async () => {
    await expect(play(Array(1025).fill(end))).rejects.toThrow("1024 parts");
  });
});
