import { redactSecrets, rulesOf } from "../core/index.js";
import type { Judgement } from "./judge.js";
import { remarksOn } from "./remarks.js";
import { isNotable, type Replayed } from "./replay.js";
import type { Tally } from "./tally.js";

/** One JSON document, given a piece at a time so that no conversation is kept. */
export class JsonReport {
  private opening = '{"version":1,"conversations":[';
  private separator = "\n";

  add({ id, file, line, format, calls }: Replayed, onlyChanges: boolean): string {
    const shown = onlyChanges ? calls.filter(isNotable) : calls;
    if (onlyChanges && shown.length === 0) return "";
    const entries = shown.map(({ index, tool, judgement, was }) => ({
      index,
      tool,
      ...describe(judgement),
      was: was && describe(was),
    }));
    const text = `${this.opening}${this.separator}${write({ id, file, line, format, calls: entries })}`;
    [this.opening, this.separator] = ["", ",\n"];
    return text;
  }

  end(tally: Tally, compared: boolean): string {
    const { policy, counts, verdicts } = tally;
    const summary = {
      policy: { name: policy.name, hash: policy.hash },
      conversations: counts.conversations,
      formats: Object.fromEntries(tally.formats),
      calls: counts.calls,
      ...verdicts,
      wouldDeny: counts.wouldDeny,
      withheld: counts.withheld,
      ...(compared && { changed: counts.changed, changes: tally.transitions }),
      rules: tally.rows.map(({ examples: _, ...row }) => row),
      rememberErrors: [...tally.rememberErrors.values()],
      remarks: remarksOn(tally),
      broken: counts.broken,
      brokenRecords: tally.broken.map(({ file, line, message }) => ({ file, line, message })),
    };
    return `${this.opening}\n],"summary":${write(summary)}}\n`;
  }
}

function describe({ verdict, code, problems, wouldDeny, withheld }: Judgement): object {
  return {
    verdict,
    code,
    rules: rulesOf(problems),
    problems: problems.length > 0 ? problems : undefined,
    wouldDeny: wouldDeny.length > 0 ? wouldDeny : undefined,
    withheld,
  };
}

function write(value: object): string {
  return JSON.stringify(value, (_, item) => (typeof item === "string" ? redactSecrets(item) : item));
}
