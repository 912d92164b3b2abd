import { describe, expect, test } from "vitest";
import { guarded, object, word } from "./guard.fixture.js";

describe("a long integer in a result's JSON text", () => {
  const POLICY = `tools:
  list: { effect: read, remember: [{ as: rows, each: result, key: item.id }] }
  remove: { needs: { row: "rows[args.id]" } }`;
  const TEXT =
    '[{"note":"a \\" 9007199254740993","id":9007199254740993},{"id":1000000000000000,"n":0.12345678901234567}]';

  test.each([
    ["does not vouch for the id that it rounds to", "9007199254740992", "missing_fact"],
    ["matches the same id as a string", '"9007199254740993"', "ok"],
    ["stays a number when a double holds it", "1000000000000000", "ok"],
  ])("%s", async (_, id, expected) => {
    const { conversation, ran } = guarded({ list: { run: () => TEXT }, remove: { input: object({ id: {} }) } }, POLICY);
    expect(await conversation.call("list")).toMatchObject({ status: "ok", result: TEXT });
    expect(word(await conversation.call("remove", `{"id":${id}}`))).toBe(expected);
    expect(ran.length).toBe(expected === "ok" ? 2 : 1);
  });

  test("is still an integer to the output schema", async () => {
    const output = object({ id: { type: "integer" } });
    const { conversation } = guarded({ make: { output, run: () => '{"id":9007199254740993}' } });
    expect(word(await conversation.call("make"))).toBe("ok");
  });
});

test.each([
  ["at once", (error) => error],
  ["later", async (error) => error],
])("an Error that is returned %s counts as thrown, and stays from the model", async (_, give) => {
  const error = Object.assign(new Error("refused"), { headers: { authorization: "hunter2" } });
  const tools = [{ name: "pay", input: { type: "object" }, execute: () => give(error) }];
  const { conversation } = guarded({}, undefined, { tools });
  const outcome = await conversation.call("pay");
  expect(outcome).toMatchObject({ status: "unknown", code: "tool_error" });
  expect(conversation.describe(outcome)).not.toContain("hunter2");
});

test("a wrapper that spreads the tool's context keeps the signal and the idempotency key", async () => {
  const { conversation } = guarded({ pay: { run: (_, context) => ({ ...context, direct: context.idempotencyKey }) } });
  const { result } = await conversation.call("pay");
  const key = expect.stringMatching(/^[0-9a-f]{32}$/);
  expect(result).toEqual({
    signal: expect.any(AbortSignal),
    idempotencyKey: key,
    context: { user: "u1" },
    direct: key,
  });
  expect(result.idempotencyKey).toBe(result.direct);
});

test.each([() => new Date(), () => Number.NaN, Date.now()])("a clock that gives no number is refused", (clock) => {
  expect(() => guarded({ pay: {} }, undefined, { clock })).toThrow("`clock` does not give a number");
});

const VERIFY = (more = "") => `tools:
  verify: { effect: read, remember: [{ as: verified, key: '"c"' }], ${more} }
  pay: { needs: { customer: 'verified["c"]' } }`;

async function afterVerifying(result, more?, verify = {}) {
  const { conversation, ran } = guarded({ verify: { run: () => result, ...verify }, pay: {} }, VERIFY(more));
  const words = [word(await conversation.call("verify")), word(await conversation.call("pay"))];
  expect(ran.length).toBe(words[1] === "ok" ? 2 : 1);
  return words.join(" ");
}

const mcp = (text, more = {}) => ({ content: [{ type: "text", text }], ...more });
const FAILURES = [
  { success: false },
  { ok: false },
  { isError: true },
  { error: { code: 7 } },
  { error: true },
  { errors: ["no"] },
  { errors: { id: "no" } },
  { status: "error" },
  "Error: no such customer",
];

test.each(FAILURES)("%j is a failure, as a value, as text and inside an MCP result", async (result) => {
  const text = typeof result === "string" ? result : JSON.stringify(result);
  for (const form of [result, text, mcp(text), mcp("", { structuredContent: { result: text } })]) {
    expect(await afterVerifying(form)).toBe("failed missing_fact");
  }
});

test.each([[false], [null], [undefined], ["false"], [mcp("null")], [{ content: [] }]])(
  "%j teaches nothing",
  async (result) => {
    expect(await afterVerifying(result)).toBe("ok missing_fact");
  },
);

