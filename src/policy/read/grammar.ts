import type { JsonSchema, Pattern } from "../../core/index.js";
import { clip, messageOf, REDACTION_KINDS, type RedactionKind } from "../../core/index.js";
import { bool, dyn, LIST, listType, MAP, mapType, number, string, type Type } from "../cel/type.js";
import { linearPattern } from "../library/index.js";
import { expression, structured } from "./expression-field.js";
import {
  about,
  choice,
  complain,
  count,
  data,
  duration,
  type Field,
  flag,
  list,
  named,
  type Placed,
  placed,
  type Read,
  record,
  scalar,
  text,
} from "./fields.js";

/** A timer cannot wait longer than 2^31 milliseconds. */
const TIMER_DAYS = 24;
const WINDOW_DAYS = 36_500;
const RESERVED =
  "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while|__proto__|prototype";
const NAME = /^[A-Za-z_]\w{0,127}$/;

const label = text(128);
const condition = expression("boolean");
const amount = expression("number");
const variable = scalar(
  { type: "string", pattern: NAME.source, not: { enum: RESERVED.split("|") } },
  "made of letters, digits and _, and no reserved word",
  "",
  (value) =>
    typeof value === "string" && NAME.test(value) && !RESERVED.split("|").includes(value) ? value : undefined,
);

const plainSentence = text(2000);
const sentence: Field<string> = {
  schema: plainSentence.schema,
  read(item, reading) {
    if (item.kind === "scalar" && item.comment && /^#\S/.test(item.comment.text)) {
      complain(
        reading,
        item.comment.at,
        'YAML reads " #" as the start of a comment, so the sentence ends here.',
        "Put it in quotes.",
      );
    }
    return plainSentence.read(item, reading).trim();
  },
};

const description = about("A note for readers. It has no effect.", text(10_000));
const mode = about("With shadow, the call runs and the objection is only reported.", choice("enforce", "shadow"));
const failedWhen = about("A condition on `result` that recognises an error in the tool's own style.", condition);
const lets = about("Named expressions, computed when first read.", named("let", variable, structured));

const check = {
  id: about("Give it a short name for traces and reports.", label),
  says: about("Say in one sentence what it demands. Auditors and the model read this.", sentence),
  when: about("It applies only where this condition holds.", condition),
  mode,
};
const otherwise = about(
  "What happens when it objects: deny (the default), ask someone other than the user, or confirm, which the user may do too.",
  choice("deny", "ask", "confirm"),
);
const require = about("Give the condition that must be true.", condition);

const rule = record({ ...check, require, otherwise }, ["id", "says", "require"], "rule");

/** A rule on an answer or a result, which cannot be held for a person. */
const finalRule = record({ ...check, require }, ["id", "says", "require"], "rule");

const limit = record(
  {
    ...check,
    sum: about("The amount that a call adds. Without it, calls are counted.", amount),
    per: about("A key, or a list of keys, with one counter for each value.", structured),
    across: about("How far a counter reaches. The default is conversation.", choice("conversation", "run", "all")),
    within: about("A sliding window, such as 24h. It needs `across`.", duration(1, WINDOW_DAYS)),
    max: about("Give the most that the counter may reach: a number or an expression.", amount),
    otherwise,
  },
  ["id", "says", "max"],
  "limit",
);

const remember = record(
  {
    as: about("Name the fact table.", variable),
    key: about("Give the entry's key. A list is one composite key.", structured),
    value: about(
      "What to store. The default is `item` with `each`, `args` with `on: attempt`, or else `result`.",
      structured,
    ),
    each: about("A list, for one entry for each `item`.", structured),
    when: about("Store only where this condition holds.", condition),
    expires: about("How long an entry lasts, such as 10m.", duration(1, WINDOW_DAYS)),
    on: about("After a successful result (the default), or before the tool runs.", choice("result", "attempt")),
  },
  ["as", "key"],
  "remember",
);

const forget = record(
  {
    from: about("Name the fact table.", variable),
    key: about("The entry to remove. Without it, the whole table is emptied.", structured),
  },
  ["from"],
  "forget",
);

export interface Redaction {
  readonly target: RedactionKind | Pattern;
  /** A pattern's text. */
  readonly written?: string;
}

