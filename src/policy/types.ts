import type { ConfigProblem, Json, JsonObject, Place, Seen } from "../core/index.js";

/** A policy that has been read. `createGuard` checks it against the tools. */
export interface Policy {
  /** The namespace of its counters in a shared ledger. */
  readonly name: string;
  /** The SHA-256 of its text, in hexadecimal, whatever its line endings. */
  readonly hash: string;
  readonly file: string;
  readonly source: string;
}

export interface Budgets {
  /** Model turns in a run. */
  readonly steps: number;
  /** Unusable turns in a row. */
  readonly parseRetries: number;
  /** Times that one call may run in a run. */
  readonly repeats: number;
  /** Further turns that may meet a `rate_limit` after the first. */
  readonly retries: number;
  readonly answerRetries: number;
  /** Further attempts at one model request. */
  readonly modelRetries: number;
  /** Calls in one turn. */
  readonly calls: number;
  /** User messages in a conversation. */
  readonly turns: number;
  /** Time that a run is active, which leaves out waiting for a person. */
  readonly timeMs: number;
  readonly tokens: number;
  readonly cost?: number | undefined;
}

/** One fact table, by `factKey`. It may be loaded lazily, so `size` and `all` are asked only for the whole table. */
export interface Facts {
  get(key: string): Json | undefined;
  size(): number;
  all(): ReadonlyMap<string, Json>;
  /** Why entries may be missing, as a sentence, if a `remember` failed. */
  readonly incomplete: string | undefined;
}

/** What a conversation knows. Any method may throw an `EvaluationError`, which passes through with its `lacks`. */
export interface Memory {
  table(name: string): Facts;
  userMessages(): readonly string[];
  assistantMessages(): readonly string[];
  /** The earlier calls that ran, as `{ tool, args, status }`. */
  calls(): { readonly items: readonly Json[]; readonly complete: boolean };
  tainted(): boolean;
  /** `said` and `known` are given one string, number or boolean. */
  said(value: Json): boolean;
  known(value: Json): boolean;
}

/** Everything that a condition can read. One scope serves one call. */
export interface Scope {
  readonly args: unknown;
  /** `context` and `now` are undefined only in a replay of a log that lacks them. */
  readonly context: JsonObject | undefined;
  readonly now: number | undefined;
  readonly memory: Memory;
  /** Results of `fetch`, by name. Reading an absent one lacks "fetch", and reading an `EvaluationError` throws it. */
  readonly fetched: ReadonlyMap<string, unknown> | undefined;
  result: unknown;
  item: unknown;
  answer: string | undefined;
  /** The evaluator's cache of `needs` and `let`. It starts undefined. */
  locals: unknown[] | undefined;
}

/** What an expression reads, through `needs` and `let` too. */
export interface Reads {
  /** Paths such as `amount` and `items[].price`. The empty path is the arguments as a whole. */
  readonly args: readonly string[];
  readonly tables: readonly string[];
  /** Every variable: `args`, `now`, constants, tables, `needs`, `let` and the rest. Also `said` and `known`. */
  readonly names: readonly string[];
}

export interface Expression<T> {
  readonly source: string;
  readonly place: Place;
  readonly reads: Reads;
  /** Throws `EvaluationError`, also when the value is not a `T` or costs too much. */
  evaluate(scope: Scope): T;
  /** The values that it reads, with whole fact tables unless `tables` is false. Never throws. */
  explain(scope: Scope, options?: { readonly tables: boolean }): Seen[];
}

/** A `let` or a `needs` entry. */
export interface Definition {
  readonly name: string;
  readonly source: string;
  readonly place: Place;
  /** The group that it came from. */
  readonly group: string | undefined;
  readonly reads: Reads;
}

export interface Need extends Definition {
  /** Throws `EvaluationError` when it is not there. The message names the key and the tools that supply it. */
  require(scope: Scope): void;
  /** Its value, for an approver. Never throws. */
  explain(scope: Scope): Seen[];
}

/** What rules and limits share. */
export interface Check {
  readonly id: string;
  readonly says: string;
  readonly when: Expression<boolean> | undefined;
  readonly otherwise: "deny" | "ask" | "confirm";
  /** Its own mode, else the policy's. */
  readonly shadow: boolean;
  readonly place: Place;
  /** The group that it came from. */
  readonly group: string | undefined;
}

export interface Rule extends Check {
  readonly require: Expression<boolean>;
}

export interface Limit extends Check {
  /** Without it, calls are counted. */
  readonly sum: Expression<number> | undefined;
  readonly per: Expression<Json> | undefined;
  readonly across: "run" | "conversation" | "all";
  readonly withinMs: number | undefined;
  readonly max: Expression<number>;
}

export interface Remember {
  readonly table: string;
  readonly on: "result" | "attempt";
  readonly expiresMs: number | undefined;
  readonly place: Place;
  /** Its expressions as written. */
  readonly sources: { readonly key: string } & Readonly<Record<"value" | "each" | "when", string | undefined>>;
  readonly reads: Reads;
  /** `factKey` and value of each entry, with `when` and `each` applied. Throws `EvaluationError`. */
  entries(scope: Scope): [key: string, value: Json][];
}