test.each([{ error: null }, { errors: [] }, { errors: 0 }, { status: "active" }, "Errors are rare."])(
  "%j is a success",
  async (result) => {
    expect(await afterVerifying(result)).toBe("ok ok");
  },
);

test.each([
  [{ status: "error" }, "ok ok"],
  ["Error: text", "ok ok"],
  [{ code: 1 }, "failed missing_fact"],
  [{ error: "gone" }, "failed missing_fact"],
  [mcp("fine", { isError: true }), "failed missing_fact"],
  [{ code: 0 }, "failed missing_fact"],
])("with a failed_when of the policy's own, %j gives %s", async (result, expected) => {
  expect(await afterVerifying(result, "failed_when: 1 / result.code > 0")).toBe(expected);
});

test("a write whose failed_when cannot be checked is unknown", async () => {
  const { conversation } = guarded(
    { pay: { run: () => ({ code: 0 }) } },
    "tools: { pay: { failed_when: 1 / result.code > 0 } }",
  );
  expect([word(await conversation.call("pay")), word(await conversation.call("pay"))]).toEqual(["unknown", "in_doubt"]);
});

test.each([
  ["text", mcp('{"id":"A1"}'), undefined],
  ["text beside a null", mcp('{"id":"A1"}', { structuredContent: null }), undefined],
  ["structured content", mcp("An order.", { structuredContent: { id: "A1" } }), object({ id: { type: "string" } })],
  [
    "a Python server's string",
    mcp("", { structuredContent: { result: '{"id":"A1"}' } }),
    object({ result: { type: "string" } }),
  ],
])("an MCP result as %s gives its fields", async (_, result, output) => {
  const policy = `tools:
  get: { effect: read, remember: [{ as: orders, key: result.id }] }
  pay: { needs: { order: 'orders["A1"]' } }`;
  const { conversation } = guarded({ get: { run: () => result, output }, pay: {} }, policy);
  expect(await conversation.call("get")).toMatchObject({ status: "ok", result });
  expect(word(await conversation.call("pay"))).toBe("ok");
});

describe("result rules", () => {
  const RULES =
    "result: { redact: [cards], rules: [{ id: own, says: Only your own., require: result.customer == context.user }] }";
  const shop = (effect, result) =>
    guarded(
      { get: { run: () => result } },
      `tools: { get: { effect: ${effect}, ${RULES}, limits: [{ id: one, says: One., max: 1 }] } }`,
    );

  test.each([
    ["another's", { customer: "u2", address: "Hidden Lane" }, "withheld"],
    ["one that they cannot read", "Hidden Lane", "withheld"],
    ["an error that is another's", { error: "Hidden Lane", customer: "u2" }, "failed"],
  ])("keep %s result from the model and the trace", async (_, result, status) => {
    const { conversation, events } = shop("read", result);
    const outcome = await conversation.call("get");
    expect(outcome.status).toBe(status);
    expect(JSON.stringify([outcome, conversation.describe(outcome), events])).not.toContain("Hidden Lane");
  });

  test("let an ordinary error through", async () => {
    expect(await shop("read", { error: "not_found" }).conversation.call("get")).toMatchObject({
      result: { error: "not_found" },
    });
  });

  test("do not undo a write: it counts, and the model is told that it ran", async () => {
    const { conversation, ran } = shop("write", { customer: "u2" });
    expect(conversation.describe(await conversation.call("get"))).toContain("The call ran");
    expect([word(await conversation.call("get")), word(await conversation.call("get", { n: 1 })), ran.length]).toEqual([
      "duplicate",
      "rate_limit",
      1,
    ]);
  });

  test.each([["4111 1111 1111 1111"], [4111111111111111]])("redact the card %j", async (card) => {
    const { result } = await shop("read", { customer: "u1", card }).conversation.call("get");
    expect(result).toEqual({ customer: "u1", card: expect.not.stringContaining("4111") });
  });
});

