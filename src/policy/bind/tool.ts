import type { ToolSignature } from "../../core/index.js";
import { clip, quote } from "../../core/index.js";
import { keyMismatch, NoEntry } from "../cel/access.js";
import { typeOfSchema } from "../cel/schema-type.js";
import type { Source } from "../cel/syntax.js";
import { ANY, dyn, type Type } from "../cel/type.js";
import { DEFAULT_TIMEOUT_MS } from "../defaults.js";
import { EvaluationError } from "../evaluation-error.js";
import { broken } from "../read/expression-field.js";
import type { ForgetEntry, LimitEntry, RememberEntry, RuleEntry, Section } from "../read/grammar.js";
import type { Local, Outline, ToolEntry } from "../read/outline.js";
import type { Check, Expression, Forget, Limit, Need, Rule, ToolPolicy } from "../types.js";
import { AMOUNT, CONDITION, FACT_KEY, KEY, toExpression, type Yield } from "./expression.js";
import { type Binding, type Extras, Names } from "./names.js";
import { type CompiledRemember, compileRemember } from "./remember.js";
import { argsVariable, resultVariable } from "./variables.js";

const UNTYPED_RESULT: Extras = new Map([["result", resultVariable()]]);

function expression<T>(names: Names, source: Source, yields: Yield<T>, label: string, extras?: Extras): Expression<T> {
  return toExpression(source, names.compile(source, yields.kinds, label, extras), yields);
}

function compileCheck(
  entry: RuleEntry | LimitEntry,
  label: string,
  names: Names,
  shadow: boolean,
  group?: string,
): Check {
  return {
    id: entry.id ?? "",
    says: entry.says ?? "",
    when: entry.when && expression(names, entry.when, CONDITION, label),
    otherwise: entry.otherwise ?? "deny",
    shadow: entry.mode ? entry.mode === "shadow" : shadow,
    place: entry.place,
    group,
  };
}

export function compileRule(entry: RuleEntry, names: Names, shadow: boolean, group?: string): Rule {
  const label = `rule ${quote(entry.id ?? "")}`;
  const require = expression(names, entry.require ?? broken(entry.place), CONDITION, label);
  return { ...compileCheck(entry, label, names, shadow, group), require };
}

/** Checks one tool's entries, its groups' included, against its schemas. */
export class ToolBinder {
  private readonly args: Type;
  private readonly output: Type;
  private readonly names: Names;

  /** Without a signature, the tool is not registered and everything about it is dynamic. */
  constructor(
    private readonly binding: Binding,
    private readonly entry: ToolEntry,
    signature: ToolSignature | undefined,
  ) {
    this.args = signature ? typeOfSchema(signature.args, entry.settings.extra_keys === "allow") : dyn;
    this.output = signature?.output ? typeOfSchema(signature.output) : dyn;
    this.names = new Names(binding, entry, new Map([["args", argsVariable(this.args)]]), entry.locals);
  }

  remember(entry: RememberEntry): CompiledRemember {
    return compileRemember(entry, this.names, this.args, this.output);
  }

  compile({ document }: Outline): ToolPolicy {
    const { name, place, parts, locals, settings } = this.entry;
    const shadow = document.mode === "shadow";
    const all = <E, T>(of: (section: Section) => E[] | undefined, compile: (entry: E, group?: string) => T): T[] =>
      parts.flatMap(({ section, group }) => (of(section) ?? []).map((entry) => compile(entry, group)));
    const onResult = (source: Source, label: string): Expression<boolean> =>
      expression(this.names, source, CONDITION, label, UNTYPED_RESULT);
    const failures = [...parts.map(({ section }) => section), document].flatMap(({ failed_when }) => failed_when ?? []);
    const named = [...locals].map(([name, local]) => ({ name, local, compiled: this.names.local(name, local) }));
    const rules = all(
      (section) => section.rules,
      (entry, group) => compileRule(entry, this.names, shadow, group),
    );
    const limits = all(
      (section) => section.limits,
      (entry, group) => this.limit(entry, shadow, group),
    );
    const conditions = [
      ...rules.flatMap(({ when, require }) => [when, require]),
      ...limits.flatMap(({ when, sum, per, max }) => [when, sum, per, max]),
    ];
    const judged = new Set(conditions.flatMap((condition) => condition?.reads.names ?? []));
    return {
      name,
      place,
      groups: parts.flatMap(({ group }) => group ?? []),
      effect: settings.effect ?? "write",
      retry: settings.retry ?? 0,
      timeoutMs: settings.timeout ?? DEFAULT_TIMEOUT_MS,
      coerce: settings.coerce ?? false,
      allowExtraKeys: settings.extra_keys === "allow",
      needs: named.flatMap(({ name, local }) =>
        local.kind === "need" ? this.need(name, local, judged.has(name)) : [],
      ),
      lets: named.flatMap(({ name, local: { kind, source, place, group }, compiled: { reads } }) =>
        kind === "let" ? { name, source: source.text, place, group, reads } : [],
      ),
      rules,
      limits,
      remember: all(
        ({ remember }) => remember,
        (entry) => this.remember(entry).remember,
      ),
      forget: all(
        ({ forget }) => forget,
        (entry) => this.forget(entry),
      ),
      failedWhen: failures.map((source) => onResult(source, "failed_when")),
      noEffect: settings.no_effect && onResult(settings.no_effect, "no_effect"),
    };
  }

