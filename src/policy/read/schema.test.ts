import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { parsePolicy } from "../index.js";
import { policySchema } from "./grammar.js";

const FILE = new URL("../../../policy.schema.json", import.meta.url);

test("policy.schema.json is what the loader reads (vitest --update rewrites it)", async () => {
  await expect(`${JSON.stringify(policySchema(), null, 2)}\n`).toMatchFileSnapshot("../../../policy.schema.json");
});

test.each([
  ["tools:\n  refund:\n    rules:", true],
  [
    "groups: { g: { tools: [a], limits: [{ id: l, says: S., max: 5, per: [args.a], across: all, within: 1h30m }] } }",
    true,
  ],
  ["tools: {}\nanswer: { redact: [cards, { pattern: a }] }\nbudgets: { time: 0 }", true],
  ["name: shop", false],
  ["tools: { a: { efect: read } }", false],
  ["tools: { a: { timeout: 10 } }", false],
  ["tools: { a: { rules: [{ id: r, require: true }] } }", false],
  ["groups: { g: { effect: read } }", false],
  ["tools: {}\nconstants: { if: 1 }", false],
])("an editor and the loader agree on %j", (body, valid) => {
  const text = `version: 1\n${body}`;
  const validate = new Ajv({ strictTypes: false }).compile(JSON.parse(readFileSync(FILE, "utf8")));
  expect(validate(parse(text))).toBe(valid);
  if (valid) expect(parsePolicy(text).source).toBe(text);
  else expect(() => parsePolicy(text)).toThrow();
});
