import { clip, counted, figure, visible } from "../../core/index.js";
import {
  type Example,
  labelOf,
  objectionsOf,
  type Row,
  remarksOn,
  type Tally,
  type VerdictName,
} from "../../replay/index.js";
import type { Paint } from "../terminal.js";

type Style = Parameters<Paint>[0];
type Cell = readonly [text: string, style?: Style | undefined];

const COLOURS: Record<VerdictName, Style> = { allow: "green", deny: "red", hold: "yellow", undetermined: "magenta" };
const EXAMPLES_SHOWN = 2;

export interface Screen {
  readonly paint: Paint;
  readonly width: number;
}

/** The report for a terminal: a row for each check, or with two policies, the verdicts that differ. */
export function terminalReport(tally: Tally, compared: boolean, screen: Screen): string {
  const { counts, verdicts, policy } = tally;
  const { paint } = screen;
  const totals = [
    paint("green", `${figure(verdicts.allow)} allowed`),
    paint("red", `${figure(verdicts.deny)} denied`),
    paint("yellow", `${figure(verdicts.hold)} held`),
    ...(verdicts.undetermined > 0 ? [paint("magenta", `${figure(verdicts.undetermined)} undetermined`)] : []),
  ];
  const size = `${counted(counts.calls, "call")} in ${counted(counts.conversations, "conversation")}`;
  const sections = [
    ...(compared ? changes(tally, screen) : checks(tally, screen)),
    [`${paint("bold", visible(policy.name))}: ${size}: ${totals.join(", ")}.`, ...remarksOn(tally).map(visible)],
  ];
  return `${sections.map((lines) => lines.join("\n")).join("\n\n")}\n`;
}

/** Examples come first, so that the table and the totals are what stays on the screen. */
function checks({ rows }: Tally, screen: Screen): string[][] {
  if (rows.length === 0) return [["The policy has no rules or limits, and every call fits its tool."]];
  const unsure = rows.some((row) => row.undetermined > 0);
  const heads = ["Check", "Evaluated", "Denied", "Held", "Errored", ...(unsure ? ["Undetermined"] : [])];
  const number = (count: number, style: Style): Cell => [figure(count), count > 0 ? style : "dim"];
  const cells = (row: Row): Cell[] => [
    [clip(visible(labelOf(row)), 48)],
    row.kind === "stage" ? ["-", "dim"] : [figure(row.evaluated), row.evaluated > 0 ? undefined : "dim"],
    number(row.denied, "red"),
    number(row.held, "yellow"),
    number(row.errored, "red"),
    ...(unsure ? [number(row.undetermined, "magenta")] : []),
  ];
  const examples = rows
    .filter((row) => objectionsOf(row) > 0)
    .map((row) => [
      `${screen.paint("bold", visible(labelOf(row)))}  ${visible(row.says)}`,
      ...row.examples.slice(0, EXAMPLES_SHOWN).flatMap((example) => exampleLines(example, screen)),
    ]);
  return [...examples, table(heads, rows.map(cells), 1, screen.paint)];
}

function changes({ transitions, changes, counts }: Tally, screen: Screen): string[][] {
  if (counts.changed === 0) return [["No verdict changes."]];
  const examples = transitions.map((transition) => {
    const { from, to, because, calls } = transition;
    const shown = changes.filter((change) => change.transition === transition);
    return [
      `${screen.paint(COLOURS[from], from)} → ${screen.paint(COLOURS[to], to)}  ${screen.paint("bold", visible(because))}`,
      ...shown.flatMap((change) => exampleLines(change, screen)),
      ...(calls > shown.length ? [`  and ${figure(calls - shown.length)} more, which --json lists`] : []),
    ];
  });
  const rows = transitions.map(({ from, to, because, calls }): Cell[] => [
    [from, COLOURS[from]],
    [to, COLOURS[to]],
    [clip(visible(because), 60)],
    [figure(calls)],
  ]);
  const total = `${counted(counts.changed, "verdict")} ${counts.changed === 1 ? "changes" : "change"}.`;
  return [...examples, table(["Was", "Now", "Because of", "Calls"], rows, 3, screen.paint), [total]];
}

function exampleLines({ where, call, notes }: Example, { paint, width }: Screen): string[] {
  const oneLine = (text: string): string => clip(visible(text), width);
  return [
    paint("cyan", oneLine(`  ${where}`)),
    oneLine(`    ${call}`),
    ...notes.map((note) => paint("dim", oneLine(`    ${note}`))),
  ];
}

/** The first `textColumns` are set to the left, and the numbers after them to the right. */
function table(heads: readonly string[], rows: readonly Cell[][], textColumns: number, paint: Paint): string[] {
  const all = [heads.map((head): Cell => [head, "bold"]), ...rows];
  const widths = heads.map((_, column) => Math.max(...all.map((row) => row[column]?.[0].length ?? 0)));
  return all.map((row) =>
    row
      .map(([text, style], column) => {
        const padded = text[column < textColumns ? "padEnd" : "padStart"](widths[column] ?? 0);
        return style ? paint(style, padded) : padded;
      })
      .join("  "),
  );
}
