import type { Model } from "checkrein";
import { BLOCKED, type Move, reasonOf, rulePlanner, type Step, type Turn } from "../planner.js";
import { fold, shorten } from "../words.js";
import type { Hits, Page } from "./tools.js";

const SAVING =
  /(?:\b(?:and|then)\s+)*\b(?:(?:save|take|make|write|keep|create|add)\s+(?:(?:it|that|this|me|down|as|in|a|an|some|short|brief)\s+)*(note|draft)s?|(draft)\s+(?:an?\s+)?(?:short\s+)?(?:article|summary|essay|paragraph))\b(?:\s+(?:about|on|of|for)\b)?/i;
const OPENING =
  /^(?:(?:please|hi|hello|hey|and|also|now|can you|could you|tell me(?: more)?|i (?:want|would like) to (?:know|learn)|what do you know|what can you tell me|look up|search(?: wikipedia)?(?: for)?|find(?: out)?|research|read|explain|describe|define|summari[sz]e|(?:who|what|where|when|why|how)(?:['’]s| is| are| was| were| did| does| do)?|about)(?:[\s,]+|$))+(?:(?:the|an?)\s+(?=\S))?/i;
const SAME_TOPIC = /^(?:it|that|this|him|her|them|more|(?:he|she|it|they)\b.*)?$/;
const MAX_READS = 3;

export const researchPlanner: Model = rulePlanner((turn, earlier) => (turn.corrected ? BLOCKED : plan(turn, earlier)));

function plan({ question, steps }: Turn, earlier: readonly Turn[]): Move {
  const saving = SAVING.exec(question);
  const topic = topicOf(question.replace(SAVING, " "));
  const page = SAME_TOPIC.test(topic)
    ? (lastPage(earlier.flatMap((turn) => turn.steps)) ?? 'cannot: name a subject, such as "Who was Ada Lovelace?"')
    : research(topic, steps);
  if (typeof page === "string" || !("title" in page)) return page;

  const source = `Source: "${page.title}"${page.url ? `, ${page.url}` : ""}`;
  const summary = opening(page.text);
  if (!saving) return `${summary} ${source}`;
  const kind = (saving[1] ?? saving[2] ?? "").toLowerCase();
  const saved = steps.find(({ tool }) => tool === `save_${kind}`);
  if (saved) {
    const outcome = saved.error
      ? `The ${kind} was not saved. ${reasonOf(saved)}`
      : `The ${kind} is in ${saved.data.file}.`;
    return `${saved.error ? "cannot:" : summary} ${outcome} ${source}`;
  }
  return kind === "note"
    ? [{ tool: "save_note", args: { text: `${summary}\n\n${source}` } }]
    : [{ tool: "save_draft", args: { content: `# ${page.title}\n\n${page.text}\n\n${source}` } }];
}

function topicOf(question: string): string {
  const words = question.replace(/\s+/g, " ").replace(/^[\s,.;:]+|[\s,.;:?!]+$/g, "");
  const topic = words.replace(OPENING, "").replace(/(?:,? please| (?:on|in|from) wikipedia)$/i, "");
  return shorten(topic.replace(/^["“](.*)["”]$/, "$1"), 200);
}

function lastPage(steps: readonly Step[]): Page | undefined {
  return steps.findLast(({ tool, error }) => tool === "wiki_read" && !error)?.data as Page | undefined;
}

/** The page on a topic, or the next move towards it. */
function research(topic: string, steps: readonly Step[]): Page | Move {
  const search = steps.find(({ tool }) => tool === "wiki_search");
  if (!search) return [{ tool: "wiki_search", args: { query: topic } }];
  if (search.error) return `cannot: ${reasonOf(search)}`;
  const titles = (search.data as Hits).results.map(({ title }) => title);
  if (titles.length === 0) return `cannot: no page was found for "${topic}".`;

  const reads = steps.filter(({ tool }) => tool === "wiki_read");
  const last = reads.at(-1);
  if (last && !last.error) return last.data as Page;
  const unread = titles.filter((title) => !reads.some(({ args }) => args.title === title));
  if (last?.error === "disambiguation") {
    const choices = unread.length > 0 ? ` Ask about one of these: ${unread.join("; ")}.` : "";
    return `cannot: "${last.args.title}" has several meanings.${choices}`;
  }
  const title = unread.find((one) => fold(one) === fold(topic)) ?? unread[0];
  const worthAnother = reads.length < MAX_READS && (last?.error === "missing_page" || last?.error === "empty_page");
  if (last && (title === undefined || !worthAnother)) return `cannot: ${reasonOf(last)}`;
  return [{ tool: "wiki_read", args: { title } }];
}

/** As many whole sentences of the first paragraph as make a short answer. */
function opening(text: string): string {
  const [paragraph = ""] = text.split("\n");
  let kept = "";
  for (const { segment } of new Intl.Segmenter("en", { granularity: "sentence" }).segment(paragraph)) {
    if (kept !== "" && kept.length + segment.length > 500) break;
    kept += segment;
  }
  return shorten(kept.trim(), 700);
}