test("a clock that starts to throw denies a call, and loses no outcome", async () => {
  let broken = false;
  const clock = () => (broken ? JSON.parse("{") : 1);
  const run = () => {
    broken = true;
  };
  const { conversation, ran } = guarded({ pay: { run } }, undefined, { clock });
  expect([word(await conversation.call("pay")), word(await conversation.call("pay")), ran.length]).toEqual([
    "ok",
    "internal_error",
    1,
  ]);
});

describe("what a policy hides of a result", () => {
  const MAIL = "ann@example.com";
  const hiding = (get, more = "") =>
    guarded(
      { get, pay: {} },
      `tools:\n  get: { effect: read, remember: [{ as: people, key: args.id }], result: { redact: [emails] } }\n${more}`,
    );

  test.each([
    ["an error's code", { run: () => ({ error: `${MAIL} is locked` }) }],
    ["a thrown error", { run: () => Promise.reject(new Error(`${MAIL} is locked`)) }],
    ["a result that breaks its schema", { output: object({}, []), run: () => MAIL }],
    ["a key that breaks its schema", { output: { additionalProperties: false }, run: () => ({ [MAIL]: 1 }) }],
  ])("is not traced from %s, nor from its look-up", async (_, get) => {
    const { conversation, events } = hiding(get, "  pay: { fetch: { person: { tool: get, args: {} } } }");
    expect([word(await conversation.call("get")), word(await conversation.call("pay"))]).toEqual([
      "failed",
      "missing_fact",
    ]);
    expect(JSON.stringify(events)).not.toContain(MAIL);
  });

  test.each([`needs: { person: "people['1']" }`, "fetch: { person: { tool: get, args: {} } }"])(
    "is not shown with a held call that has %s",
    async (source) => {
      const rule = "{ id: own, says: Own., require: person.mail == args.to, otherwise: confirm }";
      const { conversation, events } = hiding(
        { run: () => ({ mail: MAIL }) },
        `  pay: { ${source}, rules: [${rule}] }`,
      );
      await conversation.call("get", { id: "1" });
      expect(word(await conversation.call("pay", { to: "bo@example.com" }))).toBe("held");
      expect(conversation.pending()[0].seen).toEqual([
        { expression: "person.mail", value: '"[redacted]"' },
        { expression: "args.to", value: '"bo@example.com"' },
      ]);
      expect(JSON.stringify(events)).not.toContain(MAIL);
    },
  );

  test("is not in the answer that the tool builds", async () => {
    const { conversation } = hiding({ run: () => `Write to ${MAIL}` }, "answer: { from: { tool: get } }");
    expect((await conversation.call("get", { id: "1" })).answer).toBe("Write to [redacted]");
  });

  test.each([
    ["is shown if it only lacks the field", { error: "not_found" }, { user: "u1" }, true],
    ["is hidden if the rule could not be checked", { ok: false, customer: "u2" }, {}, false],
  ])("a failed result %s", async (_, result, context, shown) => {
    const rule = "{ id: own, says: Own., require: result.customer == context.user }";
    const { guard } = guarded({ get: { run: () => result } }, `tools: { get: { result: { rules: [${rule}] } } }`);
    const outcome = await guard.open({ context }).call("get");
    expect([outcome.status, "result" in outcome]).toEqual(["failed", shown]);
  });
});

test.each([
  [
    "false from a Python server",
    {},
    { content: [{ type: "text", text: "false" }], structuredContent: { result: false } },
  ],
  ["None from a Python server", {}, { content: [], structuredContent: { result: null } }],
  ["an error as JSON text, from a tool that promises text", { output: { type: "string" } }, '{"success":false}'],
  ["False as Python prints it", {}, "False"],
  ["None as Python prints it", {}, "None"],
  ["an error as Python prints it", {}, "{'success': False}"],
  ["false, from a tool that promises text", { output: { type: "string" } }, "false"],
  ["an error's text, encoded as JSON", {}, '"Error: no such customer"'],
])("%s unlocks nothing", async (_, schemas, result) => {
  const { conversation, ran } = guarded(
    { verify: { ...schemas, run: () => result }, pay: {} },
    `tools:
  verify: { effect: read, remember: [{ as: verified, key: args.id, value: true }] }
  pay: { needs: { it: "verified[args.id]" } }`,
  );
  await conversation.call("verify", { id: "c1" });
  expect([word(await conversation.call("pay", { id: "c1" })), ran.length]).toEqual(["missing_fact", 1]);
});
