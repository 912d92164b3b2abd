import { createGuard } from "checkrein";
import { expect, test } from "vitest";
import { number, object, text } from "./shape.fixture.js";

const transfer = object({ to: text, amount: { ...number, multipleOf: 0.01 }, memo: text }, ["to", "amount"]);
const paid = { to: "Ann", amount: 4.35 };
const json = JSON.stringify(paid);

// What models have been reported to send, through a whole guard.
test.each([
  ["no text for a tool without arguments", object({}), "", "ok", {}],
  ["no text for a tool with arguments", transfer, "", "bad_args"],
  ["any key for a bare object schema", { type: "object" }, json, "ok", paid],
  ["an object encoded twice", transfer, JSON.stringify(json), "ok", paid],
  ["an object encoded three times", transfer, JSON.stringify(JSON.stringify(json)), "bad_args"],
  ["a fenced object", transfer, `\`\`\`json\n${json}\n\`\`\``, "ok", paid],
  ["a fence around broken text", object({}), "```json\n{\n```", "bad_json"],
  ["null for an unused field", transfer, JSON.stringify({ ...paid, memo: null }), "ok", paid],
  ["null for a required field", transfer, JSON.stringify({ ...paid, to: null }), "bad_args"],
  ["a quoted number", transfer, '{"to":"Ann","amount":"4"}', "bad_args"],
  ["a fraction of a cent", transfer, '{"to":"Ann","amount":4.355}', "bad_args"],
  ["the same object twice", transfer, json + json, "bad_json"],
  ["text that stops inside a string", transfer, '{"amount":1,"to":"Ann, but only if', "bad_json"],
  ["a key given twice", transfer, '{"to":"Ann","amount":1,"amount":900}', "bad_json"],
  ["a 64-bit id", object({ id: { type: "integer" } }), '{"id":1234567890123456789}', "bad_json"],
])("%s", async (_, input, args, verdict, expected) => {
  const ran = [];
  const guard = createGuard({ tools: [{ name: "tool", input, execute: (received) => ran.push(received) }] });
  const outcome = await guard.open().call("tool", args);
  expect(outcome.code ?? outcome.status).toBe(verdict);
  expect(ran).toEqual(expected ? [expected] : []);
});
