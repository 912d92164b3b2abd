import { describe, expect, test } from "vitest";
import { checked, ID, SHOP_TOOLS, tool, SHOP as UNNAMED } from "../tooling.fixture.js";
import { toolPlaces } from "./tool-places.js";

const SHOP = `${UNNAMED}name: shop\n`;
const codes = (...given: Parameters<typeof checked>) => {
  const { errors, warnings } = checked(...given);
  expect(errors).toEqual([]);
  return warnings.map(({ code }) => code);
};
const policyFor = (entry: string) =>
  `version: 1\ntools:\n  t: { ${entry} }\ncontext: { ok: boolean, risky: boolean }\n`;
const rule = (require: string, more = "") => `rules: [{ id: r, says: S., require: '${require}', ${more} }]`;
const COUNT = "limits: [{ id: l, says: S., max: 3 }]";
const STRING = { type: "string" };
const GATEWAY = { gateway: { name: "the gateway", lacks: ["budgets"] } };

test("a sound policy gets no warning", () => expect(codes(SHOP)).toEqual([]));

test("errors of reading, of types and of schemas come in one list", () => {
  const text = SHOP.replace("effect", "efect").replace("args.amount <= most", "args.ammount <= most");
  const { errors, loaded } = checked(text, [...SHOP_TOOLS, tool("t", { a: { type: "text" } })]);
  expect(errors.map(({ place, fix }) => [place?.line, fix])).toEqual([
    [5, 'Did you mean "effect"?'],
    [13, 'Did you mean "amount"?'],
    [undefined, expect.any(String)],
  ]);
  expect(loaded).toBeUndefined();
});

test("two tools of one name are an error", () => {
  expect(checked(policyFor(""), [tool("t"), tool("t")]).errors[0].message).toContain("Two tools");
});

test.each([
  ["effect: read", { path: STRING }, ["broad-tool"]],
  [`effect: read, ${rule('inside(args.path, "/data")')}`, { path: STRING }, []],
  [`effect: read, ${rule('args.paths.all(p, inside(p, "/d"))')}`, { paths: { type: "array", items: STRING } }, []],
  [`effect: read, ${rule('args.id != ""')}`, { id: ID, url: STRING }, ["broad-tool"]],
  ["limits: [{ id: l, says: S., per: args.sql, max: 3 }]", { sql: STRING }, ["broad-tool"]],
  [rule("false", "otherwise: ask"), { sql: STRING, note: STRING }, []],
  [rule("false", "when: context.risky"), { sql: STRING }, ["broad-tool"]],
  ["", { id: ID }, ["unguarded-write"]],
  ["", { note: STRING }, ["unguarded-write", "unbounded-argument"]],
  ["effect: read", { note: STRING }, []],
  [COUNT, { n: { type: "number" } }, ["unbounded-argument"]],
  ["limits: [{ id: l, says: S., sum: args.n, max: 3 }]", { n: { type: "number" } }, []],
  [`let: { m: args.n }, ${rule("m < 9")}`, { n: { type: "number" } }, []],
  [`let: { m: args.n }, ${COUNT}`, { n: { type: "number" } }, ["unbounded-argument", "unused-name"]],
  [rule("1 < 2"), {}, ["always-true"]],
  [rule("context.ok", "when: 1 > 2"), {}, ["always-true"]],
  [rule("context.ok", "mode: shadow"), {}, ["shadow"]],
  ["effect: read, remember: [{ as: seen, key: args.id }]", { id: ID }, ["unread-fact"]],
  [`remember: [{ as: seen, key: args.id }], ${rule("!(args.id in seen)")}`, { id: ID }, ["untyped-fact"]],
  ["remember: [{ as: seen, key: args.id }], needs: { it: 'seen[args.id]' }", { id: ID }, ["unsupplied-fact"]],
  [rule("known(args.id)"), { id: ID }, ["nothing-trusted"]],
  [`trusted: [id], ${rule("known(args.id)")}`, { id: ID }, []],
  [rule("said(args.id)"), { id: ID }, []],
  [`let: { known: args.id }, ${rule('known != ""')}`, { id: ID }, []],
  ["effect: read, hidden: true", { sql: STRING }, ["unfetched-tool"]],
  [`effect: read, let: { most: 5 }, result: { ${rule("result.n < most")} }`, {}, []],
  [`effect: read, result: { ${rule("result.ok", "mode: shadow")} }`, {}, ["shadow"]],
  [rule("(now - timestamp(args.id)).getMilliseconds() < 5000"), { id: ID }, ["suspect-condition"]],
  ["effect: read", { id: { ...STRING, maxLenght: 3 } }, ["schema"]],
])("{ %s } for the arguments %j is warned of: %j", (entry, properties, expected) => {
  expect(codes(policyFor(entry), [tool("t", properties)])).toEqual(expected);
});

