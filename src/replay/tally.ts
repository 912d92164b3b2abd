import { rulesOf, type Seen } from "../core/index.js";
import type { CheckResult } from "../decide/index.js";
import { type BoundPolicy, isRule, kindOf, type Limit, type Rule } from "../policy/index.js";
import { excerpt, withoutSecret } from "./excerpt.js";
import type { Judgement, VerdictName } from "./judge.js";
import type { BrokenRecord, Note, Place } from "./logs/index.js";
import { isNotable, type JudgedCall, type Replayed } from "./replay.js";

const EXAMPLES_PER_ROW = 3;
const MAX_DETAILS = 5;
const MAX_BROKEN = 100;
const MAX_CHANGES = 50;

/** The guard's own stages, which refuse a call whatever the policy's rules say. */
const STAGES: Readonly<Record<string, string>> = {
  unknown_tool: "The tool is in the tools file and in the policy.",
  bad_json: "The arguments are one strict JSON value.",
  bad_args: "The arguments fit the tool's schema.",
  in_doubt: "The call does not repeat a write whose outcome is unknown.",
  duplicate: "The call does not repeat a write that has succeeded.",
  paused: "An operator has not paused writes.",
};

export const EFFECTS = ["denied", "held", "errored", "undetermined"] as const;
export type Effect = (typeof EFFECTS)[number];

/** How one check fared over the whole log. */
export interface Row extends Record<Effect, number> {
  readonly id: string;
  readonly kind: CheckResult["kind"] | "stage";
  readonly says: string;
  /** As the policy writes it. */
  readonly condition?: string;
  readonly tools: string[];
  readonly shadow: boolean;
  evaluated: number;
  readonly examples: Example[];
}

/** One check's part in one verdict. */
export interface Objection {
  readonly row: Row;
  readonly effect: Effect;
  /** What there is to say beyond the row's own sentence. */
  readonly detail: string | undefined;
  readonly seen: readonly Seen[];
}

/** Redacted and short, since it outlives its conversation. */
export interface Example {
  readonly where: string;
  readonly call: string;
  readonly notes: readonly string[];
}

export interface Change extends Example {
  readonly transition: Transition;
}

export interface Transition {
  readonly from: VerdictName;
  readonly to: VerdictName;
  /** The rules, or else the code, behind the new verdict, or behind the old one if the call is now allowed. */
  readonly because: string;
  calls: number;
}

/** How often one thing happened, and where first. */
export interface Occurrences extends Place {
  count: number;
  /** The first few different ones. */
  readonly details: string[];
}

/** The totals of a replay. Its size depends on the policy, and not on the log. */
export class Tally {
  readonly policy: BoundPolicy;
  readonly verdicts: Record<VerdictName, number> = { allow: 0, deny: 0, hold: 0, undetermined: 0 };
  readonly broken: BrokenRecord[] = [];
  readonly changes: Change[] = [];
  readonly counts = {
    conversations: 0,
    calls: 0,
    wouldDeny: 0,
    withheld: 0,
    changed: 0,
    outOfOrder: 0,
    asRecorded: 0,
    broken: 0,
  };
  /** How many conversations came in each format. */
  readonly formats = new Map<string, number>();
  readonly notes = new Map<Note["note"], Occurrences>();
  /** By the tool whose `remember` could not be evaluated. */
  readonly rememberErrors = new Map<string, Occurrences & { readonly tool: string }>();
  /** What was wrong with the inputs other than the logs. */
  readonly warnings: readonly string[];
  /** What the log lacks for the calls that are undetermined. */
  readonly lacking = new Set<string>();
  /** Calls that are denied or undetermined, leaving out those that the older policy treats the same. */
  refusals = 0;
  private readonly byKey = new Map<string, Row>();
  private readonly byTool = new Map<string, Row>();
  private readonly byTransition = new Map<string, Transition>();

