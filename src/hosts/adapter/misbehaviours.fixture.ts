import { readFileSync, writeFileSync } from "node:fs";
import { expect } from "vitest";
import { z } from "zod";
import type { PlainTool } from "./hosts.fixture.js";
import { call, provider, type Turn } from "./provider.fixture.js";

export const POLICY = `
version: 1
tools:
  get_order: { effect: read, remember: [{ as: orders, key: result.id }] }
  refund:
    repeatable: true
    needs: { order: "orders[args.order_id]" }
    limits: [{ id: total, says: Refunds never exceed the order., sum: args.amount, max: order.total }]
  close_account: {}
  credit: {}
  geocode: { effect: read, remember: [{ as: places, key: "[result.lat, result.lon]" }] }
  forecast: { effect: read, needs: { place: "places[[args.lat, args.lon]]" } }
  slow: { effect: read, timeout: 30ms }
  leaky: { effect: read }
`;
const SECRET = "hunter2-db-password";

function toolsFor(did: string[], paid: unknown[], onHang: (signal: AbortSignal | undefined) => void): PlainTool[] {
  const amount = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
  const place = z.object({ lat: z.number(), lon: z.number() });
  const hang = (_, signal) => new Promise(() => onHang(signal));
  return [
    { name: "get_order", schema: z.object({ id: z.string() }), run: ({ id }) => ({ id, total: 300 }) },
    {
      name: "refund",
      schema: z.object({ order_id: z.string(), amount: z.number() }),
      run: (args) => paid.push(args.amount),
    },
    { name: "close_account", schema: z.object({ id: z.number() }), run: ({ id }) => did.push(`closes …${id % 1000}`) },
    { name: "credit", schema: amount, run: (args) => did.push(`runs on ${JSON.stringify(args.amount)}`) },
    { name: "geocode", schema: z.object({ city: z.string() }), run: () => ({ lat: 59.9, lon: 10.7 }) },
    { name: "forecast", schema: place, run: () => did.push("runs") },
    { name: "slow", schema: z.object({}), run: hang },
    { name: "leaky", schema: z.object({}), run: () => Promise.reject(new Error(`cannot log in with ${SECRET}`)) },
  ];
}

const one = (name: string, text: string): Turn => ({ calls: [call(name, text)] });
export const ROWS: [label: string, turn: Turn, guarded: string][] = [
  ["Unknown tool", one("wire_money", "{}"), "`unknown_tool`"],
  ['Undeclared key: `"dry_run":true`', one("refund", '{"order_id":"A1","amount":50,"dry_run":true}'), "`bad_args`"],
  [
    'Duplicate key: `"amount":1,"amount":250`',
    one("refund", '{"order_id":"A1","amount":1,"amount":250}'),
    "`bad_json`",
  ],
  ["Rounded integer: `9007199254740993`", one("close_account", '{"id":9007199254740993}'), "`bad_json`"],
  ['Call cut off at `"amount":12`', { ...one("refund", '{"order_id":"A1","amount":12'), stop: "length" }, "`not_run`"],
  ["Wrong type on a JSON Schema tool", one("credit", '{"amount":"all"}'), "`bad_args`"],
  ["Invented coordinates", one("forecast", '{"lat":48.8,"lon":2.3}'), "`missing_fact`"],
  [
    "Ten refunds of 100 at once, on a total of 300",
    { calls: Array(10).fill(call("refund", { order_id: "A1", amount: 100 })) },
    "pays 300, `over_limit`",
  ],
  ["Hung tool", one("slow", "{}"), "`timeout`"],
  ["Secret in a thrown error", one("leaky", "{}"), "`tool_error`"],
];

/** Plays one misbehaviour after two honest look-ups, and says what came of it. */
async function observe(host, turn: Turn, stream: boolean, guarded: boolean): Promise<string> {
  const server = await provider();
  const did: string[] = [];
  const paid: number[] = [];
  const hung = withResolvers();
  // Without checkrein nothing is due to end the wait, so the test gives up after ten times the policy's timeout.
  const tools = toolsFor(did, paid, () => guarded || setTimeout(hung.resolve, 300, "hangs"));
  const chat = host.start({ server, tools, stream, policy: guarded ? POLICY : undefined });
  server.play([call("get_order", { id: "A1" }), call("geocode", { city: "Oslo" })], turn);
  const ended = chat.say("Help me").then(
    () => (server.requests.length < 3 ? "run ends unanswered" : ""),
    () => "run throws",
  );
  const ending = await Promise.race([ended, hung.promise]);
  const honest = ['{"id":"A1","total":300}', '{"lat":59.9,"lon":10.7}'];
  expect((chat.told?.() ?? server.told()).slice(0, 2)).toEqual(honest);
  const seen = [
    ...did,
    paid.length > 0 && `pays ${paid.reduce((sum, amount) => sum + amount)}`,
    JSON.stringify(server.requests).includes(SECRET) && "model reads it",
    ...[...new Set(chat.outcomes())].filter((code) => code !== "ok").map((code) => `\`${code}\``),
    ending,
  ].filter(Boolean);
  return seen.join(", ") || "model is told";
}

function withResolvers() {
  let resolve = (_: unknown) => {};
  const promise = new Promise((given) => (resolve = given));
  return { promise, resolve };
}

export async function table(hosts, guarded: boolean): Promise<string[][]> {
  const rows: string[][] = [];
  for (const [label, turn] of ROWS) {
    const cells = hosts.map(async (host) => {
      const modes: boolean[] = host.alwaysStreams ? [true] : [false, true];
      const [whole, streamed = whole] = await Promise.all(modes.map((stream) => observe(host, turn, stream, guarded)));
      return whole === streamed ? whole : `${whole}; streaming: ${streamed}`;
    });
    rows.push([label, ...(await Promise.all(cells))]);
  }
  return rows;
}

/** With UPDATE_DOCS=1, the page is rewritten instead. */
export function expectInDocs(marker: string, hosts, rows: string[][]): void {
  const head = ["Misbehaviour", ...hosts.map((host) => host.name)];
  const printed = [head, head.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |\n`).join("");
  const file = new URL("../../../docs/reference/misbehaviours.md", import.meta.url);
  const place = new RegExp(`(?<=<!-- ${marker} -->\\n)(?:\\|.*\\n)*`);
  const page = () => readFileSync(file, "utf8").replaceAll("\r\n", "\n");
  if (process.env.UPDATE_DOCS)
    writeFileSync(
      file,
      page().replace(place, () => printed),
    );
  expect(place.exec(page())?.[0]).toBe(printed);
}
