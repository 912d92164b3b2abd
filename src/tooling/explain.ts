import { clip, counted, redactSecrets, visible, wrap } from "../core/index.js";
import type {
  BoundPolicy,
  Budgets,
  Definition,
  Document,
  Limit,
  Redaction,
  Remember,
  Rule,
  ToolPolicy,
} from "../policy/index.js";
import { describeType, isRule } from "../policy/index.js";
import type { Loaded } from "./check/index.js";
import { fixedValue, onceEach } from "./checks.js";
import { series, spanOf } from "./words.js";

/** A sentence, and those that are indented under it. */
type Statement = string | readonly [string, ...Statement[]];

const WIDTH = 100;
const SCOPES = {
  run: "between two user messages",
  conversation: "in one conversation",
  all: "across all conversations",
};
const FATES = {
  ask: "held for a person other than the user",
  confirm: "held for the user or another person",
  call: "denied",
  answer: "blocked",
  result: "withheld from the model",
};
const TERMS = [
  ["said", "In a condition, said(x) means that the user typed x."],
  ["known", "In a condition, known(x) means that the user typed x, or that a trusted part of a result gave it."],
  ["tainted", "In a condition, tainted means that the model has been given text that is not trusted."],
] as const;
const REDACTIONS = { secrets: "secrets such as API keys", cards: "card numbers", emails: "email addresses" };

/** On one line. Spaces stay, since they may stand in a string, and so does the end of a line that may end a comment. */
function code(source: string): string {
  const lines = source.trim().split("\n");
  return `\`${lines.map((line, at) => `${line.trim()}${line.includes("//") && at < lines.length - 1 ? " ⏎" : ""}`).join(" ")}\``;
}

/** A whole policy in sentences, for a reader who does not know its language. Defaults are spelled out too. */
export function explain(loaded: Loaded): string {
  const { bound, document } = loaded;
  const tools = [...bound.tools.values()];
  const sections: Statement[] = [
    overview(loaded),
    ["Constants", ...bound.constants.map(({ name, value }) => `${name} is ${JSON.stringify(value)}.`)],
    ["Context, which the host application gives", ...fieldsOf(document?.context)],
    ["Facts", ...bound.facts.map(factSource)],
    ...tools.map((tool) => aboutTool(tool, loaded)),
    ...[...(document?.groups ?? [])].map(([name, { value }]): Statement => {
      const members = tools.filter(({ groups }) => groups.includes(name));
      const shared = `What follows holds for ${series(members.map((tool) => tool.name))}.`;
      return [`Group ${name}`, ...notes(value.description), shared, ...aboutChecks(members, name, bound)];
    }),
    aboutAnswer(loaded),
    aboutRuns(bound),
  ];
  const filled = sections.filter((section) => section.length > 1);
  return `${filled.map((section) => linesOf(section, "").join("\n")).join("\n\n")}\n`;
}

function linesOf(statement: Statement, indent: string): string[] {
  const [text, ...under] = typeof statement === "string" ? [statement] : statement;
  const own = wrap(visible(redactSecrets(text)), WIDTH - indent.length - 4).map(
    (line, at) => `${indent}${at > 0 ? "    " : ""}${line}`,
  );
  return [...own, ...under.flatMap((inner) => linesOf(inner, `${indent}  `))];
}

const notes = (text: string | undefined): string[] =>
  text ? [`Its author notes: ${text.trim().replaceAll("\n", " ")}`] : [];

function overview({ bound, policy, tools }: Loaded): Statement {
  const others = tools.filter(({ name }) => !bound.tools.has(name)).map(({ name }) => clip(name, 128));
  const callable = [...bound.tools.values()].filter(({ hidden }) => !hidden).map(({ name }) => name);
  const shadow =
    "THE POLICY IS IN SHADOW MODE. A call that breaks a need, a rule or a limit is reported and still runs, " +
    "unless that rule or limit is said below to be enforced.";
  const approval =
    `A held call waits up to ${spanOf(bound.approvalExpiresMs)} for a person. An approval is for that one call, ` +
    "and everything is checked again before it runs.";
  return [
    policy ? `Policy ${bound.name}` : "No policy",
    ...(policy ? [`It is the file ${policy.file}, whose SHA-256 is ${policy.hash}.`] : []),
    ...notes(bound.description),
    ...(bound.shadow ? [shadow] : []),
    `The model may call ${series(callable) || "no tool"}.`,
    `A call to any other tool is denied${others.length > 0 ? `, which includes ${series(others)}` : ""}.`,
    "So is a call whose arguments do not fit its tool's schema, and one for which a condition cannot be evaluated.",
    "A write that throws or times out may have happened. The same call is denied until a person has settled it.",
    "A write that has just succeeded is not run again with the same arguments, unless it is said below to be repeatable.",
    ...(bound.holds ? [approval] : []),
    ...TERMS.filter(([name]) => bound.reads.has(name)).map(([, meaning]) => meaning),
  ];
}

