import { describe, expect, test } from "vitest";
import { readLogs } from "./read-logs.js";
import { SESSION_WRITERS, story, WRITERS } from "./writers.fixture.js";

const tools = ["get_order", "get_invoice", "refund"].map((name) => ({ name }));
const lines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const parsed = (value) => (typeof value === "string" ? JSON.parse(value) : value);

/** Each conversation as plain lines, and the other entries. */
async function read(...texts) {
  const found = { told: [], ids: [], formats: new Set(), broken: [], notes: new Set() };
  const sources = texts.map((text, at) => ({ name: `log${at}`, bytes: () => [Buffer.from(text)] }));
  const tell = ({ tool, arguments: args, ending: { kind, result } }) => {
    const shown =
      kind === "failed" || result?.isError ? "failed" : kind === "returned" ? JSON.stringify(parsed(result)) : kind;
    return `${tool} ${JSON.stringify(parsed(args))} ${shown}`;
  };
  for await (const entry of readLogs(sources, { tools })) {
    if (entry.kind === "broken") found.broken.push(`${entry.line}: ${entry.message}`);
    else if (entry.kind === "note") found.notes.add(entry.note);
    else {
      found.ids.push(entry.id);
      found.formats.add(entry.format);
      found.told.push(
        entry.steps.map((step) => (step.calls ? step.calls.map(tell).join(" & ") : `${step.kind} ${step.text}`)),
      );
    }
  }
  return found;
}

const told = (name) => [
  `user Lamp ${name} flickers.`,
  'get_order {"id":"?"} failed',
  "assistant Is it in both boxes?",
  "user Yes.",
  `get_order {"id":"${name}"} {"total":40} & get_invoice {"id":"${name}"} {"due":0}`,
  "assistant Shall I refund it?",
  "user Yes.",
  `refund {"id":"${name}","amount":40} {"paid":40}`,
  "assistant Done.",
];

const interleaved = (a, b) => a.flatMap((record, at) => [record, b[at]]);
const IN_ONE_SESSION = {
  "one after the other": (a, b) => [lines([...a, ...b])],
  "each line twice": (a, b) => [lines([...a, ...b].flatMap((record) => [record, record]))],
  "the whole file twice": (a, b) => [lines([...a, ...b, ...a, ...b])],
  "one after the other, newest first": (a, b) => [lines([...a, ...b].toReversed())],
  "a pretty list": (a, b) => [JSON.stringify([...a, ...b], null, 2)],
};
const IN_ANY_ORDER = {
  interleaved: (a, b) => [lines(interleaved(a, b))],
  "newest first": (a, b) => [lines(interleaved(a, b).toReversed())],
  "a page, newest first": (a, b) => [lines([{ data: interleaved(a, b).toReversed() }])],
  "across two files": (a, b) => [interleaved(a, b).slice(0, 5), interleaved(a, b).slice(5)].map(lines),
};

for (const [writers, messes] of [
  [WRITERS, { ...IN_ONE_SESSION, ...IN_ANY_ORDER }],
  [SESSION_WRITERS, IN_ONE_SESSION],
]) {
  describe.each(Object.entries(writers))("%s", (_, [format, write]) => {
    test.each(Object.entries(messes))("%s: each conversation is read whole, and once", async (_, mess) => {
      const found = await read(...mess(write(story("A")), write(story("B"))));
      expect([found.broken, [...found.formats]]).toEqual([[], [format]]);
      expect(found.told.sort()).toEqual([told("A"), told("B")]);
      expect(["bookkeeping", "repeat", "prefixRemoved"]).toEqual(expect.arrayContaining([...found.notes]));
    });
  });
}

test("one file may hold every format", async () => {
  const all = Object.values({ ...WRITERS, ...SESSION_WRITERS });
  const found = await read(lines(all.flatMap(([, write], at) => write(story(`N${at}`)))));
  expect([found.told, found.broken]).toEqual([all.map((_, at) => told(`N${at}`)), []]);
});

