import type { Model } from "checkrein";
import { finish, type Move, rulePlanner, type Step } from "../planner.js";
import { fold, shorten } from "../words.js";
import { type Hits, type Page, PROBLEMS } from "./tools.js";

const SAVING =
  /(?:\b(?:and|then)\s+)*\b(?:(?:save|take|make|write|keep|create|add)\s+(?:(?:it|that|this|me|down|as|in|a|an|some|short|brief)\s+)*(note|draft)s?|(draft)\s+(?:an?\s+)?(?:short\s+)?(?:article|summary|essay|paragraph))\b(?:\s+(?:about|on|of|for)\b)?/i;
const OPENING =
  /^(?:(?:please|hi|hello|hey|and|also|now|can you|could you|tell me(?: more)?|i (?:want|would like) to (?:know|learn)|what do you know|what can you tell me|look up|search(?: wikipedia)?(?: for)?|find(?: out)?|research|read|explain|describe|define|summari[sz]e|(?:who|what|where|when|why|how)(?:['’]s| is| are| was| were| did| does| do)?|about)(?:[\s,]+|$))+(?:(?:the|an?)\s+(?=\S))?/i;
const SAME_TOPIC = /^(?:it|that|this|him|her|them|more|(?:he|she|it|they)\b.*)?$/;
const MAX_READS = 3;

export const researchPlanner: Model = rulePlanner(({ question, steps }, earlier) => {
  const saving = SAVING.exec(question);
  const topic = topicOf(question.replace(SAVING, " "));
  const page = SAME_TOPIC.test(topic)
    ? (lastPage(earlier.flatMap((turn) => turn.steps)) ?? finish({ problem: "no_subject" }))
    : research(topic, steps);
  if (!("title" in page)) return page;

  const { title, url } = page;
  const quotes = [{ title, url, text: opening(page.text) }];
  if (!saving) return finish({ quotes });
  const saved = steps.find(({ tool }) => tool.startsWith("save_"));
  if (saved) return finish(saved.error ? { problem: "not_saved" } : { quotes, saved: [saved.data.file] });
  const source = `Source: "${title}"${url ? `, ${url}` : ""}`;
  return saving[1]?.toLowerCase() === "note"
    ? [{ tool: "save_note", args: { text: `${opening(page.text)}\n\n${source}` } }]
    : [{ tool: "save_draft", args: { content: `# ${title}\n\n${page.text}\n\n${source}` } }];
});

function giveUp({ error = "" }: Step, suggestions: readonly string[] = []): Move {
  return finish({ problem: error in PROBLEMS ? error : "no_answer", suggestions });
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
  if (search.error) return giveUp(search);
  const titles = (search.data as Hits).results.map(({ title }) => title);
  if (titles.length === 0) return giveUp(search);

  const reads = steps.filter(({ tool }) => tool === "wiki_read");
  const last = reads.at(-1);
  if (last && !last.error) return last.data as Page;
  const unread = titles.filter((title) => !reads.some(({ args }) => args.title === title));
  if (last?.error === "disambiguation") return giveUp(last, unread);
  const title = unread.find((one) => fold(one) === fold(topic)) ?? unread[0];
  const worthAnother = reads.length < MAX_READS && (last?.error === "missing_page" || last?.error === "empty_page");
  if (last && (title === undefined || !worthAnother)) return giveUp(last);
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
  return kept
    .trim()
    .slice(0, 700)
    .replace(/[\ud800-\udbff]$/, "");
}