const kind = choice(...REDACTION_KINDS);
const custom = record({ pattern: about("Give a regular expression whose matches are hidden.", text(2000)) }, [
  "pattern",
]);
const redaction: Field<Redaction> = {
  schema: { anyOf: [kind.schema, custom.schema] },
  read(item, reading) {
    if (item.kind !== "map") return { target: kind.read(item, reading) };
    try {
      const written = custom.read(item, reading).pattern ?? "";
      return { target: linearPattern(written), written };
    } catch (error) {
      complain(reading, item.at, `the pattern cannot be used: ${clip(messageOf(error), 200)}.`);
      return { target: "secrets" };
    }
  },
};

const fetch = record(
  {
    tool: about("Name an allowed tool that has `effect: read`.", label),
    args: about("Its arguments: a map of expressions.", structured),
  },
  ["tool"],
);

const PATH = /^[^.[\]]+(\.[^.[\]]+)*$/;
const paths = list(
  placed(
    scalar(
      { type: "string", pattern: PATH.source, maxLength: 500 },
      "a path such as id or sender.email",
      "",
      (value) => (typeof value === "string" && value.length <= 500 && PATH.test(value) ? value : undefined),
      () => "A path passes through lists by itself, and * stands for every value of a map.",
    ),
  ),
);
const trusted: Field<true | Placed<string>[]> = {
  schema: { anyOf: [flag.schema, paths.schema] },
  read: (item, reading) =>
    item.kind === "scalar" && typeof item.value === "boolean" ? item.value || [] : paths.read(item, reading),
};

const TYPES = { any: dyn, string, number, boolean: bool, list: { kinds: LIST }, map: { kinds: MAP } };
const typeName = choice("any", "string", "number", "boolean", "list", "map");
const A_TYPE = { $ref: "#/definitions/type" };
const TYPE_SCHEMA = {
  anyOf: [
    typeName.schema,
    { type: "array", items: A_TYPE, minItems: 1, maxItems: 1 },
    { type: "object", additionalProperties: A_TYPE },
  ],
};
/** A type's name, a list of one type, or a map of fields. */
const declaredType: Field<Type> = {
  schema: A_TYPE,
  read(item, reading) {
    if (item.kind === "scalar") return TYPES[typeName.read(item, reading)];
    if (item.kind === "map") return context.read(item, reading);
    const [only, ...more] = item.items;
    if (only && more.length === 0) return listType(declaredType.read(only, reading));
    complain(reading, item.at, "a list's type names one type for its elements.", "Write it as [string].");
    return dyn;
  },
};
const contextFields = named("context field", label, declaredType);
const context: Field<Type> = {
  schema: contextFields.schema,
  read: (item, reading) =>
    mapType(Object.fromEntries([...contextFields.read(item, reading)].map(([name, { value }]) => [name, value]))),
};

const settings = {
  description,
  effect: about("Whether the tool only reads. The default is write.", choice("write", "read")),
  retry: about("Further attempts after a timeout or a throw. For reads only.", count(0, 10)),
  timeout: about("How long to wait for the tool. The default is 30s.", duration(1, TIMER_DAYS)),
  coerce: about("Accept quoted numbers, booleans and arrays that convert exactly.", flag),
  extra_keys: about("Whether arguments may have keys that the schema does not declare.", choice("deny", "allow")),
  repeatable: about("Whether the same write may succeed twice before the user speaks again.", flag),
  hidden: about("Only a `fetch` may call it, and the model is not told of it. For reads only.", flag),
  parse: about("How a text result is read. The default is json.", choice("json", "yaml")),
  trusted: about("Paths in the result that no outsider can write, or true for all of it. known() reads them.", trusted),
  fetch: about("Named results of reads, made afresh for each decision.", named("fetch", variable, fetch)),
  result: about(
    "What a result must meet before the model sees it.",
    record({
      redact: about("What to hide in the result.", list(redaction)),
      rules: about("Conditions that `result` must meet, or it is withheld.", list(finalRule)),
    }),
  ),
  failed_when: failedWhen,
  no_effect: about("A condition on a failed `result` under which its sums are given back.", condition),
  needs: about("Named facts without which the call is denied.", named("need", variable, structured)),
  let: lets,
  rules: about("Conditions that every call must meet.", list(rule)),
  limits: about("Counts and sums that calls may not pass.", list(limit)),
  remember: about("Facts to keep from this tool's results.", list(remember)),
  forget: about("Facts that a write makes stale.", list(forget)),
};

