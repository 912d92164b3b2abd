import { ConfigError, type ConfigProblem, clip, quote, redactSecrets, visible, wrap } from "../../core/index.js";
import { checkPolicy } from "../../policy/index.js";
import { type Argument, argumentsOf, type DescribedTool } from "../arguments.js";
import { tryTool } from "../prepare.js";
import { oneLine, series } from "../words.js";
import { type Draft, readHintOf, suggester } from "./suggestions.js";

export interface StarterOptions {
  readonly name: string;
  /** Where an editor finds policy.schema.json, seen from the policy. */
  readonly schema: string;
}

export interface Starter {
  readonly text: string;
  /** Why some tools are not in it. */
  readonly leftOut: readonly ConfigProblem[];
}

const WIDTH = 110;
const MAX_NAME = 128;
/** What no YAML file, or no policy, may hold as it is. */
const UNWRITABLE = /[\ufffd-\uffff]/g;

const INTRODUCTION = [
  "As it stands, this policy allows the tools below and no others, and holds their arguments to their schemas.",
  "Every tool counts as a write until you say otherwise.",
  "",
  'A line that begins with one "#" is a suggestion, guessed from names and schemas. To use it, remove the "# " and',
  "put in your own values. `checkrein check` lists what is still unguarded. The language is in its docs/policy.md.",
];

/** A policy that allows every tool as a write. Whatever is guessed or claimed is in comments. */
export function starterPolicy(tools: readonly DescribedTool[], options: StarterOptions): Starter {
  const leftOut: ConfigProblem[] = [];
  const drafts: Draft[] = [];
  const signatures = [];
  for (const { tool, prepared, problems } of tools.map(tryTool)) {
    if (!prepared) leftOut.push(...problems.slice(0, 1));
    else if (tool.name.length > MAX_NAME) {
      leftOut.push({
        message: `tool ${quote(tool.name)}: its name is longer than ${MAX_NAME} characters.`,
        fix: "Shorten it.",
      });
    } else {
      drafts.push({ tool, arguments: argumentsOf(prepared.spec), readHint: readHintOf(tool) });
      signatures.push(prepared.signature);
    }
  }
  const head = [
    `# yaml-language-server: $schema=${harmless(options.schema)}`,
    ...INTRODUCTION.map((line) => `## ${line}`.trim()),
    "version: 1",
    `name: ${scalar(options.name)}`,
    "",
    "## To report what the rules would stop, and stop nothing yet:",
    "# mode: shadow",
    "",
    ...leftOut.slice(0, 20).flatMap(({ message }) => remark(`Left out: ${message}`, "")),
    "tools:",
  ];
  const suggest = suggester(drafts);
  const commented = drafts.map((draft) => {
    const suggestions = suggest(draft).flatMap(({ why, yaml }) => [
      `    ## ${why}`,
      ...yaml.map((line) => `    # ${line}`),
    ]);
    return [...aboutTool(draft), `  ${scalar(draft.tool.name)}:`, ...suggestions].join("\n");
  });
  // With many hundreds of tools, the comments alone would pass the size of a policy.
  const bare = drafts.map(({ tool }) => `  ${scalar(tool.name)}:`);
  let refusal: ConfigProblem[] = [];
  for (const body of [commented.join("\n\n"), bare.join("\n")]) {
    const text = `${head.join("\n")}\n${body}\n`;
    refusal = checkPolicy(text, signatures).problems;
    if (refusal.length === 0) return { text, leftOut };
  }
  throw new ConfigError([{ message: `No policy can hold these tools. ${refusal[0]?.message}` }]);
}

function aboutTool({ tool, arguments: all }: Draft): string[] {
  const described = ({ path, types, required }: Argument): string =>
    `${clip(path, 40)} (${required ? "" : "optional "}${types.join(" or ") || "any value"})`;
  const taken = series(all.filter(({ topLevel }) => topLevel).map(described), "and", 12);
  const description = oneLine(redactSecrets(clip(tool.description ?? "", 4000)));
  return [
    ...(description ? remark(clip(description, 200), "  ") : []),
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

/** Plain where YAML of any version would read it back as the same text, and quoted otherwise. */
function scalar(text: string): string {
  if (/^[A-Za-z_][\w.-]*$/.test(text) && !/^(true|false|null|yes|no|on|off|y|n)$/i.test(text)) return text;
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[^ -~]/gu, (char) =>
    /[\p{L}\p{N}]/u.test(char) && visible(char) === char ? char : char.split("").map(escaped).join(""),
  );
}