  constructor(policy: BoundPolicy, warnings: readonly string[] = []) {
    this.policy = policy;
    this.warnings = warnings;
    for (const { name, fetch, needs, rules, limits, result } of policy.tools.values()) {
      for (const { name: id, tool } of fetch) {
        this.declare(name, `${id} ${tool}`, {
          id,
          kind: "need",
          says: `The look-up of ${tool} succeeds.`,
          shadow: policy.shadow,
        });
      }
      for (const { name: id, source } of needs) {
        this.declare(name, `${id} ${source}`, { id, kind: "need", says: `${source} is known.`, shadow: policy.shadow });
      }
      const answers = policy.answer.from?.tool === name ? policy.answer.rules : [];
      for (const check of [...rules, ...answers, ...limits, ...result.rules]) this.declareCheck(name, check);
    }
  }

  /** Those that objected most come first; the rest keep the policy's order. */
  get rows(): Row[] {
    return [...this.byKey.values()].sort((a, b) => objectionsOf(b) - objectionsOf(a));
  }

  get transitions(): Transition[] {
    return [...this.byTransition.values()].sort((a, b) => b.calls - a.calls);
  }

  add(entry: Replayed | BrokenRecord | Note): void {
    if (entry.kind === "conversation") this.addConversation(entry);
    else if (entry.kind === "note")
      this.notes.set(entry.note, oneMore(this.notes.get(entry.note), entry, entry.detail));
    else if (++this.counts.broken <= MAX_BROKEN) this.broken.push({ ...entry, message: excerpt(entry.message, 1000) });
  }

  private addConversation(conversation: Replayed): void {
    this.counts.conversations += 1;
    this.formats.set(conversation.format, (this.formats.get(conversation.format) ?? 0) + 1);
    for (const { tool, message } of conversation.rememberErrors) {
      this.rememberErrors.set(tool, { tool, ...oneMore(this.rememberErrors.get(tool), conversation, message) });
    }
    for (const call of conversation.calls) {
      const { verdict, checks, wouldDeny, outOfOrder, asRecorded, lacks } = call.judgement;
      this.counts.calls += 1;
      this.verdicts[verdict] += 1;
      if (verdict === "allow" && wouldDeny.length > 0) this.counts.wouldDeny += 1;
      if (outOfOrder) this.counts.outOfOrder += 1;
      if (asRecorded) this.counts.asRecorded += 1;
      if (lacks) this.lacking.add(lacks);
      if (call.judgement.withheld) this.counts.withheld += 1;
      for (const check of checks) if (check.result !== "skipped") this.rowOf(call.tool, check).evaluated += 1;
      const objections = this.objections(call.tool, call.judgement);
      for (const objection of objections) {
        const { row, effect } = objection;
        row[effect] += 1;
        if (row.examples.length < EXAMPLES_PER_ROW) row.examples.push(exampleOf(conversation, call, [objection]));
      }
      if (!isNotable(call)) continue;
      if (verdict === "deny" || verdict === "undetermined") this.refusals += 1;
      if (call.was) this.addChange(conversation, call, call.was, objections);
    }
  }

  objections(tool: string, { verdict, code, problems, checks }: Judgement): Objection[] {
    const found = checks.flatMap((check): Objection[] => {
      const effect = effectOf(check, verdict);
      if (!effect) return [];
      const row = this.rowOf(tool, check);
      const { message = "", seen } = check;
      const detail = message.startsWith(row.says) ? message.slice(row.says.length).trim() : message;
      return [{ row, effect, detail: detail.replace(/^\((.*)\)$/s, "$1") || undefined, seen: seen.map(withoutSecret) }];
    });
    if (code === undefined || found.some(({ row, effect }) => !row.shadow && effect !== "undetermined")) return found;
    const row = this.declare(undefined, code, { id: code, kind: "stage", says: STAGES[code] ?? "", shadow: false });
    return [...found, { row, effect: "denied", detail: problems.map(({ message }) => message).join(" "), seen: [] }];
  }