describe("OpenAI's list of items", () => {
  const items = WRITERS["Agents SDK input lists"][1](story("A")).at(-1).toReversed();
  const page = (data, has_more) => ({ object: "list", data, has_more });

  test("is read across its pages, newest first", async () => {
    const found = await read(lines([page(items.slice(0, 3), true), page(items.slice(3), false)]));
    expect([found.told, [...found.notes]]).toEqual([[told("A")], []]);
  });

  test("says so when a page is missing", async () => {
    expect((await read(lines([page(items, true)]))).notes).toContain("morePages");
  });
});

describe("spans without a model's messages", () => {
  const spans = WRITERS["GenAI spans"][1](story("A")).flatMap((batch) => batch.resourceSpans[0].scopeSpans[0].spans);
  const without = (pattern) =>
    spans.map((span) => ({ ...span, attributes: span.attributes.filter(({ key }) => !pattern.test(key)) }));

  test("give their calls from the tools' spans", async () => {
    const calls = told("A")
      .filter((line) => !/^(user|assistant)/.test(line))
      .flatMap((line) => line.split(" & "));
    const [steps] = (await read(lines(without(/messages/)))).told;
    expect(steps.filter((step) => step !== "user ")).toEqual(calls);
  });

  test("are broken when those lack the arguments too", async () => {
    expect((await read(lines(without(/messages|arguments/)))).broken[0]).toContain("lacks the arguments");
  });

  test("that were cut to a size limit are broken", async () => {
    const attributes = { "gen_ai.output.messages": '[{"role":"assistant","parts":[{"ty' };
    expect((await read(lines([{ traceId: "t", spanId: "s", attributes }]))).broken).toEqual([
      expect.stringContaining("cut short"),
    ]);
  });
});

test("two conversations in one trace keep their own tools' spans", async () => {
  const records = ["A", "B"].flatMap((name) => WRITERS["GenAI spans"][1](story(name)));
  expect((await read(lines(records).replace(/trace-\w-\d+/g, "one-trace"))).told).toEqual([told("A"), told("B")]);
});

test("a newer Codex rollout says by a completed item that a call failed", async () => {
  const item = { type: "McpToolCall", id: "c", server: "shop", tool: "refund", arguments: {}, status: "failed" };
  const call = { type: "function_call", call_id: "c", name: "refund", arguments: "{}" };
  const rollout = [
    ...[call, { type: "function_call_output", call_id: "c", output: "{}" }].map((payload) => ({
      type: "response_item",
      payload,
    })),
    { type: "event_msg", payload: { type: "item_completed", item } },
  ];
  expect((await read(lines([{ type: "session_meta", payload: { id: "s" } }, ...rollout]))).told).toEqual([
    ["refund {} failed"],
  ]);
});

test("a time that is cut to the second does not put a reply before its question", async () => {
  const rows = [
    { role: "user", content: "Hi.", time: "2025-03-01T09:00:00.400Z" },
    { role: "assistant", content: "Hello.", time: "2025-03-01T09:00:00Z" },
    { role: "user", content: "Bye.", time: "2025-03-01T09:00:05.100Z" },
    { role: "assistant", content: "Bye.", time: "2025-03-01T09:00:07Z" },
  ];
  expect((await read(lines(rows))).told).toEqual([["user Hi.", "assistant Hello.", "user Bye.", "assistant Bye."]]);
});

