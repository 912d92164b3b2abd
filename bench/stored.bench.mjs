// What a stored conversation costs: a write against the two commits that it needs, and a late step against an early one.
import { DatabaseSync } from "@photostructure/sqlite";
import { createGuard, parsePolicy } from "checkrein";
import { postgresLedger, sqliteLedger } from "checkrein/store";
import pg from "pg";
import { eachDatabase } from "./databases.mjs";
import { interleave, printRatio, printSides } from "./measure.mjs";

const CALLS = 10;
const LONG = 10_000;
const policy = parsePolicy(`
version: 1
name: shop
tools:
  get_order: { effect: read, remember: [{ as: orders, key: result.id }] }
  refund:
    needs: { order: "orders[args.id]" }
    rules: [{ id: covered, says: No more than the order., require: args.amount <= order.total }]
    limits: [{ id: total, says: A total., sum: args.amount, max: 1000000000 }]
`);
const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const id = { type: "string" };
const tools = [
  { name: "get_order", input: object({ id }), execute: (args) => ({ id: args.id, total: 1e6 }) },
  { name: "refund", input: object({ id, amount: { type: "number" } }), execute: () => ({ refunded: true }) },
];
const context = { user: "u1" };
let amount = 0;

async function call(conversation, name, args) {
  const outcome = await conversation.call(name, args);
  if (outcome.status !== "ok") throw new Error(`A call ended as ${JSON.stringify(outcome)}.`);
}

const refund = (conversation) => call(conversation, "refund", { id: "A0", amount: ++amount });

/** A conversation of this many calls, half of them reads that each remember a new fact. */
async function filled(guard, name, calls) {
  const conversation = await guard.load(name, { context });
  for (let n = 0; n < calls / 2; n += 1) {
    if (n % 5 === 0) await conversation.user(`Please refund order A${n}.`);
    await call(conversation, "get_order", { id: `A${n}` });
    await refund(conversation);
  }
  return conversation;
}

async function microsEach(items, work) {
  const started = performance.now();
  for (const item of items) await work(item);
  return ((performance.now() - started) * 1000) / items.length;
}

/** Commits one row of the size of a step's events, as durably as the ledger does. */
async function bareCommitter(name, location) {
  const body = "x".repeat(500);
  if (name === "SQLite") {
    const db = new DatabaseSync(location);
    db.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; CREATE TABLE bare (id integer PRIMARY KEY, body text)");
    const insert = db.prepare("INSERT INTO bare (body) VALUES (?)");
    return { commit: async () => insert.run(body), close: () => db.close() };
  }
  const pool = new pg.Pool({ connectionString: location });
  await pool.query("CREATE TABLE bare (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text)");
  return { commit: () => pool.query("INSERT INTO bare (body) VALUES ($1)", [body]), close: () => pool.end() };
}

await eachDatabase(async ({ name, create }) => {
  const location = await create();
  const ledger = (name === "SQLite" ? sqliteLedger : postgresLedger)(location);
  const guard = createGuard({ tools, policy, ledger });
  const times = Array.from({ length: CALLS });

  await filled(guard, "long", LONG);
  await filled(guard, "writes", 2);
  // A conversation that this process began knows all of its records, and would never have to read one.
  const conversation = await guard.load("writes");
  const bare = await bareCommitter(name, location);
  const [write, commits] = [`${name}, a stored write`, `${name}, two bare commits`];
  const writes = await interleave(
    {
      [write]: () => microsEach(times, () => refund(conversation)),
      [commits]: () => microsEach(times, () => bare.commit().then(bare.commit)),
    },
    { warmUp: 40, rounds: 100 },
  );
  await bare.close();
  printSides(writes, "µs, wall clock");
  printRatio(`${write} against two bare commits`, writes[write].median / writes[commits].median, { atMost: 1.5 });

  let count = 0;
  const step = async (chat) => refund(await guard.load(chat, { context }));
  const [early, late] = [`${name}, load and write at call 10`, `${name}, load and write at call 10,000`];
  const steps = await interleave(
    {
      async [early]() {
        const chats = times.slice(0, 3).map(() => `short-${++count}`);
        await Promise.all(chats.map((chat) => filled(guard, chat, 10)));
        return microsEach(chats, step);
      },
      [late]: () => microsEach(times.slice(0, 3), () => step("long")),
    },
    { rounds: 40 },
  );
  printSides(steps, "µs, wall clock");
  printRatio(`${name}, call 10,000 against call 10`, steps[late].median / steps[early].median, { atMost: 1.5 });
  await ledger.close();
});
