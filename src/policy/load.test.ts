import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, test } from "vitest";
import { ConfigError } from "../core/index.js";
import { bindPolicy, loadPolicy, parsePolicy } from "./index.js";
import { bound, problemsOf, SHOP } from "./policy.fixture.js";

const rule = (lines) => `tools:\n  refund:\n    rules:\n      - id: r\n        says: S.\n        ${lines}`;
const limit = (fields) => `tools: { refund: { limits: [{ id: l, says: S., ${fields} }] } }`;

describe("files", () => {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-policy-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const saved = (name, bytes) => {
    writeFileSync(join(folder, name), bytes);
    return join(folder, name);
  };
  const clean = "version: 1\nname: café\n\ntools:\n  refund:\n";
  const wide = Buffer.from(`\ufeff${clean.replaceAll("\n", "\r\n")}`, "utf16le");

  test.each([
    ["a byte order mark", `\ufeff${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["UTF-16", wide],
    ["big-endian UTF-16", Buffer.from(wide).swap16()],
  ])("one with %s is the same policy", async (name, bytes) => {
    const file = saved(name, bytes);
    expect(await loadPolicy(pathToFileURL(file))).toEqual({ ...parsePolicy(clean), name: "café", file });
  });

  test.each([
    ["missing", () => join(folder, "none.yaml"), "there is no such file"],
    ["a folder", () => folder, "it is a folder"],
    ["too large", () => saved("large", "#".repeat(4_000_000)), "longer than 1,000,000 characters"],
    ["Latin-1", () => saved("latin", Buffer.from(clean, "latin1")), ":2:10  This character is not valid UTF-8."],
    ["UTF-16 with no mark", () => saved("bare", Buffer.from(clean, "utf16le")), "Save it as UTF-8."],
    ["a policy's text", () => clean, "use parsePolicy"],
  ])("one that is %s is refused by name", async (_, path, message) => {
    await expect(loadPolicy(path())).rejects.toThrow(ConfigError);
    await expect(loadPolicy(path())).rejects.toThrow(message);
  });

  test("a policy that was not awaited is refused, and a copied one still binds", async () => {
    const pending = loadPolicy(saved("clean", clean));
    expect(() => bindPolicy(pending, SHOP)).toThrow("Await loadPolicy first.");
    expect([...bindPolicy(structuredClone(await pending), SHOP).tools.keys()]).toEqual(["refund"]);
  });
});

test.each([
  ["", "The policy is empty."],
  ["policy.yaml", "To read a file, use loadPolicy."],
  ["- a", "This is not a policy."],
  ["tools: {}", '"version" is missing.'],
  ['version: "1"\ntools: {}', "Remove the quotes."],
  ["version: 2\nnew_key: 1", /^[^\n]*version 2.*Upgrade checkrein\.$/],
  ["version: 1", 'neither "tools" nor "groups"'],
])("%j is not a policy", (text, message) => expect(() => parsePolicy(text)).toThrow(message));

describe("YAML cannot quietly change what was written", () => {
  test.each([
    [rule("require: !has(args.note) && true"), 'p:7:18  YAML reads "!has(args.note)" as a tag'],
    [rule("require: ! has(args.note)"), 'p:7:18  YAML reads "!" as a tag'],
    [rule("require: true\n        require: false"), 'p:8:9  The key "require" appears twice.'],
    [
      rule("require: args.amount > 0 # && args.amount < 5"),
      'p:7:34  rule "r": YAML reads " #" as the start of a comment',
    ],
    [rule('require: args.note != "a #b"'), 'YAML reads " #" as the start of a comment'],
    [
      rule("require: >-\n          args.amount > 0 // positive\n          && args.amount < 5"),
      'p:8:27  rule "r": YAML joins these lines',
    ],
    [rule("require: true").replace("S.", "Not order #1."), "so the sentence ends here"],
    [rule("require: true\n        when:"), '"when" is empty.'],
    [rule("require: args.amount > 1 ? true : false"), "put it in quotes"],
    [rule("require: [true]"), "YAML reads a list. Put it in quotes."],
    [
      "tools: { refund: { rules: [{ id: r, require: true, says: One, two }] } }",
      "put a value that has a comma in quotes",
    ],
    ["tools:\n\trefund:", "Indent with spaces."],
    ["tools: {}\n---\ntools: {}", "a second one begins here"],
    ["tools: {}\nconstants: { zip: 01234 }", 'YAML reads "01234" as the number 1234.'],
    ["tools: {}\nconstants: { id: 9007199254740993 }", "If it is text, put it in quotes."],
    [limit("max: .inf"), "as the number Infinity"],
    ["tools: &all { refund: *all }", 'No anchor before this alias is named "all".'],
  ])("%j", (yaml, message) => expect(problemsOf(yaml)[0]).toContain(message));

  test.each([
    rule("require: args.amount > 0 # the customer's share"),
    rule('require: "!has(args.note)" # && more'),
    rule("require: >-\n          !has(args.note)\n          || args.note == 'http://a #b'"),
    rule("require: |\n          args.amount > 0 // positive\n          && args.amount < 5"),
    "tools:\n  refund: &same { effect: read }\n  search: *same\n---\n",
    "$schema: ./policy.schema.json\ndescription: A shop.\ntools:\n  refund:\n    rules:\n",
  ])("%j loads", (yaml) => expect(problemsOf(yaml)).toEqual([]));

  test.each([
    ["tools:\n\trefund: {}\n\tsearch: {}", "p:3:1  This line begins with a tab."],
    ["name:\u00a0shop\ntools: {}", "p:2:6  This is a no-break space."],
    ["tools: {}\n```", "p:3:1  This line is a Markdown fence."],
    ['tools: {}\nbudgets: { steps: "5" }', "Remove the quotes."],
  ])("a slip of pasting is named: %j", (yaml, message) => expect(problemsOf(yaml).join("\n")).toContain(message));

  test("a %YAML 1.1 directive does not turn words into booleans", () => {
    const policy = parsePolicy("%YAML 1.1\n---\nversion: 1\ntools: {}\nconstants: { countries: [NO, on, 2025-01-01] }");
    expect(bindPolicy(policy, []).constants[0].value).toEqual(["NO", "on", "2025-01-01"]);
  });
});

describe("a problem points at its place in the file", () => {
  test.each([
    ["plain", "require: args.amount > 0 && args.oops"],
    ["plain on two lines", "require: args.amount > 0\n          && args.oops"],
    ["single quotes", `require: 'args.note == ''a  b'' && args.oops'`],
    ["double quotes", 'require: "args.note == \\"\\u00e9\\U0001F600\\"\\n\\t&& \\\n          args.oops"'],
    ["a folded block", "require: >- # note\n          args.amount > 0\n\n            && args.oops"],
    ["a literal block", "require: |\n          args.amount > 0 &&\n          args.oops"],
    ["a YAML list", "require: true\n    remember: [{ as: t, key: [args.amount, 'args.oops'] }]"],
    ["a YAML map", "require: true\n    let:\n      both:\n        a: [1]\n        b: 1 + args.oops"],
  ])("in %s", (_, lines) => {
    const before = `version: 1\n${rule(lines)}`.split("oops")[0].split("\n");
    expect(problemsOf(rule(lines))).toEqual([
      expect.stringContaining(`p:${before.length}:${before.at(-1).length + 1}  `),
    ]);
  });

  test("mistakes of structure, syntax and type come in one list, in the order of the file", () => {
    expect(problemsOf(`${rule("require: args.ammount > 0\n        when: 1 +")}\n    timeot: 5s\n  serch:`)).toEqual([
      'p:7:23  rule "r": refund has no argument "ammount". Did you mean "amount"?',
      'p:8:18  rule "r": unexpected end of the expression.',
      'p:9:5  tool "refund": unknown key "timeot". Did you mean "timeout"?',
      'p:10:3  No tool is named "serch". Did you mean "search"?',
    ]);
  });
});

describe("structure", () => {
  const groups = (a, b, own = "") => `${own}groups:\n  a: { tools: [refund], ${a} }\n  b: { tools: [refund], ${b} }`;
  const counted = (max) => `{ limits: [{ id: l, says: S., max: ${max} }] }`;
  test.each([
    [rule("requires: true"), 'unknown key "requires". Did you mean "require"?'],
    ["tools: { refund: { rules: [{ id: r, require: true }] } }", 'rule "r": "says" is missing.'],
    ["tools: { refund: { rules: [{ says: S., require: true }] } }", '"id" is missing.'],
    [rule("require: true\n        otherwise: allow"), 'must be deny, ask or confirm, but is "allow"'],
    ["tools: [refund]", '"tools" must be a map, but is a list.'],
    ["tools: { refund: false }", 'must be a map, but is "false"'],
    ["tools: { refund: { constructor: 1 } }", 'unknown key "constructor"'],
    ["tools: { refund: { timeout: 10 } }", "must be a duration"],
    ["tools: { refund: { timeout: 0s } }", "must be a duration"],
    ["tools: { refund: { timeout: 30d } }", "must be a duration"],
    ["tools: { refund: { coerce: yes } }", "must be true or false"],
    ["tools: { refund: { retry: 1 } }", "a write is never retried"],
    ["facts: [t]\ntools: { refund: { effect: read, forget: [{ from: t }] } }", "this tool is a read"],
    ["facts: [orders]\ntools: { refund: { forget: [{ from: order }] } }", 'Did you mean "orders"?'],
    ["tools: {}\nbudgets: { steps: -1 }", "a whole number of at least 0"],
    ["tools: {}\ninput: { min_length: 5, max_length: 4 }", "no input could pass"],
    ["tools: {}\nconstants: { max-refund: 1 }", "letters, digits and _"],
    ["tools: {}\nconstants: { t: 1 }\nfacts: [t]", "already the name of a constant"],
    ["facts: [t]\ntools: { refund: { let: { t: 1 } } }", "already the name of a fact table"],
    ["tools: {}\nanswer: { redact: [card] }", 'Did you mean "cards"?'],
    ["tools: {}\nanswer: { redact: [{ pattern: '(?<=a)b' }] }", "The pattern cannot be used"],
    ["tools: {}\nanswer: { rules: [{ id: r, says: S., require: true, otherwise: ask }] }", 'unknown key "otherwise"'],
    [limit("max: 1, within: 1h"), '"within" needs "across"'],
    [limit("max: -1"), '"max" is negative.'],
    [limit("max: 1, sum: args.note"), "where a number is needed"],
    [limit("max: 1, per: args"), "args is a map"],
    [`tools: { refund: ${counted(1)}, search: ${counted(2)} }`, "they would share a counter"],
    [
      groups("rules: [{ id: l, says: S., require: true }]", "limits: [{ id: l, says: S., max: 1 }]"),
      'The id "l" is already used on line 3.',
    ],
    [
      groups("effect: read", "effect: write"),
      'the groups "a" and "b" disagree on "effect". Set it on the tool itself.',
    ],
    [groups("let: { x: 1 }", "let: { x: 2 }"), '"x" is already defined on line 3.'],
    ["groups: { a: { tools: [] } }", "it has no tools"],
    ["groups: { a: { tools: [refund, refund] } }", "listed twice"],
  ])("%j is refused", (yaml, message) => expect(problemsOf(yaml)).toEqual([expect.stringContaining(message)]));

  test("a tool settles its groups' disagreement, and equal limits may share an id", () => {
    expect(
      bound(groups("timeout: 1s", "timeout: 2s", "tools: { refund: { timeout: 3s } }\n")).tools.get("refund").timeoutMs,
    ).toBe(3000);
    expect(problemsOf(`tools: { refund: ${counted(1)}, search: ${counted(1)} }`)).toEqual([]);
  });
});

describe("limits on the policy itself", () => {
  const laughs = Array.from({ length: 30 }, (_, at) => `  c${at + 1}: &c${at + 1} [*c${at}, *c${at}]`).join("\n");
  const tower = Array.from({ length: 100 }, (_, at) => `  c${at + 1}: &c${at + 1} [*c${at}]`).join("\n");
  const names = (count) => Array.from({ length: count }, (_, at) => `n${at}`);
  test.each([
    ["aliases that multiply", `constants:\n  c0: &c0 x\n${laughs}`, "Aliases expand the policy"],
    ["aliases that nest", `constants:\n  c0: &c0 x\n${tower}`, "nested more than 64 levels"],
    [
      "aliases of a long expression",
      `constants: { c: &c "${"1 + ".repeat(2000)}1", d: [${"*c, ".repeat(200)}] }`,
      "Aliases expand the policy",
    ],
    ["an error at every character", `name: ${"]".repeat(100_000)}`, "not valid YAML"],
    ["brackets", `constants: ${"[".repeat(500_000)}`, "nested more than 64 levels"],
    ["tokens", `constants: { c: [${"1,".repeat(200_000)}] }`, "more than 250,000 YAML tokens"],
    [
      "groups",
      `groups: { g: { tools: [${names(400)}], let: { ${names(400).join(": 1, ")}: 1 } } }`,
      "Groups expand the policy",
    ],
  ])("%s", (_, yaml, message) => expect(problemsOf(`tools: {}\n${yaml}`)).toEqual([expect.stringContaining(message)]));

  test("many unknown names among many known ones are all refused", () => {
    const unknown = names(1500).map((name) => `x${name}`);
    expect(problemsOf(`facts: [${names(20_000)}]\ntools: { refund: { let: { a: "[${unknown}]" } } }`)).toHaveLength(
      101,
    );
  });

  test("a flood of mistakes is cut short", () => {
    const problems = problemsOf(`tools: {}\n${names(500).join(": 1\n")}: 1`);
    expect([problems.length, problems.at(-1)]).toEqual([101, "Only the first 100 problems are shown."]);
  });

  test("expressions too large to compile are refused, not skipped", () => {
    const tools = names(70).map((name) => ({ name, args: {} }));
    const yaml = `groups: { g: { tools: [${names(70)}], let: { x: "[${"1,".repeat(4900)}]" } } }`;
    expect(problemsOf(yaml, tools)).toEqual([expect.stringContaining("more than 300,000 terms")]);
  });
});
