import { quote } from "../../core/index.js";
import type { Policy } from "../../policy/index.js";
import { didYouMean } from "../../policy/index.js";
import { WARNING_CODES, type Warning } from "./finding.js";

const IGNORE = /^(\s*)#\s*checkrein-ignore\b([^:]*)/;

/** Drops each warning that a `# checkrein-ignore <code>: <reason>` comment above its line names. */
export function applyIgnores(
  warnings: readonly Warning[],
  { source, file }: Policy,
): { kept: Warning[]; ignored: number } {
  const ignored = new Set<string>();
  const faults: Warning[] = [];
  let waiting: string[] = [];
  for (const [at, text] of source.split("\n").entries()) {
    if (!/^\s*(#|$)/.test(text)) {
      for (const code of waiting) ignored.add(`${at + 1} ${code}`);
      waiting = [];
    }
    const [, indent, list] = IGNORE.exec(text) ?? [];
    if (indent === undefined || list === undefined) continue;
    const codes = list.trim().split(/[\s,]+/);
    for (const code of codes) waiting.push(code);
    const unknown = codes.find((code) => !WARNING_CODES.some((known) => known === code));
    if (unknown === undefined) continue;
    faults.push({
      code: "bad-ignore",
      message: unknown ? `No warning is called ${quote(unknown)}.` : "This comment names no warning.",
      fix: didYouMean(unknown, WARNING_CODES) ?? 'Write "# checkrein-ignore <code>: <reason>".',
      place: { file, line: at + 1, column: indent.length + 1 },
    });
  }
  const kept = warnings.filter(({ code, place }) => !(place?.file === file && ignored.has(`${place.line} ${code}`)));
  return { kept: [...kept, ...faults], ignored: warnings.length - kept.length };
}
