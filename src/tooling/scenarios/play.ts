import {
  createHostGuard,
  type Execute,
  forgetSuccesses,
  type HostConversation,
  type HostGuard,
  memoryLedger,
  rehearse,
  rehearseAnswer,
  type Setup,
} from "../../conversation/index.js";
import type { JsonObject, Outcome, Place, Problem, TraceEvent } from "../../core/index.js";
import { canonical, clip } from "../../core/index.js";
import type { CheckResult, LookUp } from "../../decide/index.js";
import type { Coverage } from "./coverage.js";
import { adviceFor, meets, type Observation, observationText, observeAnswer, observeOutcome } from "./expectation.js";
import type { Scenario } from "./format.js";
import { pretend, usualStatus } from "./stand-ins.js";
import type { AnswerStep, CallStep, DecisionStep, Facts, Step } from "./steps.js";

/** How one need, rule or limit met a step. */
export type Evidence = Pick<CheckResult, "kind" | "id" | "result" | "seen">;

export interface Failure {
  readonly place: Place;
  readonly expected: string;
  readonly got: string;
  /** Which of a step's repeats it was. */
  readonly repeat?: number | undefined;
  /** What the guard said. */
  readonly messages: readonly string[];
  readonly checks: readonly Evidence[];
  /** What went wrong on the way without failing a step, and advice. */
  readonly notes: readonly string[];
}

type Expecting = Pick<CallStep, "expect" | "code" | "rules" | "would_deny" | "status" | "otherwise" | "shown">;

const MAX_NOTES = 5;
const REJECTED: Expecting = { expect: "deny", code: "approval_rejected" };

/** Plays a scenario through the guard, with a ledger and a clock of its own, up to the first step that fails. */
export async function play(setup: Setup, scenario: Scenario, coverage: Coverage): Promise<Failure | undefined> {
  const player = new Player(setup, scenario, coverage);
  for (const step of scenario.steps) {
    const failure = await player.take(step);
    if (failure) return failure;
  }
  return undefined;
}

class Player {
  readonly #guard: HostGuard;
  readonly #notes = new Set<string>();
  /** Each call by its status and its id, and the latest of each status under `last`. */
  readonly #calls = new Map<string, { call: CallStep; outcome: Outcome }>();
  #now: number;
  #place: Place;
  #conversation: HostConversation;

  constructor(
    setup: Setup,
    private readonly scenario: Scenario,
    private readonly coverage: Coverage,
  ) {
    this.#now = scenario.now;
    this.#place = scenario.place;
    const onEvent = (event: TraceEvent): void => this.#keepNotes(event);
    const options = { tools: [], ledger: memoryLedger(), clock: () => this.#now, onEvent };
    this.#guard = createHostGuard(options, { name: "test", setup });
    this.#conversation = this.#open();
  }

  async take(step: Step): Promise<Failure | undefined> {
    this.#place = step.place;
    if (step.kind === "user") await this.#conversation.user(step.user ?? "");
    else if (step.kind === "assistant") await this.#conversation.assistant(step.assistant ?? "");
    else if (step.kind === "wait") this.#now += step.wait ?? 0;
    else if (step.kind === "conversation") this.#conversation = this.#open(step.context, step.facts);
    else if (step.kind === "answer") return this.#answer(step);
    else if (step.kind === "call") return this.#call(step);
    else if (step.kind === "reconcile") return this.#reconcile(step.target, step.happened === true);
    else return this.#resolve(step);
    return undefined;
  }

  #open(context: JsonObject = {}, own: Facts = new Map()): HostConversation {
    this.#calls.clear();
    const facts = Object.fromEntries([...this.scenario.facts, ...own].map(([table, { value }]) => [table, value]));
    const [shared, ofScenario] = this.scenario.contexts;
    return this.#guard.open({ context: { ...shared, ...ofScenario, ...context }, facts });
  }

