import type { ToolSpec } from "../../core/index.js";
import { quote } from "../../core/index.js";
import type { BoundPolicy, ToolPolicy } from "../../policy/index.js";
import { expressionsOf } from "../../policy/index.js";
import { type Argument, argumentsOf, type DescribedTool, type Power } from "../arguments.js";
import { fixedValue } from "../checks.js";
import { series } from "../words.js";
import type { Warning } from "./finding.js";

const REMEDIES: Record<Power, string> = {
  SQL: "Offer narrower tools in its place, or have a person approve each call.",
  "shell command": "Require it to be in a list of commands, or have a person approve each call.",
  code: "Have a person approve each call, unless the code runs in a sandbox.",
  path: 'Add a rule that uses inside(path, "/folder") or glob().',
  URL: 'Add a rule that it starts with "https://your.host/", or known(), with the fields that give links trusted.',
};

/** What one allowed tool is still free to do. */
export function toolWarnings(
  tool: ToolPolicy,
  spec: ToolSpec,
  { annotations = {} }: DescribedTool,
  policy: BoundPolicy,
): Warning[] {
  const warnings: Warning[] = [];
  const warn = (code: Warning["code"], message: string, fix: string): unknown =>
    warnings.push({ code, message: `tool ${quote(tool.name)}: ${message}`, fix, place: tool.place });
  const writes = tool.effect === "write" && policy.answer.from?.tool !== tool.name;
  const open = tool.hidden ? [] : unchecked(tool, argumentsOf(spec), policy);

  for (const power of new Set(open.flatMap((argument) => argument.power ?? []))) {
    const names = open.filter((argument) => argument.power === power).map(({ path }) => quote(path, 60));
    warn("broad-tool", `no rule reads ${series(names, "or", 6)}, which can be any ${power}.`, REMEDIES[power]);
  }
  if (writes && tool.needs.length + tool.rules.length + tool.limits.length + tool.fetch.length === 0) {
    const claim = annotations.readOnlyHint === true ? ", as its server claims" : "";
    warn(
      "unguarded-write",
      "it is a write with no rule or limit.",
      `Add one, or "effect: read" if it changes nothing${claim}.`,
    );
  }
  const unbounded = writes ? open.filter((argument) => argument.unbounded && !argument.power) : [];
  if (unbounded.length > 0) {
    const kinds = (["number", "string"] as const).flatMap((kind) => {
      const names = unbounded.filter((argument) => argument.unbounded === kind).map(({ path }) => quote(path, 60));
      const bound = kind === "number" ? "a minimum and a maximum" : "a maxLength";
      const subject = `the ${kind}${names.length > 1 ? "s" : ""} ${series(names, "and", 6)}`;
      return names.length > 0 ? { subject, bound: `each ${kind} ${bound}` } : [];
    });
    const fix = `Add a rule, or in the schema give ${kinds.map(({ bound }) => bound).join(", and ")}.`;
    warn("unbounded-argument", `nothing bounds ${kinds.map(({ subject }) => subject).join(", nor ")}.`, fix);
  }
  const { readOnlyHint, destructiveHint } = annotations;
  if (tool.effect === "read" && (readOnlyHint === false || (destructiveHint === true && readOnlyHint !== true))) {
    const fix = 'Remove "effect: read": a read may be retried, and is never in doubt.';
    warn("doubtful-read", "the policy calls it a read, and its server says that it changes things.", fix);
  }
  return warnings;
}

/** The arguments that no need, fetch, rule or limit looks at. */
function unchecked(tool: ToolPolicy, all: readonly Argument[], policy: BoundPolicy): Argument[] {
  // A person sees every call, or none runs.
  if (tool.rules.some((rule) => !rule.when && fixedValue(rule.require, policy) === false)) return [];
  // A limit's `per` only sorts calls, and bounds nothing.
  const readers = [...tool.needs, ...tool.rules.flatMap(expressionsOf), ...tool.limits.flatMap(({ sum }) => sum ?? [])];
  const read = new Set([...readers, ...tool.fetch.map(({ args }) => args)].flatMap(({ reads }) => reads.args));
  if (policy.answer.from?.tool === tool.name && policy.answer.from.arg) read.add(policy.answer.from.arg);
  return all.filter(({ path }) => ![...read].some((one) => within(path, one) || within(one, path)));
}

function within(path: string, outer: string): boolean {
  return outer === "" || path === outer || path.startsWith(`${outer}.`) || path.startsWith(`${outer}[`);
}
