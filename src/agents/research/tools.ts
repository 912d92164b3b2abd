import { createHash } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { defineTool, type Tool } from "checkrein";
import { z } from "zod";
import { SERVICE_ERRORS, type ToolError } from "../http.js";

const Hits = z.object({ results: z.array(z.object({ title: z.string(), snippet: z.string() })) });
const Page = z.object({
  title: z.string(),
  text: z.string(),
  url: z.string().optional(),
  redirected_from: z.string().optional(),
});
const Saved = z.object({ file: z.string() });

export type Hits = z.infer<typeof Hits>;
export type Page = z.infer<typeof Page>;

/** Where the pages come from. */
export interface Encyclopedia {
  readonly notice: string;
  search(query: string, signal: AbortSignal): Promise<Hits | ToolError>;
  read(title: string, signal: AbortSignal): Promise<Page | ToolError>;
}

/** What the agent can say when it has no answer. Most are the codes of its tools' errors. */
export const PROBLEMS: Readonly<Record<string, string>> = {
  no_subject: 'Name a subject, such as "Who was Ada Lovelace?"',
  no_answer: "I found no page that answers that.",
  missing_page: "There is no such page.",
  empty_page: "The page has no text.",
  disambiguation: "That has several meanings.",
  not_saved: "The note or draft was not saved.",
  ...SERVICE_ERRORS,
};

export const MAX_HITS = 5;

export function missingPage(title: string): ToolError {
  return { error: "missing_page", message: `There is no page called "${title}".` };
}

export function disambiguation(title: string): ToolError {
  return { error: "disambiguation", message: `"${title}" has several meanings. Search for the one that is meant.` };
}

function text(max: number): z.ZodString {
  return z
    .string()
    .min(1)
    .max(max)
    .refine((value) => value.trim() !== "", "must not be blank");
}

export function researchTools(source: Encyclopedia, folder: string): Tool[] {
  /** The name comes from the call, never from the model, and a second attempt writes the same file. */
  async function save(kind: string, content: string, idempotencyKey: string): Promise<{ file: string } | ToolError> {
    const file = join(folder, `${kind}-${createHash("sha256").update(idempotencyKey).digest("hex").slice(0, 12)}.md`);
    try {
      await mkdir(folder, { recursive: true });
      await writeFile(file, content.endsWith("\n") ? content : `${content}\n`);
      return { file };
    } catch (error) {
      return {
        error: "not_saved",
        message: `${file} could not be written (${(error as NodeJS.ErrnoException).code}).`,
      };
    }
  }

  return [
    defineTool({
      name: "wiki_search",
      description: `Search the encyclopedia. Gives up to ${MAX_HITS} titles, each with a snippet.`,
      input: z.object({ query: text(200).describe("Plain words.") }),
      output: Hits,
      execute: ({ query }, { signal }) => source.search(query, signal),
    }),
    defineTool({
      name: "wiki_read",
      description: "Read the opening section of a page whose title a search gave or the user typed.",
      input: z.object({
        // To Wikipedia a "|" or a control character means several titles.
        title: text(255).refine(
          (title) => !/[|#<>[\]{}\p{Cc}]/u.test(title),
          "must be one title, without | # < > [ ] { }",
        ),
      }),
      output: Page,
      execute: ({ title }, { signal }) => source.read(title, signal),
    }),
    defineTool({
      name: "save_note",
      description: "Save a short note for the user. Gives the file that holds it.",
      input: z.object({ text: text(2000) }),
      output: Saved,
      execute: (args, { idempotencyKey }) => save("note", args.text, idempotencyKey),
    }),
    defineTool({
      name: "save_draft",
      description: "Save a draft in Markdown for the user. Gives the file that holds it.",
      input: z.object({ content: text(20_000) }),
      output: Saved,
      execute: ({ content }, { idempotencyKey }) => save("draft", content, idempotencyKey),
    }),
    finish,
  ];
}

const finish = defineTool({
  name: "finish",
  description: "Give the answer, which ends the run. It is worded from these fields.",
  input: z.object({
    quotes: z
      .array(z.object({ title: z.string(), url: z.string().optional(), text: text(1000) }))
      .max(3)
      .default([])
      .describe("Passages word for word, each with the title and the url that wiki_read gave."),
    saved: z.array(z.string()).max(5).default([]).describe("The files that were saved."),
    problem: z.enum(Object.keys(PROBLEMS)).optional().describe("Why the request could not be met."),
    suggestions: z.array(z.string()).max(MAX_HITS).default([]).describe("Titles from a search, to ask about instead."),
  }),
  execute({ quotes, saved, problem, suggestions }) {
    const failure = problem ?? (quotes.length + saved.length === 0 ? "no_answer" : undefined);
    return [
      ...(failure ? [`cannot: ${PROBLEMS[failure]}`] : []),
      ...quotes.map(({ title, url, text }) => `${text} Source: "${title}"${url ? `, ${url}` : ""}`),
      ...saved.map((file) => `Saved as ${file}`),
      ...(suggestions.length > 0 ? [`Ask about one of these: ${suggestions.join("; ")}.`] : []),
    ].join("\n");
  },
});
