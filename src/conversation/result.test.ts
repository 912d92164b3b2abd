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
