import { createServer } from "node:net";
import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { fromAiSdk } from "./index.js";
import { loopback, PACKAGES, packages, request, sse, type Turn } from "./loopback.fixture.js";
import { eventsOf } from "./streams.fixture.js";

const failure = (reply: Promise<unknown>) =>
  reply.then(
    () => expect.unreachable(),
    (error) => error,
  );
const body = (type: string, message = "No.", more = {}) => ({ type: "error", error: { type, message, ...more } });

/** As SGLang, vLLM and gateways send them, and whether a retry may help. */
const CHAT_REFUSALS = [
  [{ error: { type: "BadRequestError", message: "Too long.", code: 400 } }, false],
  [{ error: { message: "Too long.", code: "413" } }, false],
  [{ object: "error", type: "BadRequestError", message: "Too long.", code: 400 }, false],
  [{ error: { message: "Too long.", code: 429 } }, true],
];

describe.each(PACKAGES)("$name", (from) => {
  const fail = async (turn: Turn, options = {}) =>
    failure((await loopback([turn])).model(from, options).generate(request()));

  test("408, 409, 429 and 5xx ask for a retry, other statuses do not, and none is charged", async () => {
    const retried = [408, 409, 429, 500, 502, 503, 529];
    for (const status of [...retried, 400, 403, 404, 413, 422]) {
      const error = await fail({ status, body: body("some_error") });
      expect(error).toMatchObject({ name: "ModelError", message: `HTTP ${status}: No.`, billed: false });
      expect(error.retryable).toBe(retried.includes(status));
    }
  });

  test("Retry-After is read as seconds, milliseconds or a date", async () => {
    const wait = async (headers) => (await fail({ status: 429, body: "", headers })).retryAfterMs;
    expect(await wait({ "retry-after": "7" })).toBe(7000);
    expect(await wait({ "retry-after": "7", "retry-after-ms": "250" })).toBe(250);
    expect(await wait({ "retry-after": new Date(Date.now() + 600_000).toUTCString() })).toBeGreaterThan(500_000);
    expect(await wait({ "retry-after": "-1" })).toBeUndefined();
  });

  test("an account that is out of money is not retried", async () => {
    const capped = body("rate_limit_error", "Cap.", { details: { error_code: "enforced_spend_limit_reached" } });
    expect((await fail({ status: 429, body: capped })).retryable).toBe(false);
    expect((await fail({ status: 429, body: body("insufficient_quota") })).retryable).toBe(false);
    expect((await fail({ status: 500, body: "", headers: { "x-should-retry": "false" } })).retryable).toBe(false);
  });

  test("an error inside a stream voids the turn and is charged, wherever it comes", async () => {
    const events = eventsOf(from.api, { blocks: [{ text: "Oslo is" }] });
    const event = (type: string) => ({ ...body(type, "Busy.", { code: type }), sequence_number: 1 });
    for (const at of [0, 3]) {
      const busy = await fail({ events: events.toSpliced(at, 0, event("overloaded_error")) });
      expect(busy).toMatchObject({ message: "The stream failed: Busy.", retryable: true, billed: true });
      expect((await fail({ events: events.toSpliced(at, 0, event("invalid_request_error")) })).retryable).toBe(false);
    }
  });

  test.each([
    [body("invalid_request_error", "Too long."), false],
    [body("rate_limit_error", "Too long."), true],
    ...(from.api === "chat" ? CHAT_REFUSALS : []),
  ])("the refusal %j inside a stream is charged only after output", async (event, retryable) => {
    const events = eventsOf(from.api, { blocks: [{ text: "Oslo is" }] });
    const early = await fail({ events: [event] });
    expect(early).toMatchObject({ message: "The stream failed: Too long.", retryable, billed: false });
    expect(await fail({ events: events.toSpliced(-2, 0, event) })).toMatchObject({ retryable, billed: true });
  });

  test("Gemini's wait is read from the body, of an HTTP error or inside a stream", async () => {
    const details = [{ "@type": "google.rpc.QuotaFailure" }, { "@type": "google.rpc.RetryInfo", retryDelay: "34.5s" }];
    const error = { code: 429, message: "Quota.", status: "RESOURCE_EXHAUSTED", details };
    for (const turn of [
      { status: 429, body: { error } },
      { status: 429, body: [{ error }] },
      // OpenAI's package drops the details of an error that opens a stream.
      ...(/compatible/.test(from.name) ? [{ events: [{ error }] }] : []),
    ]) {
      expect(await fail(turn)).toMatchObject({ retryable: true, retryAfterMs: 34_500, billed: false });
    }
  });

  test("a chunk that is not JSON voids a reply that otherwise ends well", async () => {
    const lines = eventsOf(from.api, { blocks: [{ text: "Hi" }] }).map(sse);
    const error = await fail({
      status: 200,
      body: lines.toSpliced(3, 0, "data: {oops\n\n").join(""),
      headers: { "content-type": "text/event-stream" },
    });
    expect(error).toMatchObject({ message: "The stream failed: a chunk could not be read", retryable: true });
  });

  test("a web page in place of a stream points at the base URL", async () => {
    const error = await fail({ status: 200, body: "<html></html>", headers: { "content-type": "text/html" } });
    expect(error).toMatchObject({ message: expect.stringContaining("Check the base URL"), retryable: false });
  });

  test("a 404 that is not the API's own names the address", async () => {
    const error = await fail({ status: 404, body: "404 page not found" });
    expect(error.message).toMatch(/^HTTP 404: .* at http:\/\/127.*check the base URL/);
  });

  test("a stream whose first event cannot be read is charged", async () => {
    const error = await fail({ events: [{ type: "message_start", choices: 1 }] });
    expect(error).toMatchObject({ name: "ModelError", billed: true });
  });

  test("no key is anywhere in an error", async () => {
    const known = `sk-ant-api03-${"aB3dE9".repeat(15)}`;
    const errors = [
      await fail({ status: 401, body: body("authentication_error", "Wrong key test-key") }),
      await fail({ status: 403, body: body("permission_error", `Wrong key ${known}`) }),
      await fail({ status: 403, body: body("permission_error", "Wrong key test-key") }, { secrets: ["test-key"] }),
      await fail({ status: 500, body: body("api_error", "At https://me:test-key@proxy/v1?key=test-key") }),
      await fail({ blocks: [] }, { headers: { authorization: "test-key\nmore" } }),
    ];
    expect(inspect(errors, { depth: null, showHidden: true })).not.toMatch(/test-key|aB3dE9/);
  });

  test("an abort ends the wait and closes the connection", async () => {
    const controller = new AbortController();
    let closed: Promise<unknown> | undefined;
    const server = await loopback([
      {
        handle(response) {
          closed = new Promise((resolve) => response.on("close", resolve));
          const start = eventsOf(from.api, { blocks: [{ text: "Oslo" }] }).slice(0, 3);
          response.write(start.map(sse).join(""), () => setTimeout(() => controller.abort(new Error("Enough.")), 20));
        },
      },
    ]);
    await expect(server.model(from).generate(request({ signal: controller.signal }))).rejects.toThrow("Enough.");
    await closed;
  });
});

