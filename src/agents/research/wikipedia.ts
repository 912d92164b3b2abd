import { ConfigError } from "checkrein";
import { z } from "zod";
import { getJson, type RequestLimits, type Service, serviceUrl, type ToolError } from "../http.js";
import { shorten } from "../words.js";
import { disambiguation, type Encyclopedia, MAX_HITS, missingPage } from "./tools.js";

export interface WikipediaOptions extends RequestLimits {
  /** The whole endpoint. The default is `https://en.wikipedia.org/w/api.php`. */
  readonly wikipediaUrl?: string | undefined;
  /** Your URL or email address, for the User-Agent. Wikipedia allows far fewer requests without one. */
  readonly contact?: string | undefined;
}

const MAX_TEXT = 6000;
/** Wikimedia's limit for one client. */
const AT_ONCE = 3;

const Title = z.string().min(1).max(300);
const Refusal = z.object({ error: z.object({ code: z.string().max(100) }) });
const SearchReply = z.object({ search: z.array(z.object({ title: Title, snippet: z.string().default("") })) });
const PageEntry = z.object({
  title: Title.optional(),
  ns: z.number().optional(),
  extract: z.string().optional(),
  // These are marked by being there: their value is an empty string.
  missing: z.unknown().optional(),
  invalid: z.unknown().optional(),
  pageprops: z.object({ disambiguation: z.unknown().optional() }).optional(),
});
const ReadReply = z.object({
  pages: z.union([z.array(PageEntry), z.record(z.string(), PageEntry)]).optional(),
  redirects: z.array(z.object({ from: Title })).optional(),
});

const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', "#039": "'", nbsp: " " };

export function wikipedia(options: WikipediaOptions): Encyclopedia {
  const { contact, timeoutMs, maxBytes, retryMs = 5000 } = options;
  if (contact !== undefined && !/^[!-'*-~]{3,200}$/.test(contact)) {
    throw new ConfigError("The contact for Wikipedia must be one URL or email address.");
  }
  const url = serviceUrl("Wikipedia", options.wikipediaUrl ?? "https://en.wikipedia.org/w/api.php");
  const headers = {
    "user-agent": `checkrein-research/1 ${contact ? `(${contact}) ` : ""}node/${process.versions.node}`,
  };
  const service: Service = { name: "Wikipedia", url, headers, timeoutMs, maxBytes, retryMs };
  const lanes: Promise<unknown>[] = Array.from({ length: AT_ONCE }, () => Promise.resolve());

  async function query<T>(
    parameters: Record<string, string>,
    schema: z.ZodType<T>,
    signal: AbortSignal,
  ): Promise<{ readonly query: T } | ToolError> {
    const all = { action: "query", format: "json", ...parameters };
    const either = z.union([Refusal, z.object({ query: schema })]);
    const request = Promise.resolve(lanes.shift()).then(() => getJson(service, all, either, signal));
    lanes.push(request.catch(() => {}));
    const reply = await request;
    if ("error" in reply) return reply;
    if (!("error" in reply.data)) return reply.data;
    const { code } = reply.data.error;
    const error = code === "ratelimited" ? "service_busy" : "service_unavailable";
    return { error, message: `Wikipedia refused the request (${code}).` };
  }

  return {
    notice: "Text from Wikipedia (https://www.wikipedia.org/), CC BY-SA 4.0.",

    async search(words, signal) {
      const srsearch = withoutOperators(words);
      if (srsearch === "") return { results: [] };
      const reply = await query({ list: "search", srsearch, srlimit: String(MAX_HITS) }, SearchReply, signal);
      if ("error" in reply) return reply;
      const hits = reply.query.search.slice(0, MAX_HITS);
      return { results: hits.map(({ title, snippet }) => ({ title, snippet: shorten(plainText(snippet), 300) })) };
    },

    async read(titles, signal) {
      const parameters = { prop: "extracts|pageprops", ppprop: "disambiguation", explaintext: "1", exintro: "1" };
      const reply = await query({ ...parameters, redirects: "1", titles }, ReadReply, signal);
      if ("error" in reply) return reply;
      const [page] = Object.values(reply.query.pages ?? {});
      // Only articles count: anyone may write anything on a user's page or a talk page.
      if (!page?.title || page.missing !== undefined || page.invalid !== undefined || page.ns)
        return missingPage(titles);
      const { title, extract = "" } = page;
      if (page.pageprops?.disambiguation !== undefined) return disambiguation(title);
      if (extract.trim() === "") return { error: "empty_page", message: `"${title}" has no opening text.` };
      const from = reply.query.redirects?.[0]?.from;
      // Punctuation at the end of a link would be read as the end of the sentence around it.
      const path = encodeURIComponent(title.replaceAll(" ", "_")).replace(
        /[.!'*~]$/,
        (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
      );
      const link = new URL(`/wiki/${path}`, url).href;
      return { title, text: shorten(extract.trim(), MAX_TEXT), url: link, ...(from && { redirected_from: from }) };
    },
  };
}

/** Search text can hold operators, such as `insource:/a+/` or `User:`. This leaves words alone. */
function withoutOperators(query: string): string {
  return query
    .replace(/[:"~*?\\/!|\p{Cc}]|&&/gu, " ")
    .replace(/\b(AND|OR|NOT)\b/g, (word) => word.toLowerCase())
    .replace(/(?<!\S)-+/g, "")
    .replace(/\s+/g, " ")
    .trim();
}

function plainText(html: string): string {
  return html.replace(/<[^<>]*>/g, "").replace(/&(amp|lt|gt|quot|#039|nbsp);/g, (all, name) => ENTITIES[name] ?? all);
}