  private addChange(conversation: Replayed, call: JudgedCall, was: Judgement, objections: readonly Objection[]): void {
    const { problems, code } = call.judgement.verdict === "allow" ? was : call.judgement;
    const [from, to, because] = [was.verdict, call.judgement.verdict, rulesOf(problems).join(", ") || (code ?? "")];
    const key = `${from} ${to} ${because}`;
    const transition = this.byTransition.get(key) ?? { from, to, because, calls: 0 };
    this.byTransition.set(key, transition);
    transition.calls += 1;
    // Past the bound, the first of a new kind is still worth showing.
    if (++this.counts.changed <= MAX_CHANGES || transition.calls === 1) {
      this.changes.push({ ...exampleOf(conversation, call, objections), transition });
    }
  }

  private rowOf(tool: string, { kind, id, shadow }: CheckResult): Row {
    return this.byTool.get(`${kind} ${id} ${tool}`) ?? this.declare(tool, id, { id, kind, says: "", shadow });
  }

  /** A group's check is one row for all its tools. */
  private declareCheck(tool: string, check: Rule | Limit): void {
    const { id, says, shadow, place } = check;
    const kind = kindOf(check);
    this.declare(tool, `${id} ${place.line}:${place.column}`, {
      id,
      kind,
      says,
      condition: conditionOf(check),
      shadow,
    });
  }

  private declare(
    tool: string | undefined,
    key: string,
    about: Pick<Row, "id" | "kind" | "says" | "condition" | "shadow">,
  ): Row {
    const counts = { evaluated: 0, denied: 0, held: 0, errored: 0, undetermined: 0 };
    const row = this.byKey.get(`${about.kind} ${key}`) ?? { ...about, tools: [], ...counts, examples: [] };
    this.byKey.set(`${about.kind} ${key}`, row);
    if (tool !== undefined) {
      row.tools.push(tool);
      this.byTool.set(`${about.kind} ${about.id} ${tool}`, row);
    }
    return row;
  }
}

function oneMore(before: Occurrences | undefined, { file, line }: Place, detail: string | undefined): Occurrences {
  const all = before ?? { count: 0, file, line, details: [] };
  all.count += 1;
  const text = detail && all.details.length < MAX_DETAILS ? excerpt(detail, 300) : "";
  if (text && !all.details.includes(text)) all.details.push(text);
  return all;
}

function conditionOf(check: Rule | Limit): string {
  const parts = isRule(check) ? { require: check.require } : { sum: check.sum, per: check.per, max: check.max };
  return Object.entries({ when: check.when, ...parts })
    .flatMap(([key, expression]) => (expression ? `${key}: ${expression.source.trim()}` : []))
    .join("\n");
}

function effectOf({ result, otherwise, shadow }: CheckResult, verdict: VerdictName): Effect | undefined {
  if (result === "error") return "errored";
  if (result === "undetermined") return "undetermined";
  if (result !== "fail") return undefined;
  if (otherwise === "deny") return "denied";
  // Nobody is asked about a call that is denied anyway.
  return verdict === "hold" || (shadow && verdict === "allow") ? "held" : undefined;
}

export function objectionsOf(row: Row): number {
  return EFFECTS.reduce((total, effect) => total + row[effect], 0);
}

export function labelOf({ id, kind, shadow }: Row): string {
  return `${kind === "need" ? `needs ${id}` : id}${shadow ? " (shadow)" : ""}`;
}

function exampleOf({ id }: Replayed, call: JudgedCall, objections: readonly Objection[]): Example {
  const notes = objections.flatMap(({ detail, seen }) => [
    ...(detail ? [detail] : []),
    ...seen.map(({ expression, value }) => `${expression} = ${value}`),
  ]);
  return {
    where: `${excerpt(id, 200)}, call ${call.index + 1}`,
    call: `${excerpt(call.tool, 80)} ${excerpt(call.arguments, 400).replace(/\s*\n\s*/g, "")}`,
    notes: notes.slice(0, 6).map((note) => excerpt(note, 400)),
  };
}
