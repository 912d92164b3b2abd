import { describe, expect, test } from "vitest";
import { PACKAGES, packages, sentCalls } from "./loopback.fixture.js";
import { ANSWER, geocode, runOn } from "./runs.fixture.js";
import { chatChunks, eventsOf } from "./streams.fixture.js";

const prices = { input: 3, output: 15, cacheRead: 0.3 };

describe.each(PACKAGES)("a run on $name", (from) => {
  test.each([
    ["two objects back to back", ['{"city":"Oslo"}', '{"city":"Lyon"}']],
    ["a cut-off call that is labelled complete", ['{"city":', '"Meet at']],
    ["a duplicate key", ['{"city":"Oslo"', ',"city":"Lyon"}']],
  ])("%s reaches the guard as sent, and does not run", async (_, args) => {
    const { run, ran, outcomes, requests } = await runOn(from, [{ blocks: [{ name: "geocode", args }] }, ANSWER]);
    expect([run.status, ran, outcomes]).toEqual(["ok", [], ["bad_json"]]);
    expect(run.events).toContainEqual(expect.objectContaining({ type: "call_ended", arguments: args.join("") }));
    expect(sentCalls(requests[1])).toMatchObject([
      { input: { invalid_arguments: args.join("") }, result: expect.stringContaining("JSON") },
    ]);
  });

  test("nothing runs from a reply that hit the cap, and the third in a row ends the run", async () => {
    const blocks = [geocode("Oslo"), { name: "geocode", args: '{"city":"Ly' }];
    const { run, ran, requests } = await runOn(from, [{ blocks, stop: "length" }]);
    expect([run.status, run.steps, ran]).toEqual(["parse_budget", 3, []]);
    expect(sentCalls(requests[1]).map((call) => call.result)).toEqual(
      Array(2).fill(expect.stringContaining("cut off")),
    );
  });

  test("a name with a control token stuck to it is unknown, and the model is told the real ones", async () => {
    const { ran, outcomes, requests } = await runOn(from, [
      { blocks: [geocode("Oslo", { name: "geocode<|channel|>commentary" })] },
      ANSWER,
    ]);
    expect([ran, outcomes]).toEqual([[], ["unknown_tool"]]);
    expect(sentCalls(requests[1])[0].result).toMatch(/: geocode\b/);
  });

  test.each([
    ["empty", ""],
    ["the same", "call_0"],
  ])("calls whose ids are all %s each get their own checks, id and result", async (_, id) => {
    const turns = [
      { blocks: [geocode("Oslo", { id }), geocode("Lyon", { id })] },
      { blocks: [geocode("Rome", { id })] },
      ANSWER,
    ];
    const { ran, requests } = await runOn(from, turns);
    expect(ran).toEqual(["geocode Oslo", "geocode Lyon", "geocode Rome"]);
    const sent = sentCalls(requests[2]);
    expect(sent.map((call) => JSON.parse(call.result).found)).toEqual(["Oslo", "Lyon", "Rome"]);
    for (const call of sent.slice(1)) expect(call.id).toMatch(/^[a-zA-Z0-9]{9}$/);
  });

  test("whole calls run under a plain stop, and their preamble is not the answer", async () => {
    const stop = { messages: "end_turn", chat: "stop", responses: undefined }[from.api];
    const { run, ran } = await runOn(from, [{ blocks: [{ text: "Checking now." }, geocode("Oslo")], stop }, ANSWER]);
    expect([run.answer, ran]).toEqual(["It is cold.", ["geocode Oslo"]]);
  });

  test.each([
    ["announces a call and holds none", { blocks: [], stop: { messages: "tool_use", chat: "tool_calls" }[from.api] }],
    [
      "has its call inside its reasoning",
      {
        blocks: [{ thinking: '<tool_call>{"name":"geocode","arguments":{"city":"Oslo"}}</tool_call>', signature: "s" }],
      },
    ],
    ["prints its call as text", { blocks: [{ text: '```json\n{"name":"geocode","arguments":{"city":"Oslo"}}\n```' }] }],
    ["is blank", { blocks: [{ text: " " }] }],
    ["stops for an unknown reason", { blocks: [geocode("Oslo")], stop: "something_new" }],
  ])("a reply that %s runs nothing and is no answer", async (_, turn) => {
    const { run, ran } = await runOn(from, [turn]);
    expect([run.status, run.steps, run.answer, ran]).toEqual(["parse_budget", 3, undefined, []]);
  });

  test("names that differ only in a dot stay two tools, and the policy knows them by their own", async () => {
    const policy =
      "version: 1\ntools:\n  notes_list: {}\n  notes.list:\n    rules: [{ id: no-lyon, says: Not Lyon., require: args.city != 'Lyon' }]";
    const settings = { names: ["notes.list", "notes_list"], policy };
    const listed = (await runOn(from, [ANSWER], settings)).requests[0].tools.map(
      (tool) => (tool.function ?? tool).name,
    );
    const name = listed.find((one) => one !== "notes_list");
    const blocks = [geocode("Oslo", { name }), geocode("Lyon", { name }), geocode("Lyon", { name: "notes_list" })];
    const { ran, outcomes } = await runOn(from, [{ blocks }, ANSWER], settings);
    expect([ran, outcomes]).toEqual([
      ["notes.list Oslo", "notes_list Lyon"],
      ["ok", "policy", "ok"],
    ]);
  });

  test("a busy server is tried again after the wait that it asks for, at no charge", async () => {
    const busy = [429, 529, 408].map((status) => ({ status, body: "", headers: { "retry-after-ms": "5" } }));
    const { run } = await runOn(from, [...busy, ANSWER]);
    expect(run).toMatchObject({ status: "ok", steps: 1, usage: { totalTokens: 120, estimated: false } });
    expect(run.events.filter((event) => event.type === "model_failed")).toMatchObject(Array(3).fill({ retryInMs: 5 }));
  });

  test("a wait that is longer than the run's time is not begun", async () => {
    const { run, requests } = await runOn(from, [{ status: 429, body: "", headers: { "retry-after": "3600" } }]);
    expect([run.status, requests.length]).toEqual(["model_error", 1]);
  });

  test("a whole call in a stream that then fails does not run, and the attempt is charged", async () => {
    const error = {
      type: "error",
      sequence_number: 9,
      error: { type: "overloaded_error", code: "overloaded", message: "Busy." },
    };
    const events = [
      ...eventsOf(from.api, { blocks: [geocode("Oslo")] }).slice(0, from.api === "responses" ? -1 : -2),
      error,
    ];
    const { run, ran } = await runOn(from, [{ events }], { budgets: { modelRetries: 0 } });
    expect([run.status, ran, run.usage.outputTokens, run.usage.estimated]).toEqual(["model_error", [], 4096, true]);
  });

  test("cached tokens are priced as such", async () => {
    const { run } = await runOn(from, [{ ...ANSWER, usage: { input: 1000, output: 100, cached: 800 } }], {
      options: { prices },
    });
    expect(run.usage).toMatchObject({ totalTokens: 1100, cacheReadTokens: 800, cost: 0.00234, estimated: false });
  });

  test("a cost budget caps the output, and missing usage is charged at that cap", async () => {
    const turn = { blocks: [geocode("Oslo")], usage: null };
    const { run, requests } = await runOn(from, [turn], { options: { prices }, budgets: { cost: 0.01 } });
    const cap = requests[0].max_tokens ?? requests[0].max_output_tokens;
    expect([run.status, requests.length]).toEqual(["cost_budget", 1]);
    expect(run.usage).toMatchObject({ outputTokens: cap, estimated: true });
    expect(run.usage.cost).toSatisfy((cost) => cost > 0.0099 && cost <= 0.01);
  });
});

