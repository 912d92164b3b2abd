import { quote } from "../../core/index.js";
import type { BoundPolicy, Document, Reads, ToolPolicy } from "../../policy/index.js";
import { expressionsOf, isRule, kindOf } from "../../policy/index.js";
import { checksOf, fixedValue, onceEach, placeKey } from "../checks.js";
import { series } from "../words.js";
import type { Warning } from "./finding.js";

/** The parts of a policy that do nothing, or less than they seem to. */
export function policyWarnings(policy: BoundPolicy, document: Document): Warning[] {
  const answerReads = policy.answer.rules.flatMap(expressionsOf).map(({ reads }) => reads);
  const reads = [...[...policy.tools.values()].flatMap(readsOf), ...answerReads];
  return [
    ...policy.warnings.map((warning) => ({ ...warning, code: "suspect-condition" as const })),
    ...shadowWarnings(policy, document),
    ...truisms(policy),
    ...undeclaredContext(policy),
    ...nothingTrusted(policy),
    ...unfetchedTools(policy),
    ...missingName(policy),
    ...factWarnings(policy, new Set(reads.flatMap(({ tables }) => tables))),
    ...unusedNames(policy, new Set(reads.flatMap(({ names }) => names))),
  ];
}

/** A `let` is left out: it counts only through whatever reads it. */
function readsOf({ needs, fetch, rules, limits, result, remember, forget, failedWhen, noEffect }: ToolPolicy): Reads[] {
  const conditions = [
    ...[...rules, ...limits, ...result.rules].flatMap(expressionsOf),
    ...fetch.map(({ args }) => args),
  ];
  const readers = [...needs, ...conditions, ...remember, ...forget.map(({ key }) => key), ...failedWhen, noEffect];
  return readers.flatMap((reader) => reader?.reads ?? []);
}

function shadowWarnings(policy: BoundPolicy, { places }: Document): Warning[] {
  const checks = onceEach(checksOf(policy));
  const fix = 'Remove "mode: shadow" once the trace shows that it objects only where it should.';
  if (policy.shadow) {
    const enforced = checks.filter(({ shadow }) => !shadow).map(({ id }) => quote(id));
    const except = enforced.length > 0 ? `, except for ${series(enforced, "and", 5)}` : "";
    const message = `The policy is in shadow mode: its needs, rules and limits stop nothing${except}.`;
    return [{ code: "shadow", message, fix, place: places.mode }];
  }
  return checks
    .filter(({ shadow }) => shadow)
    .map((check) => {
      const message = `${kindOf(check)} ${quote(check.id)}: it is in shadow mode, and stops nothing.`;
      return { code: "shadow", message, fix, place: check.place };
    });
}

function truisms(policy: BoundPolicy): Warning[] {
  return onceEach(checksOf(policy)).flatMap((check): Warning | [] => {
    const label = `${kindOf(check)} ${quote(check.id)}`;
    const fix = "Make it read the call: args, a fact, context or now.";
    if (check.when && fixedValue(check.when, policy) === false) {
      return {
        code: "always-true",
        message: `${label}: its "when" never holds, so it never objects.`,
        fix,
        place: check.when.place,
      };
    }
    if (!isRule(check) || fixedValue(check.require, policy) !== true) return [];
    return { code: "always-true", message: `${label}: it holds for every call.`, fix, place: check.require.place };
  });
}

function undeclaredContext({ undeclaredContext }: BoundPolicy): Warning[] {
  return [...undeclaredContext].map(([name, place]) => ({
    code: "undeclared-context",
    message: `The context's field ${quote(name)} is not declared, so has() would be false if it were misspelt.`,
    fix: 'List the fields and their types at the top, as in "context: { tier: string }".',
    place,
  }));
}

function nothingTrusted(policy: BoundPolicy): Warning[] {
  if ([...policy.tools.values()].some(({ trusted }) => trusted === true || trusted.length > 0)) return [];
  const reader = checksOf(policy)
    .flatMap(expressionsOf)
    .find(({ reads }) => reads.names.includes("known"));
  if (!reader || isOwnName("known", policy)) return [];
  const message = "No result is trusted, so known() holds only of what the user typed, and of nothing in the gateway.";
  const fix = 'List under "trusted" the fields that no outsider can write, or use said().';
  return [{ code: "nothing-trusted", message, fix, place: reader.place }];
}