test("a server that is not running is named, retried and not charged", async () => {
  const server = createServer();
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const baseURL = `http://127.0.0.1:${server.address().port}/v1`;
  await new Promise((resolve) => server.close(resolve));
  const error = await failure(
    fromAiSdk(packages(/compatible/)[0].create({ baseURL, apiKey: "k" })).generate(request()),
  );
  expect(error).toMatchObject({
    message: expect.stringContaining(`Could not reach ${baseURL}`),
    retryable: true,
    billed: false,
  });
});

test.each([
  [{ error: 'model "x" not found' }, 'HTTP 404: model "x" not found'],
  [{ detail: "Not Found" }, "HTTP 404: Not Found"],
  [[{ error: { code: 404, message: "No such model." } }], "HTTP 404: No such model."],
  ["<html>nginx</html>", expect.stringMatching(/^HTTP 404: Not Found at \S+ \(check the base URL\)$/)],
])("the error body %j reads as one line", async (sent, message) => {
  const server = await loopback([{ status: 404, body: sent }]);
  await expect(server.model(packages(/compatible/)[0]).generate(request())).rejects.toMatchObject({ message });
});

test("a short key is hidden without spoiling the words that hold its letters", async () => {
  const server = await loopback([{ status: 403, body: body("permission_error", "The key k is unknown.") }]);
  const reply = server.model(PACKAGES[0], { secrets: ["k"] }).generate(request());
  await expect(reply).rejects.toThrow("The key [redacted] is unknown.");
});
