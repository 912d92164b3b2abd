import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { scratch } from "../../../test/cli.js";
import { type Handler, host, loopback } from "../agents.fixture.js";
import { researchAgent } from "./index.js";

async function live(handler: Handler, options = {}) {
  const { url, requests } = await loopback(handler);
  const agent = await researchAgent({ live: true, wikipediaUrl: `${url}/w/api.php`, retryMs: 1, ...options });
  return { ...host(agent), requests, url };
}

const page = (entry: object, more = {}) => ({ query: { pages: { 7: { ns: 0, title: "Kelp", ...entry } }, ...more } });
const hits = (...titles: string[]) => ({ query: { search: titles.map((title) => ({ title, snippet: "" })) } });

test("a question is searched, read and answered with its source", async () => {
  const { ask, url, requests } = await live(({ searchParams }) =>
    searchParams.has("srsearch") ? hits("Kelp forest", "Kelp") : page({ extract: "Kelp is a seaweed.\nIt is brown." }),
  );
  expect((await ask("What is kelp?")).answer).toBe(`Kelp is a seaweed. Source: "Kelp", ${url}/wiki/Kelp`);
  expect(Object.fromEntries(requests[1]?.searchParams ?? [])).toMatchObject({ titles: "Kelp", redirects: "1" });
});

test.each([
  ["missing", { query: { pages: { "-1": { ns: 0, title: "Kelp", missing: "" } } } }, { code: "missing_page" }],
  ["missing, in a list", { query: { pages: [{ title: "Kelp", missing: true }] } }, { code: "missing_page" }],
  ["invalid", page({ invalid: "" }), { code: "missing_page" }],
  ["on another wiki", { query: { interwiki: [{ title: "fr:Kelp" }] } }, { code: "missing_page" }],
  ["no article", page({ ns: 2, extract: "Hello" }), { code: "missing_page" }],
  ["empty", page({ extract: "" }), { code: "empty_page" }],
  ["ambiguous", page({ extract: "Kelp may be:", pageprops: { disambiguation: "" } }), { code: "disambiguation" }],
  [
    "redirected",
    page({ title: "Seaweed", extract: "Algae." }, { redirects: [{ from: "Kelp", to: "Seaweed" }] }),
    { status: "ok", result: { title: "Seaweed", redirected_from: "Kelp" } },
  ],
  ["long", page({ extract: "x".repeat(9000) }), { result: { text: `${"x".repeat(5999)}…` } }],
  ["refused with HTTP 200", { error: { code: "ratelimited" } }, { code: "service_busy" }],
  ["junk", { query: 5 }, { code: "bad_reply" }],
])("a page that is %s comes back as data", async (_, body, outcome) => {
  const { conversation } = await live(() => body);
  await conversation.user("Read Kelp");
  expect(await conversation.call("wiki_read", { title: "Kelp" })).toMatchObject(outcome);
});

test("a search sends no operators and gives no markup", async () => {
  const snippet = '<span class="searchmatch">Kelp</span> &amp; &quot;wrack&quot;';
  const { conversation, requests } = await live(() => ({ query: { search: [{ title: "Kelp", snippet }] } }));
  const outcome = await conversation.call("wiki_search", { query: 'insource:/a*/ -"sea-weed" OR kelp~' });
  expect(outcome).toMatchObject({ result: { results: [{ title: "Kelp", snippet: 'Kelp & "wrack"' }] } });
  expect(requests[0]?.searchParams.get("srsearch")).toBe("insource a sea-weed or kelp");
});

test.each<[string, Handler, object, RegExp]>([
  ["429", (_, response) => response.writeHead(429, { "retry-after": "0" }).end(), {}, /limiting requests/],
  ["silence", () => {}, { timeoutMs: 100 }, /in time/],
  ["HTML", (_, response) => response.end("<h1>Oops</h1>"), {}, /could not be read/],
  ["too much", () => hits("Kelp"), { maxBytes: 10 }, /could not be read/],
])("%s ends in a refusal that says so", async (_, handler, options, reason) => {
  const { ask } = await live(handler, options);
  expect(await ask("What is kelp?")).toMatchObject({ status: "refused", answer: expect.stringMatching(reason) });
});

test("requests name the client, and at most three are open at once", async () => {
  const agents = new Set<unknown>();
  let [open, most] = [0, 0];
  const { conversation, requests } = await live(
    async (_url, _response, request) => {
      agents.add(request.headers["user-agent"]);
      most = Math.max(most, ++open);
      await sleep(30);
      open -= 1;
      return hits();
    },
    { contact: "ops@example.com" },
  );
  await Promise.all([..."abcde"].map((query) => conversation.call("wiki_search", { query })));
  expect([...agents]).toEqual([expect.stringMatching(/^checkrein-research\/\S+ \(ops@example\.com\) node\//)]);
  expect(requests).toHaveLength(5);
  expect(most).toBeLessThanOrEqual(3);
});

test("a contact that could break the header is refused", async () => {
  await expect(live(() => hits(), { contact: "a\r\nb: c" })).rejects.toThrow(/one URL or email/);
});

test.each(["Mercury (planet)", "St. John's", "Tromsø", "Washington, D.C.", "Oklahoma!"])(
  "a note that links to the page %s needs no confirmation",
  async (title) => {
    const { ask } = await live(
      ({ searchParams }) =>
        searchParams.has("srsearch") ? hits(title) : { query: { pages: { 1: { title, extract: "It is far away." } } } },
      { folder: scratch() },
    );
    expect(await ask("Take a note on that place")).toMatchObject({
      status: "ok",
      answer: expect.stringContaining("Saved as"),
    });
  },
);
