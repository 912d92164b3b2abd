import { Ajv2020 } from "ajv/dist/2020.js";
import { createGuard, runAgent } from "checkrein";
import { expect, test } from "vitest";
import { z } from "zod";
import { deepFreeze, wireSchema } from "../core/index.js";
import { loopback, PACKAGES, request, sentCalls } from "./loopback.fixture.js";

const object = (properties: object, more = {}) => ({ type: "object", properties, ...more });
const card = z.object({ kind: z.literal("card"), last4: z.string() });
const bank = z.object({ kind: z.literal("bank"), iban: z.string() });

/** A schema that some provider refuses as it is, a value that it allows, and one that its copy still refuses. */
const CASES: [string, object, unknown, unknown][] = [
  ["no properties", { type: "object" }, {}, []],
  ["no keywords", {}, {}, 1],
  [
    "a union at the root",
    z.toJSONSchema(z.discriminatedUnion("kind", [card, bank])),
    { kind: "bank", iban: "x" },
    { iban: "x" },
  ],
  [
    "an intersection at the root",
    { allOf: [object({ a: { type: "number" } }, { required: ["a"] }), object({ b: {} })] },
    { a: 1 },
    { b: 1 },
  ],
  [
    "a reference at the root",
    { $ref: "#/$defs/a b", $defs: { "a b": object({ next: { $ref: "#/$defs/a%20b" } }) } },
    { next: {} },
    { next: 1 },
  ],
  [
    "a reference into a root branch",
    { anyOf: [object({ a: { type: "number" }, b: { $ref: "#/anyOf/0/properties/a" } })] },
    { b: 1 },
    { a: "" },
  ],
  [
    "a draft-07 tuple",
    object(
      { point: { type: "array", items: [{ type: "number" }, { type: "number" }], additionalItems: false } },
      { $schema: "http://json-schema.org/draft-07/schema#" },
    ),
    { point: [1, 2] },
    { point: [1, 2, 3] },
  ],
  ["an array without items", object({ list: { type: "array" } }), { list: [1] }, { list: 1 }],
  ["nullable", object({ note: { type: "string", nullable: true } }), { note: null }, { note: 1 }],
  [
    "an unknown format",
    object({ count: { type: "integer", format: "uint32", minimum: 0 } }),
    { count: 3 },
    { count: -1 },
  ],
  ["a needless escape", object({ ref: { type: "string", pattern: "^id\\:[0-9]+$" } }), { ref: "id:4" }, { ref: 4 }],
  [
    "propertyNames that is not a string schema",
    object({ map: { type: "object", propertyNames: true } }),
    { map: { a: 1 } },
    { map: 1 },
  ],
  [
    "keys that are named like keywords",
    object({ nullable: { const: { $schema: 1 } }, format: { type: "string" } }),
    { nullable: { $schema: 1 } },
    { format: 1 },
  ],
];

test.each(CASES)(
  "the copy of a schema with %s keeps its meaning, and the original is untouched",
  (_, schema, good, bad) => {
    const validate = new Ajv2020({ strict: false }).compile(wireSchema(deepFreeze(schema)));
    expect([validate(good), validate(bad)]).toEqual([true, false]);
  },
);

test.each(PACKAGES)("$name accepts every such schema", async (from) => {
  const server = await loopback([{ blocks: [{ text: "Hi" }] }]);
  const tools = CASES.map(([name, input]) => ({ name, description: "", input }));
  await server.model(from).generate(request({ tools }));
  expect(server.requests[0].tools).toHaveLength(CASES.length);
});

test("what cannot be sent as a keyword is still told to the model", () => {
  const wire = wireSchema(
    object({ word: { type: "string", pattern: "^\\p{L}+$" } }, { oneOf: [{ required: ["word"] }] }),
  );
  expect(wire.description).toContain('"oneOf"');
  expect(wire.properties).toEqual({ word: { type: "string", description: "Must match the pattern ^\\p{L}+$" } });
});

test.each(PACKAGES)("through $name, properties that Anthropic refuses are renamed there and back", async (from) => {
  const [text, long] = [{ type: "string" }, "k".repeat(65)];
  const nested = object({ "filter[id]": text, größe: { $ref: "#/properties/%24top" } });
  const input = object({ $top: text, _top: text, [long]: text, $ref: nested }, { required: ["$top"] });
  const ran: unknown[] = [];
  const tools = [{ name: "find", input, execute: (args) => ran.push(args) }];
  let sent: object;
  const server = await loopback((body) => {
    if (sentCalls(body).length > 0) return { blocks: [{ text: "Done." }] };
    const [tool] = body.tools;
    const schema = tool.input_schema ?? tool.parameters ?? tool.function.parameters;
    const [top, plain, short, ref] = Object.keys(schema.properties);
    const [filter, size] = Object.keys(schema.properties[ref].properties);
    sent = { [top]: "1", [plain]: "2", [short]: "3", [ref]: { [filter]: top, [size]: '"$top":' } };
    expect(new Ajv2020({ strict: false }).validate(schema, sent)).toBe(true);
    const twice = `{"${top}":"1","${top}":"2"}`;
    return { blocks: [JSON.stringify(sent), twice].map((args) => ({ name: "find", args })) };
  });
  const run = await runAgent({ guard: createGuard({ tools }), model: server.model(from), input: "Go" });
  const $ref = { "filter[id]": Object.keys(sent)[0], größe: '"$top":' };
  expect([run.validationErrors, ran]).toEqual([1, [{ $top: "1", _top: "2", [long]: "3", $ref }]]);
  expect(sentCalls(server.requests[1])[0].input).toEqual(sent);
});

const DRAFT_07 = { $schema: "http://json-schema.org/draft-07/schema#" };
const pair = { type: "array", items: [{ type: "number" }, { type: "number" }], additionalItems: false };

/** A schema, arguments that it allows and arguments that it refuses. */
const ENFORCED: [object, object, object][] = [
  [{ type: "object" }, {}, []],
  [object({ point: pair }, DRAFT_07), { point: [1, 2] }, { point: [1, 2, 3] }],
  [object({ count: { type: "integer", format: "uint32", minimum: 0 } }), { count: 3 }, { count: -1 }],
  [object({ ref: { type: "string", pattern: "^id\\:[0-9]+$" } }), { ref: "id:42" }, { ref: "id:x" }],
  [object({ amount: { type: "number", multipleOf: 0.01 } }), { amount: 19.99 }, { amount: 19.995 }],
  [z.discriminatedUnion("kind", [card, bank]), { kind: "bank", iban: "x" }, { kind: "bank", last4: "1" }],
];

test.each(PACKAGES)("through $name, the original schema is the one that is enforced", async (from) => {
  const ran: unknown[] = [];
  const tools = ENFORCED.map(([input], at) => ({ name: `t${at}`, input, execute: (args) => ran.push(args) }));
  const turn = (which: 1 | 2) => ({
    blocks: ENFORCED.map((one, at) => ({ name: `t${at}`, args: JSON.stringify(one[which]) })),
  });
  const server = await loopback([turn(2), turn(1), { blocks: [{ text: "Done." }] }]);
  const run = await runAgent({ guard: createGuard({ tools }), model: server.model(from), input: "Go" });
  expect([run.status, run.validationErrors, ran]).toEqual(["ok", ENFORCED.length, ENFORCED.map(([, good]) => good)]);
});
