import { defineTool, parsePolicy } from "checkrein";
import { expect, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { openStore } from "../../../store/index.js";
import { serveAgents, serveDecisions } from "../agents.js";
import { ROUTES } from "../contract/routes.js";
import { Problem } from "../contract/schemas.js";
import { startService } from "../service.js";
import { API_DEFAULTS, WORKER_DEFAULTS } from "../settings.js";

export const POLICY = `version: 1
name: shop
constants: { most: 500 }
tools:
  look:
    effect: read
    remember: [{ as: seen, key: args.order }]
  refund:
    timeout: 20s
    needs: { order: "seen[args.order]" }
    rules:
      - { id: ceiling, says: One refund is at most 500., require: args.amount <= most }
      - { id: large, says: A person approves more than 100., require: args.amount <= 100, otherwise: ask }
      - { id: whole, says: Refunds are whole., require: "round(args.amount, 0) == args.amount", mode: shadow }
    limits:
      - { id: total, says: An order gives back at most 600., sum: args.amount, per: args.order, across: all, max: 600 }
  finish: { effect: read }
`;

export const call = (name: string, args: unknown) => ({ name, args });
export const look = (order = "A") => call("look", { order });
export const refund = (amount: number, order = "A") => call("refund", { order, amount });

/** A query that is the model's script: each turn is text, a call or a list of calls. Then it says how the last call ended. */
export const script = (...turns: unknown[]) => JSON.stringify(turns);

/** It keeps no state, so it plays on in any process from whatever history it is shown. */
export function playingModel(beforeTurn = async (_request) => {}) {
  return {
    name: "playing",
    prices: { input: 1000, output: 1000 },
    async generate(request) {
      await beforeTurn(request);
      const { messages } = request;
      const start = messages.findLastIndex((message) => message.role === "user" && !message.correction);
      const { text } = messages[start];
      const played = messages.slice(start).filter(({ role }) => role === "assistant").length;
      const last = messages.at(-1).results?.at(-1).text ?? `Heard ${text}`;
      const turn = (text.startsWith("[") ? JSON.parse(text)[played] : undefined) ?? last;
      const parts = [turn].flat().map((part) => {
        if (typeof part === "string") return { type: "text", text: part };
        return { type: "call", name: part.name, arguments: JSON.stringify(part.args) };
      });
      return { parts, stop: "end", usage: { inputTokens: 90, outputTokens: 10 } };
    },
  };
}

/** An agent whose tools note what they did. A test can pause or break the model and the tools through `hooks`. */
export function shop(policy = POLICY, name = "shop") {
  const paid: number[] = [];
  const hooks = {
    model: async (_request) => {},
    look: async (): Promise<unknown> => ({ total: 600 }),
    refund: async (_context) => {},
  };
  const tools = [
    defineTool({ name: "look", input: z.object({ order: z.string() }), execute: () => hooks.look() }),
    defineTool({
      name: "refund",
      input: z.object({ order: z.string(), amount: z.number() }),
      async execute({ amount }, context) {
        paid.push(amount);
        await hooks.refund(context);
        return { paid: amount, to: context.context.user };
      },
    }),
    defineTool({ name: "finish", input: z.object({ answer: z.string() }), execute: (args) => args }),
  ];
  const model = playingModel((request) => hooks.model(request));
  return { paid, hooks, agent: { name, tools, model, policy: parsePolicy(policy) } };
}

/** A hook that waits until the test opens it. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const wait = vi.fn(() => opened);
  onTestFinished(open);
  return { wait, open, reached: (times = 1) => eventually(() => expect(wait).toHaveBeenCalledTimes(times)) };
}

export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 30_000, interval: 15 });
}

/** Someone's view of the API. Every JSON reply is checked against its route's schema. */
export function client(url: string, key?: string) {
  const raw = (method: string, path: string, body?: unknown, headers = {}) =>
    fetch(url + path, {
      method,
      headers: { ...(key && { Authorization: `Bearer ${key}` }), ...headers },
      body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
  async function send(method: string, path: string, body?: unknown, headers = {}) {
    const response = await raw(method, path, body, { Accept: "application/json", ...headers });
    const text = await response.text();
    const type = response.headers.get("Content-Type") ?? "";
    const json = /^application\/(problem\+)?json/.test(type) ? JSON.parse(text) : undefined;
    const route = Object.values(ROUTES).find(
      (one) => one.method === method && new RegExp(`^${one.path.replace(/:\w+/, "[^/]+")}(\\?|$)`).test(path),
    );
    if (!response.ok) expect([type, Problem.parse(json).status]).toEqual(["application/problem+json", response.status]);
    else if (route?.response) expect(route.response.parse(json)).toEqual(json);
    return { status: response.status, headers: response.headers, json, text };
  }
  const get = (path: string, headers = {}) => send("GET", path, undefined, headers);
  const post = (path: string, body?: unknown, headers = {}) => send("POST", path, body, headers);
  const submit = (query: string, more = {}, headers = {}) =>
    post("/v1/runs", { agent: "shop", query, ...more }, headers);
  const until = (id: string, wanted?: string) =>
    eventually(async () => {
      const { json } = await get(`/v1/runs/${id}`);
      if (wanted) expect(json.status).toBe(wanted);
      else expect(["queued", "running"]).not.toContain(json.status);
      return json;
    });
  /** Asks, and gives the run once it has ended or is held. */
  async function ask(query: string, more = {}) {
    const { status, json } = await submit(query, more);
    expect(status, json.detail).toBe(202);
    return until(json.id);
  }
  const events = async (id: string) => (await get(`/v1/runs/${id}/events`)).json.data;
  return { key, raw, send, get, post, submit, until, ask, events };
}

/** A service on a free loopback port, with the users ann and bob, an approver and an admin. It ends with the test. */
export async function testService(
  location: string,
  { shops = [shop()], worker = {} as object | false, decisions = undefined as object | undefined, ...settings } = {},
) {
  const store = await openStore(location);
  const logged: string[] = [];
  const agents = serveAgents(
    shops.map(({ agent }) => agent),
    store.ledger,
  );
  const service = await startService({
    store,
    agents,
    decisions: decisions && serveDecisions(parsePolicy(decisions.policy), decisions.tools, store.ledger),
    host: "127.0.0.1",
    port: 0,
    settings: { ...API_DEFAULTS, readRate: 1e9, ...settings },
    worker: worker ? { ...WORKER_DEFAULTS, ...worker } : undefined,
    log: (message) => logged.push(message),
  });
  let stopping: Promise<number> | undefined;
  const stop = (ms = 0) => {
    stopping ??= service.stop(ms).finally(() => store.close());
    return stopping;
  };
  onTestFinished(async () => void (await stop()));
  const as = async (user: string, role = "user") => client(service.url, await store.keys.create({ user, role }));
  const [ann, bob, approver, admin] = await Promise.all([
    as("ann"),
    as("bob"),
    as("pat", "approver"),
    as("root", "admin"),
  ]);
  const pending = async (kind = "approvals") => (await approver.get(`/v1/${kind}`)).json.data;
  const used = async () => (await admin.get("/v1/limits")).json.data[0].counters[0]?.used ?? 0;
  const anyone = client(service.url);
  return {
    ...shops[0],
    agents,
    store,
    url: service.url,
    logged,
    stop,
    as,
    ann,
    bob,
    approver,
    admin,
    anyone,
    pending,
    used,
  };
}
