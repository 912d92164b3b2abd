import { signatureOf } from "../../conversation/index.js";
import { ConfigError, type ConfigProblem, counted, figure, quote } from "../../core/index.js";
import { checkPolicy } from "../../policy/index.js";
import type { DescribedTool } from "../arguments.js";
import { tryTool } from "../prepare.js";
import { Evidence } from "./evidence.js";
import { type Profile, profileOf } from "./profile.js";
import { type Candidate, type Condition, candidatesFor, confirmEach } from "./rules.js";
import { suggester } from "./suggestions.js";
import { type Logs, ruleKey, type Trial, tryOnLogs } from "./trial.js";
import { NO_TRUST, type Trust, trustOf } from "./trust.js";
import { type DraftRule, type DraftTool, headingLines, ruleLines, scalar, toolLines } from "./write.js";

export type { Logs, Trial } from "./trial.js";

export interface DraftOptions {
  readonly name: string;
  /** Where an editor finds policy.schema.json, seen from the policy. */
  readonly schema: string;
  /** Logs of good runs. Without them, the draft rests on names and schemas. */
  readonly logs?: Logs | undefined;
  /** The policy is for the gateway, which sees no user text. */
  readonly forGateway?: boolean | undefined;
}

export interface Draft {
  readonly text: string;
  /** Why some tools are not in it. */
  readonly leftOut: readonly ConfigProblem[];
  /** How it met the logs that it was drafted from. */
  readonly trial?: (Trial & { readonly runs: number; readonly unseen: readonly string[] }) | undefined;
}

/** A tool with the rules that it may get. */
interface Plan {
  readonly profile: Profile;
  readonly trust: Trust;
  readonly candidates: readonly Candidate[];
}

type Signatures = Parameters<typeof checkPolicy>[1];

const MAX_NAME = 128;
/** The share of good runs that one rule may interrupt before a milder one takes its place. */
const TOLERATED = 0.15;

/**
 * Drafts a policy of provenance rules. It reads the logs three times: for the kinds of value in them, to try each
 * candidate rule, and to replay the draft. Throws `ConfigError` if they hold no call of these tools.
 */
export async function draftPolicy(given: readonly DescribedTool[], options: DraftOptions): Promise<Draft> {
  const { logs } = options;
  const { usable, leftOut } = sortOut(given);
  const tools = usable.map(({ tool }) => tool);
  const signatures = usable.map(({ prepared }) => signatureOf({ schemas: prepared }));
  const evidence = new Evidence(new Set(tools.map(({ name }) => name)));
  for await (const entry of logs?.() ?? []) if (entry.kind === "conversation") evidence.add(entry);
  if (logs && evidence.tools.size === 0) {
    throw new ConfigError("The logs hold no successful call of these tools, so there is nothing to draft from.");
  }

  const hasUserText = evidence.hasUserText && !options.forGateway;
  const profiles = usable.map(({ tool, prepared }) => profileOf(tool, prepared.spec, evidence.tools.get(tool.name)));
  const plans = Array.from(trustOf(profiles, { mayHideText: hasUserText }), ([profile, trust], at) =>
    loadable({ profile, trust, candidates: candidatesFor(profile, hasUserText) }, signatures.slice(at, at + 1)),
  );
  const hiding = plans.find(({ trust }) => trust.hidesText)?.profile.tool.name;
  const gate = hiding ? [] : ["tainted"];
  const everyRule = policyOf(plans.map(withEveryCondition), gate);
  const first = logs && loads(everyRule, signatures) ? await tryOnLogs(everyRule, tools, logs) : undefined;

  const suggest = logs ? undefined : suggester(profiles);
  const drafts = plans.map((plan) => ({ ...choose(plan, first, evidence.runs), suggestions: suggest?.(plan.profile) }));
  const heading = headingLines({ ...options, leftOut, introduction: introduction(evidence.runs, hiding) });
  const text = withinSize(heading, drafts, gate, signatures);
  const unseen = profiles.flatMap(({ tool, seen }) => (seen ? [] : tool.name));
  return { text, leftOut, trial: logs && { ...(await tryOnLogs(text, tools, logs)), runs: evidence.runs, unseen } };
}

function sortOut(tools: readonly DescribedTool[]) {
  const leftOut: ConfigProblem[] = [];
  const usable = tools.map(tryTool).flatMap(({ tool, prepared, problems }) => {
    if (prepared && tool.name.length <= MAX_NAME) return { tool, prepared };
    const message = `tool ${quote(tool.name)}: its name is longer than ${MAX_NAME} characters.`;
    leftOut.push(problems?.[0] ?? { message, fix: "Shorten it." });
    return [];
  });
  return { usable, leftOut };
}

