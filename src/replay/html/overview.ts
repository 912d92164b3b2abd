import { counted, figure } from "../../core/index.js";
import { VERDICTS } from "../judge.js";
import { remarksOn } from "../remarks.js";
import { EFFECTS, type Effect, labelOf, objectionsOf, type Row, type Tally } from "../tally.js";
import { VERDICT_WORDS } from "./conversation.js";
import { type Content, html, type Markup, shown } from "./markup.js";

const EFFECT_CLASSES: Record<Effect, string> = {
  denied: "deny",
  held: "hold",
  errored: "errored",
  undetermined: "undetermined",
};

/** A share this small would not show. */
const THINNEST = 0.6;

function bar(parts: readonly (readonly [name: string, count: number])[], total: number): Markup {
  let x = 0;
  const rects = parts.map(([name, count]) => {
    const width = count === 0 ? 0 : Math.max(THINNEST, (100 * count) / total);
    x += width;
    const [left, size] = [(x - width).toFixed(2), width.toFixed(2)];
    return count > 0 && html`<rect class="${name}" x="${left}%" width="${size}%" height="100%"/>`;
  });
  return html`<svg class="bar" aria-hidden="true">${rects}</svg>`;
}

export function totals(tally: Tally): Markup {
  const { verdicts, counts, broken } = tally;
  const present = VERDICTS.filter((verdict) => verdict !== "undetermined" || verdicts[verdict] > 0);
  const tiles = present.map((verdict) => {
    const share = ((100 * verdicts[verdict]) / (counts.calls || 1)).toFixed(1);
    return html`<div class="${verdict}"><b>${figure(verdicts[verdict])}</b><span>${VERDICT_WORDS[verdict]} · ${share}%</span></div>`;
  });
  const stopped = (["deny", "hold", "undetermined", "allow"] as const).map((one) => [one, verdicts[one]] as const);
  const records = broken.map(({ file, line, message }) => html`<li>${shown(`${file}:${line}: ${message}`, 600)}</li>`);
  const remarks = remarksOn(tally).map((remark) => html`<li>${remark}</li>`);
  return html`<section class="card totals" aria-label="Totals">
      <div class="tiles">
        <div><b>${figure(counts.calls)}</b><span>calls in ${counted(counts.conversations, "conversation")}</span></div>
        ${tiles}
      </div>
      ${bar(stopped, counts.calls)}
      ${remarks.length > 0 && html`<ul class="remarks">${remarks}</ul>`}
      ${records.length > 0 && html`<details class="more"><summary>Broken records</summary><ul class="remarks">${records}</ul></details>`}
    </section>`;
}

export function changes({ transitions, counts }: Tally): Markup {
  const rows = transitions.map(
    ({ from, to, because, calls }) => html`<li class="check">
      <div>
        <span class="badges">
          <span class="badge ${from}">${VERDICT_WORDS[from]}</span><span>→</span>
          <span class="badge ${to}">${VERDICT_WORDS[to]}</span>
        </span>
        <p><code>${because}</code></p>
      </div>
      <div>${bar([[to, calls]], counts.changed)}<p class="figures">${counted(calls, "call")}</p></div>
    </li>`,
  );
  return html`<h2>Verdicts that change</h2>
    ${rows.length > 0 ? html`<ul class="card">${rows}</ul>` : html`<p class="hint">The two policies agree on every call.</p>`}`;
}

/** A chart for each check. `keyOf` gives a key for those that have calls to show further down. */
export function checkCharts({ rows, counts }: Tally, keyOf: (row: Row) => string | undefined): Markup {
  const chart = (row: Row): Markup => checkChart(row, row.kind === "stage" ? counts.calls : row.evaluated, keyOf(row));
  const group = (label: string, some: readonly Row[]): Content =>
    some.length > 0 &&
    html`<details class="more"><summary>${counted(some.length, "check")} ${label}</summary>
      <ul class="card">${some.map(chart)}</ul>
    </details>`;
  const objecting = rows.filter((row) => objectionsOf(row) > 0);
  const quiet = rows.filter((row) => objectionsOf(row) === 0);
  const [passing, idle] = [quiet.filter((row) => row.evaluated > 0), quiet.filter((row) => row.evaluated === 0)];
  const hint =
    objecting.length > 0
      ? "A bar stands for the calls that its check evaluated. Choose a check to see what it stopped."
      : "No check objected to any call.";
  return html`<h2>Checks</h2><p class="hint">${hint}</p>
    ${objecting.length > 0 && html`<ul class="card">${objecting.map(chart)}</ul>`}
    ${group("that never objected", passing)}${group("that no call reached", idle)}`;
}

function checkChart(row: Row, total: number, key: string | undefined): Markup {
  const effects = EFFECTS.filter((effect) => row[effect] > 0);
  const parts = effects.map((effect) => [EFFECT_CLASSES[effect], row[effect]] as const);
  const figures = effects.map(
    (effect) => html`<b class="${EFFECT_CLASSES[effect]}">${figure(row[effect])} ${effect}</b>`,
  );
  const name =
    key === undefined
      ? html`<code class="id">${labelOf(row)}</code>`
      : html`<button type="button" class="id" data-check="${key}" aria-pressed="false">${labelOf(row)}</button>`;
  return html`<li class="check">
    <div>${name}<p>${row.says}</p></div>
    <div>
      ${bar(parts, total)}
      <p class="figures">${figures}<span>${effects.length > 0 && "of "}${figure(total)} evaluated</span></p>
    </div>
  </li>`;
}
