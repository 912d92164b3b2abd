import { formatProblem } from "../core/index.js";
import { bindPolicy, checkPolicy, factKey, parsePolicy } from "./index.js";

export const text = { type: "string" };
export const number = { type: "number" };
export const object = (properties, more = {}) => ({ type: "object", properties, ...more });
export const array = (items) => ({ type: "array", items });

export const SHOP = [
  {
    name: "get_order",
    args: object({ id: text }),
    output: object({
      id: text,
      total: number,
      method: { enum: ["card", "cash"] },
      lines: array(object({ sku: text, price: number })),
    }),
  },
  {
    name: "refund",
    args: object({
      order_id: text,
      amount: number,
      method: text,
      currency: { enum: ["USD", "EUR"] },
      note: text,
      items: array(object({ sku: text, count: number })),
    }),
  },
  { name: "send_voucher", args: object({ amount: number, to: text }) },
  { name: "search", args: object({ query: text }) },
  { name: "finish", args: object({ answer: text, score: number }) },
];

/** `facts` holds each table as a list of keys and values, and `incomplete` the reason for each that lacks some. */
export function scope({
  facts = {},
  tables = undefined,
  incomplete = {},
  userMessages = [],
  memory = {},
  ...rest
} = {}) {
  const filled =
    tables ??
    new Map(
      Object.entries(facts).map(([name, entries]) => [
        name,
        new Map(entries.map(([key, value]) => [factKey(key), value])),
      ]),
    );
  const table = (name) => {
    const entries = filled.get(name) ?? new Map();
    return {
      get: (key) => entries.get(key),
      size: () => entries.size,
      all: () => entries,
      incomplete: incomplete[name],
    };
  };
  return {
    args: {},
    context: {},
    now: Date.parse("2025-03-10T12:00:00Z"),
    memory: { table, userMessages: () => userMessages, ...memory },
    fetched: undefined,
    result: undefined,
    item: undefined,
    answer: undefined,
    locals: undefined,
    ...rest,
  };
}

export function bound(yaml, tools = SHOP, options = undefined) {
  return bindPolicy(parsePolicy(`version: 1\n${yaml}`), tools, options);
}

/** Every problem of a policy whose second line is the first of `yaml`, as the user reads it. */
export function problemsOf(yaml, tools = SHOP, options = undefined) {
  return checkPolicy(`version: 1\n${yaml}`, tools, { file: "p", ...options }).problems.map(formatProblem);
}

/** The value of an expression, as JSON, where the arguments and the table `t` are dynamic. */
export function evaluate(source, given = {}) {
  const tools = { tool: { remember: [{ as: "out", key: 0, value: source }] } };
  const policy = parsePolicy(JSON.stringify({ version: 1, facts: ["t"], constants: given.constants ?? {}, tools }));
  const [remember] = bindPolicy(policy, [{ name: "tool", args: {} }]).tools.get("tool").remember;
  return remember.entries(scope({ result: true, ...given }))[0][1];
}

/** What is wrong with a condition on a tool with this schema, without places and labels. */
export function faultsOf(source, args = SHOP[1].args, more = {}) {
  const tools = { refund: { ...more, rules: [{ id: "r", says: "S.", require: source }] } };
  const { problems } = checkPolicy(JSON.stringify({ version: 1, tools }), [{ name: "refund", args }]);
  return problems.map(({ message, fix }) => `${message.replace('rule "r": ', "")}${fix ? ` ${fix}` : ""}`);
}

export const ORDERS = "tools:\n  get_order: { effect: read, remember: [{ as: orders, key: result.id }] }\n";
export const rule = (require, more = "") => `rules: [{ id: r, says: S., require: ${JSON.stringify(require)}${more} }]`;
export const refund = (body, top = "") => bound(`${top}${ORDERS}  refund: { ${body} }`).tools.get("refund");