describe.each(packages(/compatible/))("a run on $name", (from) => {
  const stream = (...fragments: object[]) => ({
    events: chatChunks(
      fragments.map((one) => ({ tool_calls: [one] })),
      "tool_calls",
    ),
  });
  const body = (name: string, city: string) => ({ function: { name, arguments: JSON.stringify({ city }) } });

  test("calls streamed without an index both run", async () => {
    const { ran } = await runOn(from, [
      stream({ id: "a", ...body("geocode", "Oslo") }, { id: "b", ...body("geocode", "Lyon") }),
      ANSWER,
    ]);
    expect(ran).toEqual(["geocode Oslo", "geocode Lyon"]);
  });

  test("calls that share an index and have no ids do not run", async () => {
    const turn = stream({ index: 0, ...body("geocode", "Oslo") }, { index: 0, ...body("wiki_read", "Lyon") });
    const { run, ran } = await runOn(from, [turn, ANSWER], { names: ["geocode", "wiki_read"] });
    expect([run.status, run.validationErrors, ran]).toEqual(["ok", 1, []]);
  });

  test("a broken stream is tried again, and its call runs once", async () => {
    const turn = { blocks: [geocode("Oslo")] };
    const { run, ran } = await runOn(from, [{ events: eventsOf("chat", turn).slice(0, -2), drop: true }, turn, ANSWER]);
    expect([run.status, run.steps, ran]).toEqual(["ok", 2, ["geocode Oslo"]]);
  });
});
