import { runAgent } from "checkrein";
import { describe, expect, test } from "vitest";
import { itemsOf, PACKAGES, packages, sentCalls } from "./loopback.fixture.js";
import { ANSWER, geocode, runOn } from "./runs.fixture.js";
import { chatChunks, eventsOf } from "./streams.fixture.js";

const ASKS =
  "version: 1\ntools:\n  geocode:\n    rules: [{ id: ask, says: A person agrees., require: 'false', otherwise: ask }]";

/** The request that follows `turn`, once its call has been held, stored as text, reopened and approved. */
async function afterPause(from, turn) {
  const { run, guard, model, requests, ran } = await runOn(from, [turn, ANSWER], { policy: ASKS });
  const conversation = guard.open({ snapshot: JSON.parse(JSON.stringify(run.conversation.snapshot())) });
  await conversation.resolve(run.pending[0].approvalId, { approve: true, by: "a person" });
  expect((await runAgent({ conversation, model, instructions: "Be brief." })).status).toBe("ok");
  expect(ran).toEqual(["geocode Oslo"]);
  return requests[1];
}

describe.each(packages(/anthropic/))("$name", (from) => {
  test("thinking goes back exactly and in order after a pause, and empty text does not", async () => {
    const blocks = [
      { thinking: "", signature: "opaque-1" },
      { redacted: "opaque-2" },
      { text: "" },
      { thinking: " So. ", signature: "opaque-3" },
      geocode("Oslo", { id: "t1" }),
    ];
    expect((await afterPause(from, { blocks })).messages[1].content).toEqual([
      { type: "thinking", thinking: "", signature: "opaque-1" },
      { type: "redacted_thinking", data: "opaque-2" },
      { type: "thinking", thinking: " So. ", signature: "opaque-3" },
      { type: "tool_use", id: "t1", name: "geocode", input: { city: "Oslo" } },
    ]);
  });

  test("each result has its call's id, and only errors are flagged", async () => {
    const { requests } = await runOn(from, [
      { blocks: [geocode("Oslo", { id: "t1" }), { name: "geocode", args: "{}", id: "t2" }] },
      ANSWER,
    ]);
    expect(sentCalls(requests[1]).map(({ id, isError }) => [id, isError])).toEqual([
      ["t1", undefined],
      ["t2", true],
    ]);
  });

  test("each request marks for the cache its instructions, its end and the end of the one before", async () => {
    const turns = ["Oslo", "Lyon"].map((city) => ({ blocks: [geocode(city)] }));
    const { requests } = await runOn(from, [...turns, ANSWER]);
    const marks = (body) => itemsOf(body).flatMap((item, at) => (item.cache_control ? [at] : []));
    expect(requests.map(marks)).toEqual([[0], [0, 2], [2, 4]]);
    expect(requests[2].system[0].cache_control).toEqual({ type: "ephemeral" });
  });

  test.each([
    [{ cache: false }, 0],
    [{ providerOptions: { anthropic: { cacheControl: { type: "ephemeral", ttl: "1h" } } } }, 1],
  ])("%j adds no cache marks of ours", async (options, marks) => {
    const { requests } = await runOn(from, [ANSWER], { options });
    expect(JSON.stringify(requests[0]).split("cache_control")).toHaveLength(marks + 1);
  });

  test("a cache write costs a quarter more than input, unless its price is given", async () => {
    const priced = async (prices) => (await runOn(from, [ANSWER], { options: { prices } })).model.prices.cacheWrite;
    expect(await priced({ input: 4, output: 1 })).toBe(5);
    expect(await priced({ input: 4, output: 1, cacheWrite: 8 })).toBe(8);
  });

  test("a paused turn is sent back as it is", async () => {
    const { run, requests } = await runOn(from, [{ blocks: [{ text: "So far" }], stop: "pause_turn" }, ANSWER]);
    expect([run.answer, itemsOf(requests[1]).at(-1)]).toEqual([
      "It is cold.",
      { role: "assistant", type: "text", text: "So far" },
    ]);
  });
});

test.each(packages(/responses/))(
  "$name: reasoning goes back with its final encrypted content after a pause",
  async (from) => {
    const body = await afterPause(from, {
      blocks: [
        { thinking: "Find it.", signature: "opaque-1" },
        { redacted: "opaque-2" },
        geocode("Oslo", { id: "c1" }),
      ],
    });
    expect(body.include).toContain("reasoning.encrypted_content");
    expect(body.input.slice(2)).toMatchObject([
      { type: "reasoning", encrypted_content: "opaque-1", summary: [{ text: "Find it." }] },
      { type: "reasoning", encrypted_content: "opaque-2", summary: [] },
      { type: "function_call", call_id: "c1" },
      { type: "function_call_output", call_id: "c1" },
    ]);
  },
);

