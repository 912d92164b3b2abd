import { createHash } from "node:crypto";
import { counted } from "../../core/index.js";
import { isNotable, type JudgedCall, type Replayed } from "../replay.js";
import type { Objection, Row, Tally } from "../tally.js";
import { SCRIPT, STYLE } from "./assets.js";
import { type Checks, conversationSection } from "./conversation.js";
import { html, Markup, shown } from "./markup.js";
import { changes, checkCharts, totals } from "./overview.js";

/** A browser opens a page of this size at once, and the replay's memory stays flat. */
const MAX_BYTES = 12 * 2 ** 20;

export interface Inputs {
  readonly policy: string;
  readonly against?: string | undefined;
  readonly logs: readonly string[];
}

/** One page that needs no other file and makes no request. */
export class HtmlReport implements Checks {
  private readonly tally: Tally;
  private readonly older: Tally | undefined;
  private readonly maxBytes: number;
  private readonly sections: Uint8Array[] = [];
  private readonly keys = new Map<Row, string>();
  private bytes = 0;
  private leftOut = 0;

  /** `older` names the checks of the policy that this one is compared with. */
  constructor(tally: Tally, older?: Tally, maxBytes = MAX_BYTES) {
    this.tally = tally;
    this.older = older;
    this.maxBytes = maxBytes;
  }

  add(conversation: Replayed): void {
    const notable = conversation.calls.filter(isNotable);
    if (notable.length === 0) return;
    // A full page still takes the first example of each check.
    const isNew = (call: JudgedCall): boolean => this.objectionsTo(call).some(({ row }) => !this.keys.has(row));
    if (this.bytes >= this.maxBytes && !notable.some(isNew)) {
      this.leftOut += 1;
      return;
    }
    const section = Buffer.from(conversationSection(conversation, this).source);
    this.sections.push(section);
    this.bytes += section.length;
  }

  objectionsTo({ tool, judgement, was }: JudgedCall): Objection[] {
    if (was && this.older && judgement.verdict === "allow") return this.older.objections(tool, was);
    return this.tally.objections(tool, judgement);
  }

  readonly keyOf = (row: Row): string => {
    const key = this.keys.get(row) ?? String(this.keys.size);
    this.keys.set(row, key);
    return key;
  };

  /** The page, in pieces to be written one after another. */
  end({ policy, against, logs }: Inputs): (string | Uint8Array)[] {
    const { tally, sections, leftOut } = this;
    const rules = `default-src 'none'; style-src '${digest(STYLE)}'; script-src '${digest(SCRIPT)}'; base-uri 'none'`;
    const file = (path: string): Markup => html`<code>${shown(path, 300)}</code>`;
    const more = logs.length > 1 && ` and ${counted(logs.length - 1, "more file")}`;
    const kind = against === undefined ? "a call that a check objected to" : "a verdict that changes";
    const head = html`<!doctype html><html lang="en"><head><meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="${rules}">
      <title>Replay of ${tally.policy.name}</title><style>${new Markup(STYLE)}</style></head>
      <body><main>
      <header class="top">
        <p class="brand">checkrein replay</p>
        <h1>What <em>${tally.policy.name}</em> would have ${against === undefined ? "stopped" : "changed"}</h1>
        <p class="hint">${file(policy)}${against !== undefined && [" against ", file(against)]} on ${file(logs[0] ?? "")}${more}</p>
      </header>
      ${totals(tally)}${against === undefined ? checkCharts(tally, (row) => this.keys.get(row)) : changes(tally)}
      <h2 id="conversations">Conversations</h2>
      <p class="hint">${counted(sections.length + leftOut, "conversation")} with ${kind}.
        ${leftOut > 0 && ` To stay small this page leaves out ${counted(leftOut, "conversation")}; --json lists every call.`}
      </p>
      <div class="filters" hidden>
        <input type="search" placeholder="Search these conversations" aria-label="Search these conversations">
        <button type="button" class="clear" hidden></button><span role="status"></span>
      </div>
      <div class="card list">`;
    const foot = html`</div>
      <footer>
        <p>No tool ran. Each call was judged against what the log says had happened by then, so this page counts calls stopped, and not tasks that would have succeeded.</p>
        <p>Keys and tokens are redacted; other text from the log is not. Policy SHA-256: <code>${tally.policy.hash.slice(0, 16)}</code></p>
      </footer></main><script>${new Markup(SCRIPT)}</script></body></html>`;
    return [head.source, ...sections, `${foot.source}\n`];
  }
}

function digest(text: string): string {
  return `sha256-${createHash("sha256").update(text).digest("base64")}`;
}