  /** Keeps what the trace would say of a result, such as that nothing could be remembered from it. */
  #keepNotes(event: TraceEvent): void {
    if (event.type !== "call_ended" && event.type !== "looked_up") return;
    const { outcome, notes = [] } = event;
    if ("code" in outcome && ["timeout", "tool_error"].includes(outcome.code)) return;
    for (const note of notes) this.#notes.add(`Line ${this.#place.line}: ${note}`);
  }

  async #call(step: CallStep): Promise<Failure | undefined> {
    const expected = expectationOf(step, step);
    const [name, text] = wordsOf(step);
    for (let repeat = 1; repeat <= (step.repeat ?? 1); repeat += 1) {
      const { checks, execute } = await this.#preview(step);
      const outcome = await this.#conversation.call(name, text, { execute });
      if (step.repeat !== undefined) await forgetSuccesses(this.#conversation);
      const failure = this.#judge(step, expected, outcome, checks);
      if (failure) return step.repeat === undefined ? failure : { ...failure, repeat };
    }
    return undefined;
  }

  async #resolve(step: DecisionStep): Promise<Failure | undefined> {
    const { call, outcome } = this.#calls.get(`held ${step.target}`) ?? {};
    if (!call || outcome?.status !== "held") return this.#missing("a held call");
    const approval = step.kind === "approve" ? step : undefined;
    const { args, fetched, by } = approval ?? {};
    const changed = { ...call, ...(args && { raw: JSON.stringify(args) }), ...(fetched && { fetched }) };
    const { checks, execute } = await this.#preview(changed);
    const decision = { approve: approval !== undefined, by: "scenario", byUser: by === "user", args, execute };
    // With `execute` an approved call runs, so it never ends as `allowed`.
    const decided = (await this.#conversation.resolve(outcome.approvalId, decision)) as Outcome;
    const unchecked = decided.status === "denied" && decided.code.includes("approval");
    return this.#judge(changed, expectationOf(approval ?? REJECTED, call), decided, unchecked ? [] : checks);
  }

  /** How each check meets a call, found out before it changes anything, and what stands in for its tools. */
  async #preview(step: CallStep): Promise<{ checks: readonly CheckResult[]; execute: Execute }> {
    const wanted: LookUp[] = [];
    const fetched = (name: string): unknown => {
      if (step.fetched && Object.hasOwn(step.fetched, name)) return structuredClone(step.fetched[name]);
      this.#notes.add(`Line ${this.#place.line}: the step has no "fetched: { ${name}: ... }", so that look-up failed.`);
      return { error: "not_pretended" };
    };
    const lookUp = (one: LookUp): { result: unknown } => {
      wanted.push(one);
      return { result: fetched(one.name) };
    };
    const setting = { now: this.#now, hasContext: true, explain: "all", lookUp } as const;
    const rehearsal = await rehearse(this.#conversation, ...wordsOf(step), setting);
    const checks = [...rehearsal.checks];
    const execute: Execute = async (args, _, { tool }) => {
      const ofTool = wanted.filter((one) => one.tool === tool);
      const lookedUp =
        ofTool.find((one) => canonical(one.args) === canonical(args)) ?? (tool === step.call ? undefined : ofTool[0]);
      if (lookedUp) return fetched(lookedUp.name);
      checks.push(...resultChecks);
      return pretend(step);
    };
    const resultChecks = usualStatus(step) === "ok" ? await rehearsal.checkResult(step.result) : [];
    return { checks, execute };
  }

  async #reconcile(target: string, happened: boolean): Promise<Failure | undefined> {
    const { outcome } = this.#calls.get(`unknown ${target}`) ?? {};
    const settled = outcome && (await this.#conversation.reconcile(outcome.callId, { happened }));
    return settled ? undefined : this.#missing("a write whose outcome is unknown");
  }

  async #answer({
    answer: text = "",
    expect: verdict = "allow",
    rules,
    would_deny: wouldDeny = [],
    shown,
  }: AnswerStep): Promise<Failure | undefined> {
    const expected = { verdict, rules, wouldDeny, shown };
    const { verdict: given, checks } = await rehearseAnswer(this.#conversation, text, "all");
    const got = observeAnswer(given);
    if (meets(got, expected)) return void this.coverage.add(undefined, checks);
    const problems = [...(given.verdict === "deny" ? given.problems : []), ...(given.wouldDeny ?? [])];
    return this.#failure(expected, shown === undefined ? { ...got, shown } : got, problems, checks);
  }

  #judge(call: CallStep, expected: Observation, outcome: Outcome, checks: readonly CheckResult[]): Failure | undefined {
    for (const id of ["last", call.id]) if (id) this.#calls.set(`${outcome.status} ${id}`, { call, outcome });
    const pending = this.#conversation.pending().find(({ callId }) => callId === outcome.callId);
    const got = {
      ...observeOutcome(outcome),
      otherwise: expected.otherwise && pending?.otherwise,
      shown: expected.shown === undefined ? undefined : this.#conversation.describe(outcome),
    };
    if (meets(got, expected)) return void this.coverage.add(call.call ?? "", checks);
    const problems = [...("problems" in outcome ? outcome.problems : []), ...(outcome.wouldDeny ?? [])];
    return this.#failure(expected, got, problems, checks);
  }

  #failure(
    expected: Observation,
    got: Observation,
    problems: readonly Problem[],
    checks: readonly CheckResult[],
  ): Failure {
    const advice = adviceFor(got, expected);
    return {
      place: this.#place,
      expected: observationText(expected),
      got: observationText(got),
      messages: problems.slice(0, 20).map(({ message }) => clip(message, 1000)),
      checks: evidenceOf(checks, expected),
      notes: [...[...this.#notes].slice(-MAX_NOTES), ...(advice ? [advice] : [])],
    };
  }

  #missing(expected: string): Failure {
    return { place: this.#place, expected, got: "none", messages: [], checks: [], notes: [] };
  }
}

function expectationOf(
  { expect: verdict = "allow", code, rules, would_deny: wouldDeny = [], status, otherwise, shown }: Expecting,
  call: CallStep,
): Observation {
  return {
    verdict,
    code,
    rules,
    wouldDeny,
    otherwise,
    shown,
    status: verdict === "allow" ? (status ?? usualStatus(call)) : undefined,
  };
}

/** The checks that object, and those that were expected to. A step that names none and meets none is shown them all. */
function evidenceOf(
  checks: readonly CheckResult[],
  { verdict, status, rules = [], wouldDeny }: Observation,
): Evidence[] {
  const objects = ({ result }: CheckResult): boolean => result === "fail" || result === "error";
  const named = [...rules, ...wouldDeny];
  const all = named.length === 0 && (verdict !== "allow" || status === "withheld") && !checks.some(objects);
  return checks
    .filter((one) => objects(one) || (one.kind !== "need" && (all || named.includes(one.id))))
    .map(({ kind, id, result, seen }) => ({ kind, id, result, seen }));
}

/** The name and the argument text, as a model would send them. */
function wordsOf({ call = "", raw, args = {} }: CallStep): [name: string, text: string] {
  return [call, raw ?? JSON.stringify(args)];
}
