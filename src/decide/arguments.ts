import {
  canonical,
  cut,
  deepFreeze,
  type Fix,
  type Json,
  type JsonLimits,
  listOf,
  quote,
  stringify,
  type Tool,
  waitFor,
} from "../core/index.js";
import type { ToolPolicy } from "../policy/index.js";
import { type PreparedTool, parseArguments } from "../schema/index.js";
import { type Denial, denial } from "./findings.js";

/** How long a validator or a ledger may take before its silence denies the call. */
export const CHECK_TIMEOUT_MS = 30_000;

export const ABORTED = denial("aborted", "The call was cancelled before it ran.");

/** A tool that the policy allows. */
export interface GuardedTool {
  readonly definition: Tool;
  readonly schemas: PreparedTool;
  readonly policy: ToolPolicy;
}

/** A call as the model made it. It shares nothing with the caller, who cannot change it while it waits. */
export interface Proposal {
  readonly name: string;
  /** The arguments as text, for the trace. */
  readonly text: string;
  readonly parsed: ReturnType<typeof parseArguments>;
}

/** A call whose name, JSON and shape are right. */
export interface CheckedCall {
  readonly kind: "checked";
  readonly tool: GuardedTool;
  readonly text: string;
  /** The one frozen value that rules, approvers and the tool all get. */
  readonly args: unknown;
  /** Equal calls share one of these: the tool with the checked arguments, then with those that were sent. */
  readonly identities: readonly [string, ...string[]];
  readonly fixes: readonly Fix[] | undefined;
}

export function propose(name: unknown, input: unknown, limits: JsonLimits): Proposal {
  const parsed = parseArguments(input, limits);
  return { name: typeof name === "string" ? name : "", text: textOf(input, parsed, limits), parsed };
}

function textOf(input: unknown, parsed: Proposal["parsed"], { maxBytes }: JsonLimits): string {
  // Text past the size limit is cut short, which leaves it as invalid as it was.
  if (typeof input === "string") return input.length > maxBytes ? `${cut(input, 1000)}…` : input;
  if (input === undefined) return "";
  return parsed.problem ? "(a value that is not JSON)" : stringify(parsed.value);
}

/** The stages that need no conversation: allowlist, parse and shape. */
export async function checkCall(
  tools: ReadonlyMap<string, GuardedTool>,
  { name, text, parsed }: Proposal,
  signal?: AbortSignal,
): Promise<CheckedCall | Denial> {
  const tool = tools.get(name);
  if (!tool) {
    const names = tools.size > 0 ? `The tools are: ${listOf([...tools.keys()])}.` : "There are no tools.";
    return denial("unknown_tool", `There is no tool named ${quote(name)}. ${names}`);
  }
  if (parsed.problem) return { kind: "deny", code: "bad_json", problems: [parsed.problem] };

  const checking = tool.schemas.checkArgs(parsed.value, tool.policy);
  const ending = tool.schemas.mayHang ? await waitFor(checking, CHECK_TIMEOUT_MS, signal) : undefined;
  if (ending?.kind === "aborted") return ABORTED;
  if (ending && ending.kind !== "returned") return denial("bad_args", "The arguments could not be checked in time.");
  const shaped = ending ? ending.value : await checking;
  if (shaped.problems) return { kind: "deny", code: "bad_args", problems: shaped.problems };

  const fixes = shaped.fixes ? [...(parsed.fixes ?? []), ...shaped.fixes] : parsed.fixes;
  const args = deepFreeze(shaped.args);
  return { kind: "checked", tool, text, args, identities: identitiesOf(name, args, parsed.value), fixes };
}

/** Validation may add a fresh id to each call, so calls are compared as they were sent too. */
export function identitiesOf(name: string, args: unknown, sent: Json): [string, ...string[]] {
  const asSent = `${name} ${canonical(sent)}`;
  if (args === sent) return [asSent];
  try {
    const asChecked = `${name} ${canonical(args)}`;
    return asChecked === asSent ? [asSent] : [asChecked, asSent];
  } catch {
    // A transform can make what has no JSON form, such as a cycle.
    return [asSent];
  }
}

/** The arguments as they can be stored. They are `plain` if nothing is lost by that, as a `Date` would be. */
export function storableArgs({ tool, args, identities }: CheckedCall): { args: unknown; plain: boolean } {
  if (isJson(args, 0)) return { args, plain: true };
  return { args: deepFreeze(JSON.parse(identities[0].slice(tool.policy.name.length))), plain: false };
}

function isJson(value: unknown, depth: number): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return ["string", "boolean", "object"].includes(typeof value);
  const isData = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  return isData && depth <= 1000 && Object.values(value).every((member) => isJson(member, depth + 1));
}
