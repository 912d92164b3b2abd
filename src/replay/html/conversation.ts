import { counted, stringify } from "../../core/index.js";
import type { Judgement, VerdictName } from "../judge.js";
import type { RecordedCall, Step } from "../logs/index.js";
import { isNotable, type JudgedCall, type Replayed } from "../replay.js";
import { labelOf, type Objection, type Row } from "../tally.js";
import { type Content, html, type Markup, shown } from "./markup.js";
import { members, spaced } from "./values.js";

const MAX_TEXT = 4000;
const MAX_NOTABLE = 100;
/** Steps that stay in view before a refused call. The rest are folded away. */
const LEAD_IN = 3;
const MAX_FOLDED = 200;

export const VERDICT_WORDS: Record<VerdictName, string> = {
  allow: "allowed",
  deny: "denied",
  hold: "held",
  undetermined: "undetermined",
};

export interface Checks {
  /** What objected to a call, or what used to if it is now allowed. */
  objectionsTo(call: JudgedCall): Objection[];
  keyOf(row: Row): string;
}

type Ending = RecordedCall["ending"];
type Line = Extract<Step, { text: string }> | { readonly kind: "call"; readonly call: JudgedCall; ending: Ending };

/** A conversation with its refused calls in view. */
export function conversationSection(conversation: Replayed, checks: Checks): Markup {
  const notable = conversation.calls.filter(isNotable);
  const rows = [...new Set(notable.flatMap((call) => checks.objectionsTo(call).map(({ row }) => row)))];
  const badges = Object.entries(VERDICT_WORDS).map(([verdict, word]) => {
    const count = notable.filter(({ judgement }) => judgement.verdict === verdict).length;
    return count > 0 && html`<span class="badge ${verdict}">${count} ${word}</span>`;
  });
  const left = notable.length - MAX_NOTABLE;
  return html`<details class="conversation" data-checks="${rows.map(checks.keyOf).join(" ")}">
    <summary>
      <span class="name">${shown(conversation.id, 200)}</span>
      <span class="why">${rows.map(labelOf).join(", ")}</span>
      <span class="badges">${badges}</span>
    </summary>
    <div class="steps">
      <p class="source">${shown(conversation.file, 300)}, line ${conversation.line}</p>
      ${transcript(linesOf(conversation), new Set(notable.slice(0, MAX_NOTABLE)), checks)}
      ${left > 0 && html`<p class="source">This page leaves out ${counted(left, "more such call")}. --json lists them.</p>`}
    </div>
  </details>`;
}

function linesOf({ steps, calls }: Replayed): Line[] {
  const lines: Line[] = [];
  let index = 0;
  for (const step of steps) {
    if (step.kind === "user" || step.kind === "assistant") lines.push(step);
    for (const { ending } of step.kind === "turn" ? step.calls : []) {
      lines.push({ kind: "call", call: calls[index++] as JudgedCall, ending });
    }
  }
  return lines;
}

function transcript(lines: readonly Line[], featured: ReadonlySet<JudgedCall>, checks: Checks): Content {
  const parts: Content[] = [];
  let from = 0;
  for (const [at, line] of lines.entries()) {
    if (line.kind !== "call" || !featured.has(line.call)) continue;
    const inView = at - from <= LEAD_IN + 1 ? from : at - LEAD_IN;
    const before = lines.slice(from, inView);
    parts.push(fold(before.slice(-MAX_FOLDED), before.length, "earlier"), lines.slice(inView, at).map(plainLine));
    parts.push(featuredCall(line.call, line.ending, checks));
    from = at + 1;
  }
  return [parts, fold(lines.slice(from, from + MAX_FOLDED), lines.length - from, "later")];
}

function fold(lines: readonly Line[], total: number, side: string): Content {
  const cut = total > lines.length ? `, of which the nearest ${lines.length} are here` : "";
  const label = `${counted(total, `${side} step`)}${cut}`;
  return total > 0 && html`<details class="fold"><summary>${label}</summary>${lines.map(plainLine)}</details>`;
}

function plainLine(line: Line): Markup {
  if (line.kind !== "call") {
    const who = line.kind === "user" ? "User" : "Model";
    return html`<div class="step ${line.kind}"><span class="who">${who}</span><p>${shown(line.text, MAX_TEXT)}</p></div>`;
  }
  const { call, ending } = line;
  const { verdict } = call.judgement;
  return html`<div class="step"><span class="who">Call ${call.index + 1}</span><details class="call">
    <summary>
      ${verdict !== "allow" && badge(call.judgement)}<b>${shown(call.tool, 128)}</b> ${shown(call.arguments, 160)}
    </summary>
    ${members(call.arguments, MAX_TEXT)}${outcome(ending)}
  </details></div>`;
}

function featuredCall(call: JudgedCall, ending: Ending, checks: Checks): Markup {
  const { judgement, was } = call;
  const objections = checks.objectionsTo(call);
  const keys = objections.map(({ row }) => checks.keyOf(row)).join(" ");
  return html`<div class="step"><span class="who">Call ${call.index + 1}</span>
    <article class="featured ${judgement.verdict}" data-checks="${keys}">
      <header>
        <b>${shown(call.tool, 128)}</b>
        <span class="badges">${was && html`${badge(was)}<span>→</span>`}${badge(judgement)}</span>
      </header>
      ${members(call.arguments, MAX_TEXT)}
      ${was && judgement.verdict === "allow" && html`<p class="label">The older policy objected</p>`}
      ${objections.map(reason)}
      <details class="recorded"><summary>What happened in the log</summary>${outcome(ending)}</details>
    </article>
  </div>`;
}

function badge({ verdict }: Judgement): Markup {
  return html`<span class="badge ${verdict}">${VERDICT_WORDS[verdict]}</span>`;
}

function reason({ row, effect, detail, seen }: Objection): Markup {
  const values = seen.map(
    ({ expression, value }) => html`<dt>${shown(expression, 300)}</dt><dd>${spaced(shown(value, 1000))}</dd>`,
  );
  return html`<section class="reason">
    <p><code class="id">${labelOf(row)}</code> ${effect === "errored" && html`<span class="badge errored">errored</span> `}${row.says}</p>
    ${detail !== undefined && html`<p class="detail">${shown(detail, 1000)}</p>`}
    ${row.condition !== undefined && html`<pre class="condition">${row.condition}</pre>`}
    ${values.length > 0 && html`<p class="label">The condition saw</p><dl>${values}</dl>`}
  </section>`;
}

function outcome(ending: Ending): Markup {
  if (!("result" in ending)) {
    const labels = {
      never_ran: "It did not run",
      withheld: "Its result was withheld",
      unknown: "The log has no result",
    };
    return html`<p class="label">${labels[ending.kind]}</p>`;
  }
  const text = typeof ending.result === "string" ? ending.result : stringify(ending.result);
  return html`<p class="label">${ending.kind === "failed" ? "It failed" : "It returned"}</p>
    ${members(text, MAX_TEXT)}`;
}