  /**
   * False counts as not there, so that a need written as a condition does what it seems to. It is a value like any
   * other when it is a table's whole entry, or a part of one that a rule or a limit goes on to judge.
   */
  private need(name: string, local: Local, judged: boolean): Need {
    const { source, place, group } = local;
    const compiled = this.names.local(name, local);
    const { reads } = compiled;
    const supplies = reads.tables.flatMap((table) => this.binding.shared.get(table)?.term.supply ?? []);
    const from = source.tree?.op === "." || source.tree?.op === "[]" ? source.tree.args[0] : undefined;
    const isEntry = from?.op === "id" && this.binding.shared.has(from.args);
    const isFact = reads.tables.length > 0 && from !== undefined && (isEntry || judged);
    const { evaluate } = toExpression(source, compiled, {
      kinds: ANY,
      accept: (value) => value !== null && (isFact || value !== false),
    });
    const missing = (message: string): EvaluationError =>
      new EvaluationError(
        [message, ...(supplies.some((one) => message.endsWith(one)) ? [] : new Set(supplies))].join(" "),
      );
    return {
      name,
      source: source.text,
      place,
      group,
      reads,
      require(scope) {
        try {
          if (evaluate(scope)) return;
        } catch (error) {
          throw error instanceof NoEntry ? missing(error.message) : error;
        }
        throw missing(`${clip(source.text, 120)} is ${isFact ? "null" : "null or false"}.`);
      },
    };
  }

  private limit(entry: LimitEntry, shadow: boolean, group: string | undefined): Limit {
    const { names } = this;
    const { host, problems } = this.binding;
    const label = `limit ${quote(entry.id ?? "")}`;
    if (entry.across === "run" && host?.lacks.includes("run_limits")) {
      const message = `${label}: ${host.name} cannot enforce "across: run", as it does not know where a run begins.`;
      problems.add(entry.places.across ?? entry.place, message, 'Use "across: conversation" or "across: all".');
    }
    const max = entry.max ?? broken(entry.place);
    const compiled = names.compile(max, AMOUNT.kinds, label);
    if (Number(compiled.term.constant?.value) < 0)
      problems.add(max.place, `${label}: "max" is negative.`, "To refuse every call, write 0.");
    return {
      ...compileCheck(entry, label, names, shadow, group),
      sum: entry.sum && expression(names, entry.sum, AMOUNT, label),
      per: entry.per && expression(names, entry.per, KEY, label),
      across: entry.across ?? "conversation",
      withinMs: entry.within,
      max: toExpression(max, compiled, AMOUNT),
    };
  }

  private forget({ from: table = "", key }: ForgetEntry): Forget {
    if (!key) return { table, key: undefined };
    const label = `forget ${quote(table)}`;
    const compiled = this.names.compile(key, FACT_KEY.kinds, label, new Map([["result", resultVariable(this.output)]]));
    const mismatch = keyMismatch(table, this.binding.shared.get(table)?.term.type ?? dyn, compiled.term.type);
    if (mismatch) this.binding.problems.add(key.place, `${label}: ${mismatch.message}`, mismatch.fix);
    return { table, key: toExpression(key, compiled, FACT_KEY) };
  }
}