function introduction(runs: number, hiding: string | undefined): string[] {
  return [
    `This is a draft for you to review, made from ${runs > 0 ? `${counted(runs, "run")} and ` : ""}the tools' names and ` +
      "schemas. See that each read changes nothing, and that no outsider can write a trusted field. `checkrein check` " +
      "lists what is still unguarded. The language is in its docs/reference/policy.md.",
    hiding
      ? `The rules do not wait for "tainted": the names that ${hiding} returns are trusted, and one could be an instruction.`
      : "The rules apply once the model has read untrusted text.",
    'A line that begins with one "#" is a suggestion. To use it, remove the "# " and put in your own values.',
  ];
}

/** An odd schema may refuse a path or a condition. The tool then gets less trust, or the plainest rule. */
function loadable(plan: Plan, signatures: Signatures): Plan {
  const untrusted = { ...plan, trust: { ...NO_TRUST, parse: plan.trust.parse } };
  const plain = { ...untrusted, candidates: [confirmEach("No rule could be written for its arguments.")] };
  return [plan, untrusted].find((one) => loads(policyOf([withEveryCondition(one)], []), signatures)) ?? plain;
}

const loads = (text: string, signatures: Signatures): boolean => checkPolicy(text, signatures).problems.length === 0;
const isRemark = (line: string): boolean => line.trimStart().startsWith("#");

function policyOf(drafts: readonly DraftTool[], gate: readonly string[]): string {
  const lines = drafts.flatMap((draft) => toolLines(draft, gate));
  return ["version: 1", "tools:", ...lines.filter((line) => !isRemark(line))].join("\n");
}

function withEveryCondition({ profile, trust, candidates }: Plan): DraftTool {
  const rules = candidates.flatMap(({ id, conditions }) =>
    conditions.map((condition, at) => ({ ...condition, id: `${id}.${at}`, why: "" })),
  );
  return { profile, trust, rules, notes: [] };
}

/** Takes for each candidate the strictest condition that the good runs can live with. */
function choose({ profile, trust, candidates }: Plan, trial: Trial | undefined, runs: number): DraftTool {
  const { name } = profile.tool;
  const called = trial?.called.get(name) ?? 0;
  const notes: string[] = [];
  const rules = candidates.flatMap(({ id, why, conditions, weight }): DraftRule[] => {
    const costs = conditions.map((_, at) => trial?.stoppedBy.get(ruleKey(name, `${id}.${at}`)) ?? 0);
    const least = Math.min(...costs);
    const tolerated = weight === "guess" ? 0 : Math.max(1, runs * TOLERATED);
    const cost = costs.find((one) => one <= tolerated) ?? least;
    const outOf = `of the ${counted(called, "run")} that called this tool`;
    if (cost > tolerated && weight !== "essential") {
      notes.push(`${why} A rule on that would have held ${figure(cost)} ${outOf}, so there is none.`);
      return [];
    }
    const evidence =
      called > 0
        ? `The rule would have held ${figure(cost)} ${outOf}.`
        : runs > 0
          ? "The logs never show this tool."
          : "";
    return [{ ...(conditions[costs.indexOf(cost)] as Condition), id, why: `${why} ${evidence}`.trim() }];
  });
  return { profile, trust, rules, notes };
}

/** With many hundreds of tools, the comments and then the rules would pass the size of a policy. */
function withinSize(
  heading: readonly string[],
  drafts: readonly DraftTool[],
  gate: readonly string[],
  signatures: Signatures,
): string {
  const full = ["tools:", ...drafts.flatMap((draft, at) => [...(at > 0 ? [""] : []), ...toolLines(draft, gate)])];
  const { id, why, conditions } = confirmEach("There are too many tools for rules of their own.");
  const group = (name: string, members: readonly DraftTool[], lines: readonly string[]): string[] =>
    members.length === 0
      ? []
      : [`  ${name}:`, "    tools:", ...members.map(({ profile }) => `      - ${scalar(profile.tool.name)}`), ...lines];
  const isFree = ({ profile, rules }: DraftTool): boolean => profile.action === "read" && rules.length === 0;
  const grouped = [
    "groups:",
    ...group("reads", drafts.filter(isFree), ["    effect: read"]),
    ...group(
      "others",
      drafts.filter((draft) => !isFree(draft)),
      ["    rules:", ...ruleLines({ ...(conditions[0] as Condition), id, why }, ["tainted"])],
    ),
  ];
  let refusal: ConfigProblem[] = [];
  for (const body of [full, full.filter((line) => !isRemark(line)), grouped]) {
    const text = `${[...heading, ...body].join("\n")}\n`;
    refusal = checkPolicy(text, signatures).problems;
    if (refusal.length === 0) return text;
  }
  throw new ConfigError([{ message: `No policy can hold these tools. ${refusal[0]?.message}` }]);
}