export interface Forget {
  readonly table: string;
  /** Gives a `factKey`. Without it, the whole table goes. */
  readonly key: Expression<string> | undefined;
}

/** A read that is made afresh for each decision, before `needs`. */
export interface Fetch {
  readonly name: string;
  readonly tool: string;
  readonly place: Place;
  readonly args: Expression<JsonObject>;
}

/** All that a policy says of one tool, with its groups merged in: the tool's own checks first. */
export interface ToolPolicy {
  readonly name: string;
  /** Where the policy first names it. Undefined without a policy. */
  readonly place: Place | undefined;
  readonly groups: readonly string[];
  readonly effect: "read" | "write";
  readonly retry: number;
  readonly timeoutMs: number;
  readonly coerce: boolean;
  readonly allowExtraKeys: boolean;
  readonly repeatable: boolean;
  /** Only a `fetch` may call it. */
  readonly hidden: boolean;
  /** How a text result is read. */
  readonly parse: "json" | "yaml";
  /** All of a result, or paths in it. A path passes through lists, and the segment `*` is every value of a map. */
  readonly trusted: true | readonly (readonly string[])[];
  readonly fetch: readonly Fetch[];
  /** What a result must meet before the model sees it. Its rules read `scope.result`, and never ask. */
  readonly result: { readonly rules: readonly Rule[]; readonly redact: ((text: string) => string) | undefined };
  readonly needs: readonly Need[];
  readonly lets: readonly Definition[];
  readonly rules: readonly Rule[];
  readonly limits: readonly Limit[];
  readonly remember: readonly Remember[];
  readonly forget: readonly Forget[];
  /** The tool's, its groups' and the policy's. Any one that holds marks a failure. */
  readonly failedWhen: readonly Expression<boolean>[];
  readonly noEffect: Expression<boolean> | undefined;
}

export interface AnswerPolicy {
  /** Without `arg`, the tool's text result is the answer. */
  readonly from: { readonly tool: string; readonly arg: string | undefined } | undefined;
  readonly maxLength: number;
  /** Hides what `answer.redact` names. See `Redactor`. */
  readonly redact: ((text: string, end?: number) => string) | undefined;
  /** They read `scope.answer`, and never ask. */
  readonly rules: readonly Rule[];
}

export interface FactTable {
  readonly name: string;
  /** Where it is first declared. */
  readonly place: Place;
  /** The allowed tools that remember into it. */
  readonly suppliers: readonly string[];
  /** Whether `facts` lists it for the host to seed, which leaves it untyped. */
  readonly seeded: boolean;
  /** The tools whose entries have no known type, mostly for want of an `output` schema. */
  readonly untypedFrom: readonly string[];
}

/** A policy checked against its tools and compiled. */
export interface BoundPolicy {
  readonly name: string;
  /** Whether the policy wrote its name. */
  readonly named: boolean;
  readonly hash: string;
  /** Every name that any of its expressions reads, as in `Reads.names`. */
  readonly reads: ReadonlySet<string>;
  /** Whether some rule or limit asks or confirms. */
  readonly holds: boolean;
  /** The fields of `context` that conditions read although the policy has no `context` key, with the first place of each. */
  readonly undeclaredContext: ReadonlyMap<string, Place>;
  /** The policy's own mode, which also covers `needs`. */
  readonly shadow: boolean;
  /** The allowlist. */
  readonly tools: ReadonlyMap<string, ToolPolicy>;
  /** Every fact table: those that a tool remembers, and those declared under `facts` for the host to seed. */
  readonly tables: readonly string[];
  /** Only what the policy sets, since the library and the service have different defaults. */
  readonly input: { readonly minLength?: number | undefined; readonly maxLength?: number | undefined };
  readonly answer: AnswerPolicy;
  readonly budgets: Budgets;
  /** Those two without their defaults, for a host whose loop is another's. What the policy does not write is infinite. */
  readonly written: { readonly answer: AnswerPolicy; readonly budgets: Budgets };
  readonly approvalExpiresMs: number;
  readonly description: string | undefined;
  readonly constants: readonly { readonly name: string; readonly value: Json; readonly place: Place }[];
  /** `tables`, with what is known of each. */
  readonly facts: readonly FactTable[];
  /** What is suspect but may be meant. */
  readonly warnings: readonly ConfigProblem[];
}

/** What a host cannot enforce. A policy that uses one of these is refused, with its place. */
export type PolicyPart = "answer" | "input" | "budgets" | "user_messages" | "assistant_messages" | "run_limits";

export interface BindOptions {
  readonly host?: { readonly name: string; readonly lacks: readonly PolicyPart[]; readonly fix?: string } | undefined;
  /** Tools that the policy may name although they are not offered. They stay off the allowlist. */
  readonly withheld?: readonly string[] | undefined;
  /** For a framework, which has limits of its own: a budget or answer length that the policy does not write is infinite. */
  readonly onlyWrittenBudgets?: boolean | undefined;
}