describe("separate conversations stay separate", () => {
  const hello = [{ role: "user", content: "Hi." }];
  const calling = (id) => ({
    role: "assistant",
    tool_calls: [{ id: "functions.get_order:0", function: { name: "get_order", arguments: `{"id":"${id}"}` } }],
  });

  test.each([
    ["that begin alike", [[...hello, calling("A")], hello, [...hello, calling("B")]]],
    ["that are equal under two ids", ["a", "b"].map((id) => ({ id, messages: [...hello, calling("A")] }))],
    ["that share an id", ["A", "B"].map((id) => ({ id: 1, messages: [...hello, calling(id)] }))],
    [
      "whose server numbers its calls",
      ["Hi.", "Ho."].map((content) => ({ model: "m", messages: [{ role: "user", content }, calling("A")] })),
    ],
    ["in a list of rows", [{ messages: ["A", "B"].map((id) => ({ chat_id: id, ...calling(id) })) }]],
  ])("%s", async (_, records) => expect((await read(lines(records))).told).toHaveLength(2));

  test("under a short id in two files", async () => {
    expect((await read(...["A", "B"].map((id) => lines([{ chat_id: 1, ...calling(id) }])))).ids).toEqual(["1", "1"]);
  });
});

describe("a prefix on a tool's name", () => {
  const named = async (...names) => {
    const found = await read(lines([[{ role: "assistant", tool_calls: names.map((name) => ({ name, args: {} })) }]]));
    return [found.told[0][0].replaceAll(" {} unknown", ""), ...found.notes];
  };

  test.each(["mcp__shop__refund", "mcp_my_shop_refund", "shop.refund", "shop/refund", "default_api:refund"])(
    "is taken off %s",
    async (name) => {
      expect(await named(name)).toEqual(["refund", "prefixRemoved"]);
    },
  );

  test.each(["partial_refund", "mcp__shop__partial_refund"])("is not seen in %s", async (name) => {
    expect(await named(name)).toEqual([name]);
  });

  test("is not stretched to fit a server's other tool", async () => {
    expect((await named("mcp_shop_get_order", "mcp_shop_partial_refund"))[0]).toBe(
      "get_order & mcp_shop_partial_refund",
    );
  });

  test("stays where two servers have the tool", async () => {
    expect(await named("mcp__a__refund", "mcp__b__refund")).toEqual([
      "mcp__a__refund & mcp__b__refund",
      "prefixAmbiguous",
    ]);
  });
});

test.each([
  [
    "an unknown neighbour in a list",
    { data: [{ messages: [{ role: "user", content: "Hi." }] }, { turns: [{ who: "me" }] }] },
    "Its keys are turns",
  ],
  [
    "an unknown neighbour by name",
    { a: [{ role: "user", content: "Hi." }], b: [{ role: "user", content: "Ho." }], c: [{ who: "me" }] },
    "Its keys are who",
  ],
  [
    "a call beside the messages",
    { messages: [{ role: "user", content: "Hi." }], steps: [{ toolCall: { name: "refund" } }] },
    "`toolCall`",
  ],
  ["an unknown message", { messages: [{ role: "user", content: "Hi." }, { who: "me" }] }, "message 2"],
  ["a call under another name", { role: "assistant", toolCalls: [{ name: "refund" }] }, "`toolCalls`"],
  [
    "a streamed reply",
    { messages: [], response: [1, 2].map(() => ({ choices: [{ delta: { tool_calls: [{}] } }] })) },
    "`tool_calls`",
  ],
  ["a call inside an unknown block", { role: "assistant", content: { steps: [{ type: "tool-call" }] } }, "`tool-call`"],
  ["an unknown state", { role: "assistant", parts: [{ type: "tool-refund", state: "paid" }] }, "`state`"],
  ["an unknown part of Pydantic AI", { kind: "response", parts: [{ part_kind: "ask", tool_name: "refund" }] }, '"ask"'],
  ["a conversation of unknown roles", { messages: [{ role: "clerk", content: "Action: refund" }] }, "has a role"],
  ["a call without a name", { role: "model", parts: [{ functionCall: {} }] }, "`name`"],
  [
    "a tagged call that is not JSON",
    { from: "gpt", value: "<tool_call>{name: refund}</tool_call>" },
    "<tool_call> cannot be read",
  ],
])("%s is named with its line", async (_, record, cause) => {
  const { broken } = await read(`\n${lines([record])}`);
  expect(broken).toEqual([expect.stringMatching(/^2: /)]);
  expect(broken[0]).toContain(cause);
});