const tool = record(settings);
const group = record({ tools: about("List the tools that share these settings.", list(placed(label))), ...settings }, [
  "tools",
]);

const answer = record({
  from: about(
    "A tool whose call ends the run.",
    record(
      {
        tool: about("Name the tool.", label),
        arg: about("Its argument that holds the answer. Without it, the tool's text result is the answer.", label),
      },
      ["tool"],
    ),
  ),
  max_length: about("The answer is cut to this many characters. The default is 20000.", count(1)),
  redact: about("What to hide in the answer.", list(redaction)),
  let: lets,
  rules: about("Conditions that `answer` must meet.", list(finalRule)),
});

const price = scalar({ type: "number", minimum: 0 }, "a number of at least 0", 0, (value) =>
  typeof value === "number" && value >= 0 && Number.isFinite(value) ? value : undefined,
);

const budgets = record({
  steps: about("Model turns in a run. The default is 12.", count(0)),
  parse_retries: about("Unusable turns in a row. The default is 3.", count(0)),
  repeats: about("Times that one call may run in a run. The default is 3.", count(0)),
  retries: about("Further turns that may meet a rate limit. The default is 2.", count(0)),
  answer_retries: about("Corrections of a blocked answer. The default is 2.", count(0)),
  model_retries: about("Further attempts at one model request. The default is 3.", count(0)),
  calls: about("Calls in one turn. The default is 64.", count(0)),
  turns: about("User messages in a conversation. The default is 20.", count(0)),
  time: about("Active time of a run. The default is 5m.", duration(0, TIMER_DAYS)),
  tokens: about("Tokens in a run. The default is 200000.", count(0)),
  cost: about("Cost of a run, in the currency of the model's prices.", price),
});

export const policyField = record(
  {
    $schema: about("Where an editor finds this schema.", text(2000)),
    version: about("Write `version: 1`, the version of the policy language.", choice(1)),
    name: about('The namespace of its counters in a shared ledger. The default is "default".', label),
    description,
    mode,
    constants: about("Named values that every condition can read.", named("constant", variable, data)),
    context: about("The fields of `context`, each with its type. Reading any other is then a mistake.", context),
    facts: about("Fact tables that the host seeds through open({ facts }).", list(placed(variable))),
    failed_when: failedWhen,
    tools: about("The allowed tools, by name.", named("tool", label, tool)),
    groups: about(
      "Settings, rules and limits that tools share. Their tools are allowed too.",
      named("group", label, group),
    ),
    input: about(
      "Bounds on what the user types.",
      record({
        min_length: about("The fewest characters.", count(0)),
        max_length: about("The most characters.", count(0)),
      }),
    ),
    answer: about("What the end user may be told.", answer),
    budgets: about("Bounds on the agent loop. Zero never means unlimited.", budgets),
    approvals: about(
      "How held calls are treated.",
      record({ expires: about("How long a held call waits. The default is 24h.", duration(1, WINDOW_DAYS)) }),
    ),
  },
  ["version"],
);

export type Document = Read<typeof policyField>;
export type Section = Read<typeof tool>;
export type RuleEntry = Read<typeof rule>;
export type LimitEntry = Read<typeof limit>;
export type RememberEntry = Read<typeof remember>;
export type FetchEntry = Read<typeof fetch>;
export type ForgetEntry = Read<typeof forget>;

/** What policy.schema.json holds. */
export function policySchema(): JsonSchema {
  const { tools, groups } = policyField.schema.properties as Record<string, JsonSchema>;
  const definitions = Object.fromEntries(Object.entries(settings).map(([key, field]) => [key, field.schema]));
  const shared = Object.fromEntries(Object.keys(settings).map((key) => [key, { $ref: `#/definitions/${key}` }]));
  const sharing = (map: JsonSchema | undefined, { schema }: Field<unknown>): JsonSchema => ({
    ...map,
    additionalProperties: { ...schema, properties: { ...(schema.properties as object), ...shared } },
  });
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "checkrein policy",
    ...policyField.schema,
    properties: {
      ...(policyField.schema.properties as object),
      tools: sharing(tools, tool),
      groups: sharing(groups, group),
    },
    anyOf: [{ required: ["tools"] }, { required: ["groups"] }],
    definitions: { ...definitions, type: TYPE_SCHEMA },
  };
}
