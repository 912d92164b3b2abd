import { expect, test } from "vitest";
import { explain } from "./explain.js";
import { loaded, SHOP, SHOP_TOOLS, tool } from "./tooling.fixture.js";

const told = (text: string, tools?: unknown[]) => explain(loaded(text, tools)).replace(/\s+/g, " ");

const FULL = `${SHOP}
  finish: { effect: read, retry: 2, timeout: 90s, coerce: true, extra_keys: allow }
groups:
  money:
    tools: [refund]
    failed_when: result == "no"
    forget: [{ from: orders, key: args.id }]
    limits:
      - { id: daily, says: Three a day., per: context.user, across: all, within: 24h, max: 3, mode: shadow }
approvals: { expires: 7d }
input: { max_length: 80 }
answer:
  from: { tool: finish, arg: text }
  redact: [cards, { pattern: 'T-\\d+' }]
  rules: [{ id: polite, says: Say please., require: answer.contains("please") }]
budgets: { steps: 4, cost: 2 }
`;

test.each([
  "The model may call get_order, refund and finish.",
  "A call to any other tool is denied, which includes wipe.",
  "A held call waits up to 7 days",
  "most is 500.",
  "orders keeps its result under `args.id` for 1 hour.",
  "It needs order, which is `orders[args.id]`. A call without that is denied.",
  "Rule ceiling: At most 500. The call is denied unless `args.amount <= most`.",
  "The call is held for a person other than the user unless `args.amount <= 200`.",
  "It adds up `args.amount` for each `args.id` across all conversations.",
  "over the last 24 hours. A call that would take the count past 3 would be denied. It is in shadow mode",
  'Its result counts as an error when `result == "no"`.',
  "Once it has run, `args.id` is removed from orders.",
  "has 90 seconds to answer. After a timeout or a crash it is tried up to 2 more times.",
  "Arguments that its schema does not declare are accepted.",
  "card numbers; matches of `T-\\d+`.",
  'The answer is blocked unless `answer.contains("please")`.',
  "at most 80 characters",
  "4 model turns, 5 minutes, 200,000 tokens or a cost of 2.",
])("an auditor is told: %s", (sentence) => {
  expect(told(FULL, [...SHOP_TOOLS, tool("finish", { text: { type: "string" } }), tool("wipe")])).toContain(sentence);
});

const PROVENANCE = `version: 1
context: { tier: string, roles: [string] }
tools:
  get_order:
    effect: read
    parse: yaml
    trusted: [total]
    result: { redact: [{ pattern: 'P-\\d+' }], rules: [{ id: small, says: Small ones., require: result.total < 9 }] }
  balance: { effect: read, hidden: true, trusted: true }
  refund:
    repeatable: true
    fetch: { account: { tool: balance, args: { id: args.id } } }
    rules: [{ id: payee, says: A known one., when: tainted, require: known(args.id), otherwise: confirm }]
answer: { from: { tool: get_order } }
`;

test.each([
  "The model may call get_order and refund.",
  "known(x) means that the user typed x, or that a trusted part of a result gave it.",
  "tier is a string. roles is a list of strings.",
  "A result that is text is read as YAML. Of its result, only `total` can be trusted.",
  "hidden before the model sees its result: matches of `P-\\d+`.",
  "The result is withheld from the model unless `result.total < 9`.",
  "The model cannot call it",
  "All of its result is trusted.",
  "It is repeatable",
  'account is read afresh from balance with `{"id": args.id}`. If that fails, the call is denied.',
  "The call is held for the user or another person unless `known(args.id)`.",
  "It is the result of a call to get_order",
])("an auditor is told of results and look-ups: %s", (sentence) => {
  expect(told(PROVENANCE, [...SHOP_TOOLS, tool("balance", { id: { type: "string" } })])).toContain(sentence);
});

test("a policy in shadow mode is never said to deny by a rule", () => {
  const text = told(`${SHOP}mode: shadow\n`);
  expect(text).toContain("THE POLICY IS IN SHADOW MODE");
  expect(text).not.toMatch(/is (denied|held for .{0,30}) unless|without that is denied/);
});

test("a comment in a condition does not seem to swallow its next line", () => {
  const rule = "- id: r\n        says: S.\n        require: |\n          context.a // why\n          || context.b";
  expect(told(`version: 1\ntools:\n  refund:\n    rules:\n      ${rule}\n`)).toContain(
    "`context.a // why ⏎ || context.b`",
  );
});

test("the text names the policy by its hash, and hides keys and control characters", () => {
  const key = `sk-ant-api03-${"aB3".repeat(20)}`;
  const policy = loaded(`${SHOP.replace("most: 500", `most: 500, key: ${key}`)}description: "a\\e[2Jb"\n`);
  const text = explain(policy);
  expect(text).toContain(policy.bound.hash);
  expect(text).not.toContain(key);
  expect(text).toContain("a\\u{1b}[2Jb");
});
