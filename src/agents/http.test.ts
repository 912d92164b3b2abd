import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { z } from "zod";
import { type Handler, loopback } from "./agents.fixture.js";
import { getJson, serviceUrl } from "./http.js";

async function get(handler: Handler, limits = {}, signal = new AbortController().signal) {
  const { url, requests } = await loopback(handler);
  const service = { name: "Example", url: new URL(`${url}/?key=hunter2`), retryMs: 1, ...limits };
  const reply = await getJson(service, { q: "a&b=c" }, z.object({ n: z.number() }), signal);
  return { reply, requests };
}

const status =
  (code: number, headers = {}): Handler =>
  (_, response) =>
    response.writeHead(code, headers).end('{"n":1}');

test("text stays one query value, beside those of the base URL", async () => {
  const { reply, requests } = await get(() => ({ n: 1 }));
  expect(reply).toEqual({ data: { n: 1 } });
  expect(Object.fromEntries(requests[0]?.searchParams ?? [])).toEqual({ key: "hunter2", q: "a&b=c" });
});

test.each<[string, Handler, string, number]>([
  ["429", status(429), "service_busy", 2],
  ["429 with a short Retry-After", status(429, { "retry-after": "0" }), "service_busy", 2],
  ["429 with a long Retry-After", status(429, { "retry-after": "60" }), "service_busy", 1],
  ["503 until a far date", status(503, { "retry-after": "Fri, 01 Jan 2100 00:00:00 GMT" }), "service_unavailable", 1],
  ["503", status(503), "service_unavailable", 2],
  ["400", status(400), "service_unavailable", 1],
  ["a redirect", status(302, { location: "/elsewhere" }), "service_unavailable", 1],
  ["a dropped connection", (_, response) => response.destroy(), "service_unavailable", 2],
  ["HTML", (_, response) => response.end("<html>"), "bad_reply", 1],
  ["an empty body", (_, response) => response.end(), "bad_reply", 1],
  ["JSON of another shape", () => ({ n: "1" }), "bad_reply", 1],
  ["a body over the cap", () => ({ n: 1, pad: "x".repeat(2 ** 20) }), "bad_reply", 1],
  [
    "a small body that inflates past the cap",
    (_, response) =>
      response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(`{"n":1}${" ".repeat(2 ** 21)}`)),
    "bad_reply",
    1,
  ],
])("%s is an error as data, after at most one retry", async (_, handler, error, attempts) => {
  const { reply, requests } = await get(handler);
  expect(reply).toEqual({ error, message: expect.stringContaining("Example") });
  expect(JSON.stringify(reply)).not.toContain("hunter2");
  expect(requests).toHaveLength(attempts);
});

test.each<[string, Handler]>([
  ["never answers", () => {}],
  ["stops half-way through the body", (_, response) => void response.write('{"n"')],
])("a service that %s times out", async (_, handler) => {
  expect((await get(handler, { timeoutMs: 100 })).reply).toMatchObject({ error: "service_timeout" });
});

test("the retry's success is the result", async () => {
  let seen = 0;
  const { reply } = await get((...args) => (seen++ === 0 ? status(429)(...args) : { n: 2 }));
  expect(reply).toEqual({ data: { n: 2 } });
});

test("an abort ends the request, with no retry", async () => {
  const controller = new AbortController();
  let seen = 0;
  const abort = () => {
    seen += 1;
    controller.abort();
  };
  await expect(get(abort, {}, controller.signal)).rejects.toThrow(/abort/i);
  expect(seen).toBe(1);
});

test.each(["localhost:8080", "file:///tmp/x", "", "http://user:pass@127.0.0.1"])("%j is no base URL", (text) => {
  expect(() => serviceUrl("Example", text)).toThrow(/must begin with http/);
});