function fieldsOf(context: Document["context"]): string[] {
  return [...(context?.fields ?? [])].map(([name, type]) => `${name} is ${describeType(type())}.`);
}

function factSource({ name, suppliers, seeded }: BoundPolicy["facts"][number]): string {
  const from = [...suppliers, ...(seeded ? ["the host application"] : [])];
  return `Each conversation has its own table ${name}, which is filled by ${series(from)}.`;
}

function aboutTool(tool: ToolPolicy, { bound, document }: Loaded): Statement {
  const { effect, retry, timeoutMs, groups, needs, rules, limits, fetch, failedWhen, noEffect } = tool;
  const retries = retry > 0 ? ` After a timeout or a crash it is tried up to ${counted(retry, "more time")}.` : "";
  const free =
    needs.length + rules.length + limits.length + fetch.length === 0 &&
    !tool.hidden &&
    bound.answer.from?.tool !== tool.name;
  const optional = [
    tool.hidden && "The model cannot call it: only the policy's own look-ups do.",
    tool.repeatable && "It is repeatable: the same call may succeed more than once.",
    tool.coerce && "Numbers, booleans and lists are accepted in quotes too, if they convert exactly.",
    tool.allowExtraKeys && "Arguments that its schema does not declare are accepted.",
    bound.answer.from?.tool === tool.name && "A call to it is the answer, and must meet the answer's rules.",
    free && "No need, rule or limit applies to it.",
    groups.length > 0 && `It is bound by the group${groups.length > 1 ? "s" : ""} ${series(groups)}, below.`,
  ];
  return [
    `Tool ${tool.name}`,
    ...notes(document?.tools?.get(tool.name)?.value.description),
    `It ${effect === "read" ? "only reads" : "may change things"}, and has ${spanOf(timeoutMs)} to answer.${retries}`,
    ...optional.filter((sentence) => sentence !== false),
    ...fetch.map(
      ({ name, tool, args }) =>
        `For each decision, ${name} is read afresh from ${tool} with ${code(args.source)}. If that fails, the call ${bound.shadow ? "is reported" : "is denied"}.`,
    ),
    ...aboutChecks([tool], undefined, bound),
    ...aboutResult(tool, document),
    ...failedWhen.map(({ source }) => `Its result counts as an error when ${code(source)}.`),
    ...(noEffect
      ? [`After an error for which ${code(noEffect.source)}, its amounts no longer count towards limits.`]
      : []),
    ...tool.remember.map(aboutRemember),
    ...tool.forget.map(({ table, key }) =>
      key ? `Once it has run, ${code(key.source)} is removed from ${table}.` : `Once it has run, ${table} is emptied.`,
    ),
  ];
}

function aboutResult({ name, groups, parse, trusted }: ToolPolicy, document: Document | undefined): string[] {
  const sections = [document?.tools?.get(name), ...groups.map((group) => document?.groups?.get(group))];
  const hidden = redactions(sections.flatMap((section) => section?.value.result?.redact ?? []));
  const paths = trusted === true ? "" : series(trusted.map((path) => code(path.join("."))));
  return [
    parse === "yaml" && "A result that is text is read as YAML.",
    trusted === true && "All of its result is trusted.",
    paths && `Of its result, only ${paths} can be trusted.`,
    hidden && `These are hidden before the model sees its result: ${hidden}.`,
  ].flatMap((sentence) => sentence || []);
}

function redactions(all: readonly Redaction[]): string {
  return all
    .map(({ target, written = "" }) =>
      typeof target === "string" ? REDACTIONS[target] : `matches of ${code(written)}`,
    )
    .join("; ");
}

/** The checks that some tools have from one group, or from none. */
function aboutChecks(tools: readonly ToolPolicy[], group: string | undefined, policy: BoundPolicy): Statement[] {
  const own = <T extends Definition | Rule | Limit>(of: (tool: ToolPolicy) => readonly T[]): T[] =>
    onceEach(tools.flatMap(of).filter((entry) => entry.group === group));
  const without = policy.shadow ? "is reported" : "is denied";
  return [
    ...own(({ needs }) => needs).map(
      ({ name, source }) => `It needs ${name}, which is ${code(source)}. A call without that ${without}.`,
    ),
    ...own(({ lets }) => lets).map(({ name, source }) => `${name} stands for ${code(source)}.`),
    ...own(({ rules }) => rules).map((rule) => aboutCheck(rule, "call", policy)),
    ...own(({ limits }) => limits).map((limit) => aboutCheck(limit, "call", policy)),
    ...own(({ result }) => result.rules).map((rule) => aboutCheck(rule, "result", policy)),
  ];
}

