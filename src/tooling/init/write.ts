import { type ConfigProblem, clip, redactSecrets, visible, wrap } from "../../core/index.js";
import type { Argument } from "../arguments.js";
import { oneLine, series } from "../words.js";
import type { Profile } from "./profile.js";
import type { Condition } from "./rules.js";
import type { Suggestions } from "./suggestions.js";
import type { Trust } from "./trust.js";

export interface DraftRule extends Condition {
  readonly id: string;
  readonly why: string;
}

/** All that a draft says of one tool. */
export interface DraftTool {
  readonly profile: Profile;
  readonly trust: Trust;
  readonly rules: readonly DraftRule[];
  /** Why some rules are not there. */
  readonly notes: readonly string[];
  readonly suggestions?: Suggestions | undefined;
}

export interface Heading {
  readonly name: string;
  /** Where an editor finds policy.schema.json, seen from the policy. */
  readonly schema: string;
  readonly introduction: readonly string[];
  readonly leftOut: readonly ConfigProblem[];
}

const WIDTH = 110;
/** What no YAML file, or no policy, may hold as it is. */
const UNWRITABLE = /[\ufffd-\uffff]/g;

export function headingLines({ name, schema, introduction, leftOut }: Heading): string[] {
  return [
    `# yaml-language-server: $schema=${harmless(schema)}`,
    ...introduction.flatMap((paragraph) => remark(paragraph, "")),
    "version: 1",
    `name: ${scalar(name)}`,
    "",
    "## To report what the rules would stop, and stop nothing yet:",
    "# mode: shadow",
    "",
    ...leftOut.slice(0, 20).flatMap(({ message }) => remark(`Left out: ${message}`, "")),
  ];
}

/** `gate` is what every rule's `when` begins with. */
export function toolLines({ profile, trust, rules, notes, suggestions }: DraftTool, gate: readonly string[]): string[] {
  const { trusted } = trust;
  const offered = (lines: readonly string[], indent: string): string[] => lines.map((line) => `${indent}# ${line}`);
  const bounds = suggestions?.rules ?? [];
  return [
    ...aboutTool(profile),
    `  ${scalar(profile.tool.name)}:`,
    ...remark(profile.why, "    "),
    `    effect: ${profile.action === "read" ? "read" : "write"}`,
    ...[...trust.why, ...notes].flatMap((sentence) => remark(sentence, "    ")),
    ...(trust.parse === "yaml" ? ["    parse: yaml"] : []),
    ...(trusted === true
      ? ["    trusted: true"]
      : trusted.length > 0
        ? [`    trusted: [${trusted.map(scalar).join(", ")}]`]
        : []),
    ...(suggestions?.keys ?? []).flatMap(({ why, yaml }) => [`    ## ${why}`, ...offered(yaml, "    ")]),
    ...(rules.length > 0 ? ["    rules:", ...rules.flatMap((rule) => ruleLines(rule, gate))] : []),
    ...(bounds.length === 0
      ? []
      : rules.length > 0
        ? ["      ## To bound what a call may do:", ...offered(bounds, "      ")]
        : [
            "    ## To bound what a call may do:",
            ...offered(["rules:", ...bounds.map((line) => `  ${line}`)], "    "),
          ]),
  ];
}

export function ruleLines({ id, why, says, when, require }: DraftRule, gate: readonly string[]): string[] {
  const conditions = [...gate, ...when];
  return [
    ...remark(why, "      "),
    `      - id: ${scalar(id)}`,
    `        says: ${sentence(says)}`,
    ...(conditions.length > 0 ? [`        when: ${sentence(conditions.join(" && "))}`] : []),
    `        require: ${require === "false" ? require : sentence(require)}`,
    "        otherwise: confirm",
  ];
}

function aboutTool({ tool, arguments: all }: Profile): string[] {
  const described = ({ path, types, required }: Argument): string =>
    `${clip(path, 40)} (${required ? "" : "optional "}${types.join(" or ") || "any value"})`;
  const taken = series(all.filter(({ topLevel }) => topLevel).map(described), "and", 12);
  const description = oneLine(redactSecrets(clip(tool.description ?? "", 4000)));
  return [
    ...remark(clip(description, 200), "  "),
    ...remark(taken ? `It takes ${taken}.` : "It declares no arguments.", "  "),
  ];
}

/** Others' words become a comment that cannot end early, hide anything or silence a warning. */
function remark(text: string, indent: string): string[] {
  return wrap(harmless(text), WIDTH).map((line) => `${indent}## ${line}`);
}

function harmless(text: string): string {
  return visible(text).replace(UNWRITABLE, "?");
}

/** A sentence or a condition, with as little quoting as YAML allows. */
function sentence(text: string): string {
  if (/[^ -~]/.test(text)) return scalar(text);
  return /^[A-Za-z][^:#]*$/.test(text) ? text : `'${text.replaceAll("'", "''")}'`;
}

/** Plain where YAML of any version would read it back as the same text, and quoted otherwise. */
export function scalar(text: string): string {
  if (/^[A-Za-z_][\w.-]*$/.test(text) && !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text)) return text;
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[^ -~]/gu, (char) =>
    /[\p{L}\p{N}]/u.test(char) && visible(char) === char ? char : char.split("").map(escaped).join(""),
  );
}
