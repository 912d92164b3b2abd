import type { JsonObject, Outcome, Place, Problem, TraceEvent } from "../../core/index.js";
import { clip } from "../../core/index.js";
import { OpenConversation } from "../../guard/conversation.js";
import { memoryLedger } from "../../guard/index.js";
import { open } from "../../guard/open.js";
import type { Setup } from "../../guard/setup.js";
import type { Coverage } from "./coverage.js";
import { type Evidence, type Preview, previewAnswer, previewCall, UNCHECKED } from "./evidence.js";
import { adviceFor, meets, type Sighting, sightAnswer, sightingText, sightOutcome } from "./expectation.js";
import type { Scenario } from "./format.js";
import { pretend, usualStatus } from "./stand-ins.js";
import type { AnswerStep, CallStep, DecisionStep, Facts, Step } from "./steps.js";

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

type Expecting = Pick<CallStep, "expect" | "code" | "rules" | "would_deny" | "status">;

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
  readonly #setup: Setup;
  readonly #notes = new Set<string>();
  /** Each call by its status and its id, and the latest of each status under `last`. */
  readonly #calls = new Map<string, { call: CallStep; outcome: Outcome }>();
  #now: number;
  #place: Place;
  #conversation: OpenConversation;

  constructor(
    setup: Setup,
    private readonly scenario: Scenario,
    private readonly coverage: Coverage,
  ) {
    this.#now = scenario.now;
    this.#place = scenario.place;
    this.#setup = { ...setup, ledger: memoryLedger(), clock: () => this.#now, onEvent: (event) => this.#hear(event) };
    this.#conversation = this.#open();
  }

  async take(step: Step): Promise<Failure | undefined> {
    this.#place = step.place;
    if (step.kind === "user") this.#conversation.user(step.user ?? "");
    else if (step.kind === "wait") this.#now += step.wait ?? 0;
    else if (step.kind === "conversation") this.#conversation = this.#open(step.context, step.facts);
    else if (step.kind === "answer") return this.#answer(step);
    else if (step.kind === "call") return this.#call(step);
    else if (step.kind === "reconcile") return this.#reconcile(step.target, step.happened === true);
    else return this.#resolve(step);
    return undefined;
  }

  #open(context: JsonObject = {}, own: Facts = new Map()): OpenConversation {
    this.#calls.clear();
    const facts = Object.fromEntries([...this.scenario.facts, ...own].map(([table, { value }]) => [table, value]));
    const [shared, ofScenario] = this.scenario.contexts;
    return new OpenConversation(open(this.#setup, { context: { ...shared, ...ofScenario, ...context }, facts }));
  }

  /** Keeps what the trace would say of a result, such as that nothing could be remembered from it. */
  #hear(event: TraceEvent): void {
    if (event.type !== "call_ended") return;
    const { outcome, notes = [] } = event;
    if ("code" in outcome && ["timeout", "tool_error"].includes(outcome.code)) return;
    for (const note of notes) this.#notes.add(`Line ${this.#place.line}: ${note}`);
  }

  async #call(step: CallStep): Promise<Failure | undefined> {
    const expected = expectationOf(step, step);
    const [name, text] = wordsOf(step);
    for (let repeat = 1; repeat <= (step.repeat ?? 1); repeat += 1) {
      const preview = await previewCall(this.#conversation, name, text, expected);
      const outcome = await this.#conversation.call(name, text, { execute: pretend(step) });
      const failure = this.#judge(step, expected, outcome, preview);
      if (failure) return step.repeat === undefined ? failure : { ...failure, repeat };
    }
    return undefined;
  }

  async #resolve(step: DecisionStep): Promise<Failure | undefined> {
    const { call, outcome } = this.#calls.get(`held ${step.target}`) ?? {};
    if (!call || outcome?.status !== "held") return this.#missing("a held call");
    const approve = step.kind === "approve";
    const expected = expectationOf(approve ? step : REJECTED, call);
    const preview = await previewCall(this.#conversation, ...wordsOf(call), expected);
    const decided = await this.#conversation.resolve(outcome.approvalId, {
      approve,
      by: "scenario",
      execute: pretend(call),
    });
    const lapsed = decided.status === "denied" && decided.code.startsWith("approval_");
    return this.#judge(call, expected, decided, lapsed ? UNCHECKED : preview);
  }

  async #reconcile(target: string, happened: boolean): Promise<Failure | undefined> {
    const { outcome } = this.#calls.get(`unknown ${target}`) ?? {};
    const settled = outcome && (await this.#conversation.reconcile(outcome.callId, { happened }));
    return settled ? undefined : this.#missing("a write whose outcome is unknown");
  }

  #answer({
    answer: text = "",
    expect: verdict = "allow",
    rules,
    would_deny: wouldDeny = [],
    shown,
  }: AnswerStep): Failure | undefined {
    const expected = { verdict, rules, wouldDeny, shown };
    const preview = previewAnswer(this.#conversation, text, expected);
    const given = this.#conversation.checkAnswer(text);
    const got = sightAnswer(given);
    if (meets(got, expected)) return void this.coverage.add(undefined, preview.results);
    const problems = [...(given.verdict === "deny" ? given.problems : []), ...(given.wouldDeny ?? [])];
    return this.#failure(expected, shown === undefined ? { ...got, shown } : got, problems, preview);
  }

  #judge(call: CallStep, expected: Sighting, outcome: Outcome, preview: Preview): Failure | undefined {
    for (const id of ["last", call.id]) if (id) this.#calls.set(`${outcome.status} ${id}`, { call, outcome });
    const got = sightOutcome(outcome);
    if (meets(got, expected)) return void this.coverage.add(call.call ?? "", preview.results);
    const problems = [...("problems" in outcome ? outcome.problems : []), ...(outcome.wouldDeny ?? [])];
    return this.#failure(expected, got, problems, preview);
  }

  #failure(expected: Sighting, got: Sighting, problems: readonly Problem[], { evidence }: Preview): Failure {
    const advice = adviceFor(got, expected);
    return {
      place: this.#place,
      expected: sightingText(expected),
      got: sightingText(got),
      messages: problems.slice(0, 20).map(({ message }) => clip(message, 1000)),
      checks: evidence,
      notes: [...[...this.#notes].slice(-MAX_NOTES), ...(advice ? [advice] : [])],
    };
  }

  #missing(expected: string): Failure {
    return { place: this.#place, expected, got: "none", messages: [], checks: [], notes: [] };
  }
}

function expectationOf(
  { expect: verdict = "allow", code, rules, would_deny: wouldDeny = [], status }: Expecting,
  call: CallStep,
): Sighting {
  return { verdict, code, rules, wouldDeny, status: verdict === "allow" ? (status ?? usualStatus(call)) : undefined };
}

/** The name and the argument text, as a model would send them. */
function wordsOf({ call = "", raw, args = {} }: CallStep): [name: string, text: string] {
  return [call, raw ?? JSON.stringify(args)];
}
