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