describe.each(packages(/responses/))("$name", (from) => {
  const commentary = { text: "Let me see.", phase: "commentary" };

  test("commentary is no part of the answer", async () => {
    const { run } = await runOn(from, [{ blocks: [commentary, { text: "It is cold.", phase: "final_answer" }] }]);
    expect(run.answer).toBe("It is cold.");
  });

  test("commentary alone is no answer", async () => {
    const { run } = await runOn(from, [{ blocks: [commentary] }, ANSWER]);
    expect([run.answer, run.steps]).toEqual(["It is cold.", 2]);
  });

  test("commentary goes back as a message with its phase after a pause", async () => {
    const body = await afterPause(from, { blocks: [commentary, geocode("Oslo")] });
    expect(body.input[2]).toMatchObject({ role: "assistant", phase: "commentary" });
    expect(JSON.stringify(body.input[2].content)).toContain("Let me see.");
  });
});

const thought = (index, text, signature?) => ({ type: "reasoning.text", index, text, signature });
const summary = (summary) => ({ type: "reasoning.summary", index: 0, summary });
const sealed = (data) => ({ type: "reasoning.encrypted", index: 0, data });

/** Fragments of `reasoning_details`, and the blocks that they make. */
const DETAILS = [
  [[thought(0, "Find ", null), thought(0, "it.", ""), thought(0, undefined, "s")], [thought(0, "Find it.", "s")]],
  [
    [thought(0, "a"), thought(1, "b"), thought(0, "c", "s"), thought(1, "d", "t")],
    [thought(0, "ac", "s"), thought(1, "bd", "t")],
  ],
  [
    [thought(0, "a"), thought(0, "", "s"), thought(0, "b"), thought(0, "", "t")],
    [thought(0, "a", "s"), thought(0, "b", "t")],
  ],
  [
    [summary("a"), summary("b"), sealed("x"), sealed("y"), summary("c")],
    [summary("ab"), sealed("x"), sealed("y"), summary("c")],
  ],
  [[thought(undefined, "a"), thought(undefined, "b", "s")], [thought(undefined, "ab", "s")]],
];

describe.each(packages(/compatible/))("$name", (from) => {
  test.each([
    [
      [{ reasoning_content: "Coordinates " }, { reasoning_content: "first." }],
      { reasoning_content: "Coordinates first." },
    ],
    [[{ reasoning_content: "" }], { reasoning_content: "" }],
    [[{ reasoning: "Coordinates first." }], { reasoning: "Coordinates first." }],
    [
      [{ reasoning_details: [{ data: "a" }] }, { reasoning_details: [{ data: "b" }] }],
      { reasoning_details: [{ data: "a" }, { data: "b" }] },
    ],
    ...DETAILS.map(([fragments, merged]) => [
      fragments.map((fragment) => ({ reasoning_details: [fragment] })),
      { reasoning_details: merged },
    ]),
    [[{ token_ids: [1] }], {}],
  ])("the deltas %j go back as %j after a pause", async (deltas, fields) => {
    const events = [...chatChunks(deltas, "", null), ...eventsOf("chat", { blocks: [geocode("Oslo")] })];
    const { role: _, content: __, tool_calls: ___, ...sent } = (await afterPause(from, { events })).messages[2];
    expect(sent).toEqual(fields);
  });

  test("unknown fields of a call go back untouched after a pause", async () => {
    const extra = { extra_content: { google: { thought_signature: "opaque-1" } }, vendor: { a: [1] } };
    expect(
      (await afterPause(from, { blocks: [geocode("Oslo", { id: "functions.geocode:0", extra })] })).messages[2]
        .tool_calls,
    ).toEqual([
      {
        id: "functions.geocode:0",
        type: "function",
        function: { name: "geocode", arguments: '{"city":"Oslo"}' },
        ...extra,
      },
    ]);
  });
});

test.each(packages(/openai|compatible/))("$name is sent no cache marks", async (from) => {
  expect(JSON.stringify((await runOn(from, [ANSWER])).requests)).not.toMatch(/cache_?control/i);
});

describe.each(PACKAGES)("$name", (from) => {
  test("a call that was left waiting has a truthful result when the user goes on", async () => {
    const { run, model, requests, ran } = await runOn(from, [{ blocks: [geocode("Oslo")] }, ANSWER], { policy: ASKS });
    await runAgent({ conversation: run.conversation, model, instructions: "Be brief.", input: "Try Lyon instead." });
    expect(ran).toEqual([]);
    expect(sentCalls(requests[1])).toMatchObject([{ result: expect.stringMatching(/approv/) }]);
  });

  test("a NUL and half a character in a reply survive a snapshot, and the next request is accepted", async () => {
    const text = "left\0right \ud83d";
    const turn = { blocks: [{ text }, geocode("Oslo")] };
    expect(JSON.stringify(await afterPause(from, turn))).toContain("left\\u0000right \ufffd");
  });
});
