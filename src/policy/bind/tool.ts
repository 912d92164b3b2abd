import { clip, quote, type Redactor, redactor } from "../../core/index.js";
import { keyMismatch, NoEntry } from "../cel/access.js";
import { typeOfSchema } from "../cel/schema-type.js";
import type { Source } from "../cel/syntax.js";
import { ANY, dyn, type Type } from "../cel/type.js";
import { copyOf } from "../cel/values.js";
import { expressionsOf } from "../checks.js";
import { DEFAULT_TIMEOUT_MS } from "../defaults.js";
import { EvaluationError } from "../evaluation-error.js";
import { broken } from "../read/expression-field.js";
import type { ForgetEntry, LimitEntry, Redaction, RememberEntry, RuleEntry, Section } from "../read/grammar.js";
import type { Local, Outline, ToolEntry } from "../read/outline.js";
import type { Check, Expression, Forget, Limit, Need, Rule, ToolPolicy } from "../types.js";
import { AMOUNT, CONDITION, FACT_KEY, KEY, toExpression, type Yield } from "./expression.js";
import { compileFetch } from "./fetch.js";
import { type Binding, type Extras, Names } from "./names.js";
import { type CompiledRemember, compileRemember } from "./remember.js";
import { trustedPaths } from "./trusted.js";
import { argsVariable, fetchedVariable, resultVariable } from "./variables.js";

/** The policy's own mode, which a rule or a limit may override. */
type Mode = Outline["document"]["mode"];

const UNTYPED_RESULT: Extras = new Map([["result", resultVariable()]]);

function expression<T>(names: Names, source: Source, yields: Yield<T>, label: string, extras?: Extras): Expression<T> {
  return toExpression(source, names.compile(source, yields.kinds, label, extras), yields);
}

export function compileRedactions(redactions: readonly Redaction[] = []): Redactor | undefined {
  return redactions.length > 0 ? redactor(redactions.map(({ target }) => target)) : undefined;
}

function compileCheck(
  entry: RuleEntry | LimitEntry,
  label: string,
  names: Names,
  mode: Mode,
  group?: string,
  extras?: Extras,
): Check {
  return {
    id: entry.id ?? "",
    says: entry.says ?? "",
    when: entry.when && expression(names, entry.when, CONDITION, label, extras),
    otherwise: entry.otherwise ?? "deny",
    shadow: (entry.mode ?? mode) === "shadow",
    place: entry.place,
    group,
  };
}

export function compileRule(entry: RuleEntry, names: Names, mode: Mode, group?: string, extras?: Extras): Rule {
  const label = `rule ${quote(entry.id ?? "")}`;
  const require = expression(names, entry.require ?? broken(entry.place), CONDITION, label, extras);
  // An object that begins with a spread gets a layout of its own in V8, which makes reading many rules slow.
  return { require, ...compileCheck(entry, label, names, mode, group, extras) };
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
  ) {
    const signature = binding.signatures.get(entry.name);
    this.args = signature ? typeOfSchema(signature.args, entry.settings.extra_keys === "allow") : dyn;
    this.output = this.outputOf(entry.name);
    const own = new Map([["args", argsVariable(this.args)]]);
    for (const [name, { value }] of entry.fetches)
      own.set(name, fetchedVariable(name, this.outputOf(value.tool ?? "")));
    this.names = new Names(binding, entry, own, entry.locals);
  }

  private outputOf(tool: string): Type {
    const schema = this.binding.signatures.get(tool)?.output;
    return schema ? typeOfSchema(schema) : dyn;
  }

  remember(entry: RememberEntry): CompiledRemember {
    return compileRemember(entry, this.names, this.args, this.output);
  }

  compile({ document }: Outline): ToolPolicy {
    const { name, place, parts, locals, settings } = this.entry;
    const { mode } = document;
    const all = <E, T>(of: (section: Section) => E[] | undefined, compile: (entry: E, group?: string) => T): T[] =>
      parts.flatMap(({ section, group }) => (of(section) ?? []).map((entry) => compile(entry, group)));
    const onResult = (source: Source, label: string): Expression<boolean> =>
      expression(this.names, source, CONDITION, label, UNTYPED_RESULT);
    const failures = [...parts.map(({ section }) => section), document].flatMap(({ failed_when }) => failed_when ?? []);
    const named = [...locals].map(([name, local]) => ({ name, local, compiled: this.names.local(name, local) }));
    const rules = all(
      (section) => section.rules,
      (entry, group) => compileRule(entry, this.names, mode, group),
    );
    const limits = all(
      (section) => section.limits,
      (entry, group) => this.limit(entry, mode, group),
    );
    const judged = new Set([...rules, ...limits].flatMap(expressionsOf).flatMap(({ reads }) => reads.names));
    const withResult: Extras = new Map([["result", resultVariable(this.output)]]);
    const redactions = parts.flatMap(({ section }) => section.result?.redact ?? []);
    return {
      name,
      place,
      groups: parts.flatMap(({ group }) => group ?? []),
      effect: settings.effect ?? "write",
      retry: settings.retry ?? 0,
      timeoutMs: settings.timeout ?? DEFAULT_TIMEOUT_MS,
      coerce: settings.coerce ?? false,
      allowExtraKeys: settings.extra_keys === "allow",
      repeatable: settings.repeatable ?? false,
      hidden: settings.hidden ?? false,
      parse: settings.parse ?? "json",
      trusted: trustedPaths(this.entry, this.output, this.binding.problems),
      fetch: [...this.entry.fetches].map(([name, entry]) =>
        compileFetch(name, entry, this.entry, this.names, this.binding),
      ),
      result: {
        rules: all(
          (section) => section.result?.rules,
          (entry, group) => compileRule(entry, this.names, mode, group, withResult),
        ),
        redact: compileRedactions(redactions),
      },
      needs: named.flatMap(({ name, local }) =>
        local.kind === "need" ? this.need(name, local, { judged: judged.has(name) }) : [],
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
   * A need whose value is false is missing, so that one written as a condition denies. A stored false is not missing
   * when it is a table's whole entry, or a field of one that a rule or a limit reads (`judged`).
   */
  private need(name: string, local: Local, { judged }: { judged: boolean }): Need {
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
      explain(scope) {
        try {
          const value = toExpression(source, compiled, { kinds: ANY, accept: (one) => copyOf(one) }).evaluate(scope);
          return [{ expression: name, value: clip(JSON.stringify(value), 2000) }];
        } catch {
          return [];
        }
      },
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

  private limit(entry: LimitEntry, mode: Mode, group: string | undefined): Limit {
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
      ...compileCheck(entry, label, names, mode, group),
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