test.each([
  [`${SHOP}mode: shadow\n`, ["shadow"]],
  [UNNAMED, ["no-name"]],
  [SHOP.replace("most: 500", "most: 500, spare: 1"), ["unused-name"]],
  [`${SHOP}facts: [vips]\nanswer:\n  ${rule("size(vips) > 0")}\n`, ["unsupplied-fact"]],
  ["version: 1\ntools:\n  get_order: { effect: read }\n", ["left-out"]],
])("policy %# is warned of as a whole", (text, expected) => expect(codes(text)).toEqual(expected));

test("each field of the context that is read and not declared is pointed out once, where it is first read", () => {
  const text = `version: 1\ntools:\n  t: { ${rule('!has(context.baned) && context["tier"] == context.user && context.baned')} }\n`;
  expect(
    checked(text, [tool("t")]).warnings.map(({ code, place }) => [
      code,
      text.split("\n")[2].substr(place.column - 1, 6),
    ]),
  ).toEqual([
    ["undeclared-context", "baned)"],
    ["undeclared-context", '"tier"'],
  ]);
});

test("a server's annotations silence nothing, and cast doubt on a read", () => {
  const claiming = (annotations) => [tool("t", {}, { annotations })];
  expect(codes(policyFor(""), claiming({ readOnlyHint: true }))).toEqual(["unguarded-write"]);
  expect(codes(policyFor("effect: read"), claiming({ destructiveHint: true }))).toEqual(["doubtful-read"]);
});

test("for a live server, what the gateway would refuse or withhold is a warning", () => {
  const broken = tool("t", { a: { type: "text" } });
  expect(codes(`${SHOP}budgets: { steps: 3 }\n`, [...SHOP_TOOLS, broken], GATEWAY)).toEqual(["gateway", "schema"]);
  expect(checked(policyFor(""), [broken], GATEWAY).errors).toMatchObject([{ place: { line: 3 } }]);
});

describe("a checkrein-ignore comment", () => {
  const two = (comment: string) => `version: 1\ntools:\n  ${comment}\n  a:\n  b:\n`;
  const tools = [tool("a", { note: STRING }), tool("b")];

  test("silences the named warning on the next line alone", () => {
    const { warnings, ignored } = checked(two("# checkrein-ignore unguarded-write: it only logs"), tools);
    expect(warnings.map(({ code, place }) => `${code} ${place?.line}`)).toEqual([
      "unbounded-argument 4",
      "unguarded-write 5",
    ]);
    expect(ignored).toBe(1);
  });

  test("that names no real warning is itself warned of", () => {
    const [first] = checked(two("# checkrein-ignore unguarded-writ"), tools).warnings;
    expect(first).toMatchObject({ code: "bad-ignore", fix: 'Did you mean "unguarded-write"?' });
  });
});

test("a fault in a schema is placed in the tools file", () => {
  const tools = [tool("a", { name: ID }), tool("name", { n: { anyOf: [ID, { minimum: "1" }] } })];
  const text = JSON.stringify({ tools: tools.map(({ name, input }) => ({ name, inputSchema: input })) }, null, "\t");
  const [{ place }] = checked("version: 1\ntools: { a: }", tools, { toolPlaces: toolPlaces("t.json", text) }).errors;
  expect(text.split("\n")[place.line - 1].slice(place.column - 1)).toBe('"minimum": "1"');
});
