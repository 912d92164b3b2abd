import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createAnthropic as createAnthropic4 } from "@ai-sdk/anthropic-v4";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenAICompatible as createOpenAICompatible4 } from "@ai-sdk/openai-compatible-v4";
import { createOpenAI as createOpenAI4 } from "@ai-sdk/openai-v4";
import { expect, onTestFinished } from "vitest";
import type { ModelRequest } from "../core/index.js";
import { type AiSdkOptions, fromAiSdk } from "./index.js";
import { type Api, eventsOf, type Reply, type Untyped } from "./streams.fixture.js";
import { checkRequest } from "./strict.fixture.js";

const local = { name: "local", includeUsage: true };

/** The real provider packages, of both specifications. */
export const PACKAGES = [
  { name: "anthropic v3", api: "messages", create: (to) => createAnthropic(to)("claude-sonnet-4-5") },
  { name: "anthropic v4", api: "messages", create: (to) => createAnthropic4(to)("claude-sonnet-4-5") },
  { name: "openai responses v3", api: "responses", create: (to) => createOpenAI(to).responses("gpt-5") },
  { name: "openai responses v4", api: "responses", create: (to) => createOpenAI4(to).responses("gpt-5") },
  { name: "openai chat v3", api: "chat", create: (to) => createOpenAI(to).chat("gpt-4o") },
  { name: "openai chat v4", api: "chat", create: (to) => createOpenAI4(to).chat("gpt-4o") },
  { name: "compatible v3", api: "chat", create: (to) => createOpenAICompatible({ ...to, ...local })("qwen3:8b") },
  { name: "compatible v4", api: "chat", create: (to) => createOpenAICompatible4({ ...to, ...local })("qwen3:8b") },
] as { name: string; api: Api; create(to: { baseURL: string; apiKey: string }): Untyped }[];

export type Package = (typeof PACKAGES)[number];
export const packages = (name: RegExp) => PACKAGES.filter((one) => name.test(one.name));

export type Turn =
  | Reply
  /** `drop` breaks the connection after the events, in place of ending it. */
  | { events: unknown[]; drop?: boolean }
  | { status: number; body?: unknown; headers?: Record<string, string> }
  | { handle(response: ServerResponse): void };

export const sse = (event: Untyped) =>
  `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

/**
 * A server for the three APIs that plays `turns`, repeating the last. It answers 400, and fails the test, when a
 * request breaks the API's rules or, unless `appendOnly` is off, changes anything that an earlier one sent.
 */
export async function loopback(turns: Turn[] | ((body: Untyped) => Turn), { appendOnly = true } = {}) {
  const requests: Untyped[] = [];
  const headers: Untyped[] = [];
  const refused: string[] = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const api = { "/v1/messages": "messages", "/v1/chat/completions": "chat", "/v1/responses": "responses" }[
      request.url ?? ""
    ] as Api;
    try {
      checkRequest(api, body);
      if (appendOnly && requests.length > 0) checkPrefix(requests.at(-1), body);
    } catch (error) {
      refused.push(String(error));
      return play(
        { status: 400, body: { error: { type: "invalid_request_error", message: String(error) } } },
        api,
        response,
      );
    }
    requests.push(body);
    headers.push(request.headers);
    play(Array.isArray(turns) ? (turns[requests.length - 1] ?? turns.at(-1)) : turns(body), api, response);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close().closeAllConnections();
    expect(refused).toEqual([]);
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const model = (from: Package, options?: AiSdkOptions) =>
    fromAiSdk(from.create({ baseURL: url, apiKey: "test-key" }), options);
  return { url, requests, headers, model };
}

/** A request's conversation as one list, with Anthropic's blocks taken out of their messages. */
export function itemsOf(body: Untyped): Untyped[] {
  if (body.input) return body.input;
  return body.messages.flatMap(({ role, content, ...rest }) =>
    Array.isArray(content) ? content.map((block) => ({ role, ...block })) : [{ role, content, ...rest }],
  );
}

/** The calls and results of a request, in one form for every API. */
export function sentCalls(body: Untyped) {
  const items = itemsOf(body);
  return items
    .flatMap((item) => item.tool_calls ?? (/^(tool_use|function_call)$/.test(item.type) ? [item] : []))
    .map((call) => {
      const id = call.call_id ?? call.id;
      const { name, input, arguments: text } = call.function ?? call;
      const answer = items.findLast((item) => (item.tool_use_id ?? item.tool_call_id ?? item.call_id) === id);
      return {
        id,
        name,
        input: input ?? JSON.parse(text),
        result: answer.content ?? answer.output,
        isError: answer.is_error,
      };
    });
}

function checkPrefix(before: Untyped, now: Untyped): void {
  // Cache marks move from one request to the next, and are no part of what is cached.
  const unmarked = (body: Untyped) => itemsOf(body).map(({ cache_control: _, ...item }) => item);
  expect([now.system, now.tools]).toEqual([before.system, before.tools]);
  expect(unmarked(now).slice(0, itemsOf(before).length)).toEqual(unmarked(before));
}

function play(turn: Turn, api: Api, response: ServerResponse): void {
  if ("handle" in turn) {
    turn.handle(response);
  } else if ("status" in turn) {
    response.writeHead(turn.status, { "content-type": "application/json", ...turn.headers });
    response.end(typeof turn.body === "string" ? turn.body : JSON.stringify(turn.body));
  } else {
    const text = ("events" in turn ? turn.events : eventsOf(api, turn)).map(sse).join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    if ("drop" in turn) response.write(text, () => response.destroy());
    else response.end(api === "chat" ? `${text}data: [DONE]\n\n` : text);
  }
}

export const GEOCODE = {
  name: "geocode",
  description: "Finds a city.",
  input: { type: "object", properties: { city: { type: "string" } }, required: ["city"] },
};

export function request(more: Partial<ModelRequest> = {}): ModelRequest {
  const messages = [{ role: "user", text: "Weather in Oslo?" }] as const;
  return { messages, tools: [GEOCODE], maxOutputTokens: 4096, signal: new AbortController().signal, ...more };
}