function aboutCheck(check: Rule | Limit, subject: "call" | "answer" | "result", policy: BoundPolicy): Statement {
  const fate = FATES[check.otherwise === "deny" ? subject : check.otherwise];
  const is = `${check.shadow ? "would be" : "is"} ${fate}`;
  const mode = check.shadow
    ? ["It is in shadow mode: it is reported, and stops nothing."]
    : policy.shadow
      ? ["It is enforced."]
      : [];
  const heading = `${isRule(check) ? "Rule" : "Limit"} ${check.id}: ${check.says.replaceAll("\n", " ")}`;
  const when = check.when ? [`It applies only when ${code(check.when.source)}.`] : [];
  if (isRule(check)) {
    const always = fixedValue(check.require, policy) === false;
    const test = always
      ? `Every ${check.when ? "such " : ""}${subject} ${is}.`
      : `The ${subject} ${is} unless ${code(check.require.source)}.`;
    return [heading, ...when, test, ...mode];
  }
  const { sum, per, across, withinMs, max, group } = check;
  const measure = [
    sum ? `It adds up ${code(sum.source)}` : "It counts calls",
    group !== undefined && "for the group's tools together",
    per && `for each ${code(per.source)}`,
    SCOPES[across],
    withinMs !== undefined && `over the last ${spanOf(withinMs)}`,
  ];
  const fixed = fixedValue(max, policy);
  const most = fixed === undefined ? code(max.source) : String(fixed);
  const test = `A call that would take the ${sum ? "total" : "count"} past ${most} ${is}.`;
  return [heading, ...when, `${measure.filter(Boolean).join(" ")}.`, test, ...mode];
}

function aboutRemember({ table, on, expiresMs, sources: { key, value, each, when } }: Remember): string {
  const stored = value ? code(value) : each ? "the item" : on === "result" ? "its result" : "its arguments";
  const parts = [
    on === "result" ? "When it succeeds," : "Before it runs,",
    each && `for each item of ${code(each)},`,
    `${table} keeps ${stored} under ${code(key)}`,
    expiresMs !== undefined && `for ${spanOf(expiresMs)}`,
    when && `if ${code(when)}`,
  ];
  return `${parts.filter(Boolean).join(" ")}.`;
}

function aboutAnswer({ bound, document }: Loaded): Statement {
  const { from, maxLength, rules } = bound.answer;
  const hidden = redactions(document?.answer?.redact ?? []);
  return [
    "The answer",
    ...(from
      ? [`It is ${from.arg ? `the argument ${from.arg}` : "the result"} of a call to ${from.tool}, which ends the run.`]
      : []),
    `It is cut to ${counted(maxLength, "character")}.`,
    hidden ? `These are hidden before anyone sees it: ${hidden}.` : "Nothing in it is hidden.",
    ...[...(document?.answer?.let ?? [])].map(([name, { value }]) => `${name} stands for ${code(value.text)}.`),
    ...rules.map((rule) => aboutCheck(rule, "answer", bound)),
  ];
}

function aboutRuns({ input: { minLength, maxLength }, budgets }: BoundPolicy): Statement {
  const bounds = [
    ...(minLength === undefined ? [] : [`at least ${counted(minLength, "character")}`]),
    ...(maxLength === undefined ? [] : [`at most ${counted(maxLength, "character")}`]),
  ];
  return [
    "Runs, where checkrein's own loop drives the model",
    ...(bounds.length > 0 ? [`A user's message has ${series(bounds)}.`] : []),
    ...aboutBudgets(budgets),
  ];
}

function aboutBudgets(budgets: Budgets): string[] {
  const cost = budgets.cost === undefined ? [] : [`a cost of ${budgets.cost}`];
  const most = [
    counted(budgets.steps, "model turn"),
    spanOf(budgets.timeMs),
    counted(budgets.tokens, "token"),
    ...cost,
  ];
  return [
    `A conversation has at most ${counted(budgets.turns, "user message")}, and each starts a run.`,
    `A run ends after ${series(most, "or")}.`,
    `A turn makes at most ${counted(budgets.calls, "call")}, and the same call runs at most ${counted(budgets.repeats, "time")} in a run.`,
    `A run also ends after ${counted(budgets.parseRetries, "unusable turn")} in a row, or ${counted(budgets.retries, "further turn")} against a rate limit.`,
    `A blocked answer may be corrected ${counted(budgets.answerRetries, "time")}, and a failed model request is tried ${counted(budgets.modelRetries, "more time")}.`,
  ];
}