/** A table or a `let` may be called `known` too, and `Reads` does not tell it from the function. */
function isOwnName(name: string, { constants, facts, tools }: BoundPolicy): boolean {
  const locals = [...tools.values()].flatMap(({ needs, lets }) => [...needs, ...lets]);
  return [...constants, ...facts, ...locals].some((one) => one.name === name);
}

function unfetchedTools({ tools }: BoundPolicy): Warning[] {
  const fetched = new Set([...tools.values()].flatMap(({ fetch }) => fetch.map(({ tool }) => tool)));
  return [...tools.values()]
    .filter(({ name, hidden }) => hidden && !fetched.has(name))
    .map(({ name, place }) => ({
      code: "unfetched-tool",
      message: `tool ${quote(name)}: it is hidden and nothing fetches it, so it never runs.`,
      fix: 'Read it in a "fetch", or remove it.',
      place,
    }));
}

function missingName({ named, tools }: BoundPolicy): Warning[] {
  const shared = [...tools.values()].flatMap(({ limits }) => limits).find(({ across }) => across === "all");
  if (named || !shared) return [];
  const message = `limit ${quote(shared.id)}: it counts across all conversations, so on a database the policy needs a name.`;
  return [
    {
      code: "no-name",
      message,
      fix: 'Add one that no other policy there has, such as "name: shop".',
      place: shared.place,
    },
  ];
}

function factWarnings(policy: BoundPolicy, read: ReadonlySet<string>): Warning[] {
  const fillable = fillableTables(policy);
  return policy.facts.flatMap(({ name, place, suppliers, untypedFrom }) => {
    const warning = (code: Warning["code"], message: string, fix: string): Warning[] => [
      { code, message: `fact table ${quote(name)}: ${message}`, fix, place },
    ];
    if (!read.has(name))
      return warning("unread-fact", "nothing reads it.", "Use it in a need or a rule, or remove it.");
    if (suppliers.length === 0) {
      const fix = 'Add a "remember" to a tool, or see that the host seeds it with open({ facts }).';
      return warning("unsupplied-fact", "no tool fills it.", fix);
    }
    if (!fillable.has(name)) {
      const message = `it stays empty, since ${series(suppliers, "and", 5)} cannot run before a fact is there.`;
      return warning("unsupplied-fact", message, "Let a tool that needs no fact remember it.");
    }
    if (untypedFrom.length === 0) return [];
    const message = `what ${series(untypedFrom, "and", 3)} put${untypedFrom.length === 1 ? "s" : ""} in it has no known type, so a misspelt field shows only when a call is denied.`;
    return warning(
      "untyped-fact",
      message,
      "Give the tool an output schema, or cover the rules that read it with scenarios.",
    );
  });
}

/** The tables that some order of calls can fill. A tool that needs `table[key]` waits for that table. */
function fillableTables({ tools, facts }: BoundPolicy): Set<string> {
  const filled = new Set(facts.filter(({ seeded }) => seeded).map(({ name }) => name));
  const canRun = ({ needs }: ToolPolicy): boolean =>
    needs.every(({ source, reads }) => {
      const table = /^(\w+)\[[^?|]*\]$/.exec(source.trim())?.[1] ?? "";
      return !reads.tables.includes(table) || filled.has(table);
    });
  const waiting = new Set([...tools.values()].filter(({ remember }) => remember.length > 0));
  for (let before = -1; before !== waiting.size; ) {
    before = waiting.size;
    for (const tool of waiting) {
      if (!canRun(tool)) continue;
      for (const { table } of tool.remember) filled.add(table);
      waiting.delete(tool);
    }
  }
  return filled;
}

function unusedNames(policy: BoundPolicy, read: ReadonlySet<string>): Warning[] {
  const tools = [...policy.tools.values()];
  // A group's `let` is in use if any of its tools reads it.
  const used = new Set(
    tools.flatMap((tool) => {
      const names = new Set(readsOf(tool).flatMap(({ names }) => names));
      return tool.lets.filter(({ name }) => names.has(name)).map(({ place }) => placeKey(place));
    }),
  );
  const lets = onceEach(tools.flatMap(({ lets }) => lets)).filter(({ place }) => !used.has(placeKey(place)));
  const constants = policy.constants.filter(({ name }) => !read.has(name));
  return [...constants, ...lets].map((entry) => ({
    code: "unused-name",
    message: `${"value" in entry ? "constant" : "let"} ${quote(entry.name)}: nothing reads it.`,
    fix: "Use it in a rule, or remove it.",
    place: entry.place,
  }));
}
