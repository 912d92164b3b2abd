// The routes in a process of their own. A request with `x-halt: n` stops for ever at its nth step, to be killed there.
import { AsyncLocalStorage } from "node:async_hooks";
import { appendFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { loadPolicy } from "checkrein";
import { postgresLedger, sqliteLedger } from "checkrein/store";
import { model } from "./model.mjs";
import { createRoutes } from "./route.mjs";

const [database, payments] = process.argv.slice(2);
const requests = new AsyncLocalStorage();

async function step() {
  const request = requests.getStore();
  request.steps += 1;
  if (request.steps === request.halt) process.send({ halted: request.name });
  if (request.steps >= request.halt) await new Promise(() => {});
}

/** There is a step just before the work, and one just after it. */
const inSteps =
  (work) =>
  async (...args) => {
    await step();
    const value = await work(...args);
    await step();
    return value;
  };

const stored = database.startsWith("postgres:") ? postgresLedger(database) : sqliteLedger(database);
const { chat, approvals } = createRoutes({
  policy: await loadPolicy(fileURLToPath(new URL("policy.yaml", import.meta.url))),
  ledger: {
    durable: true,
    read: (...args) => stored.read(...args),
    commit: inSteps((commit) => stored.commit(commit)),
  },
  model: Object.assign(Object.create(model), { doStream: inSteps(model.doStream) }),
  authenticate: ({ headers }) => ({ user: headers.get("x-user"), isStaff: headers.get("x-user") === "dana" }),
  shop: {
    getOrder: (id) => ({ id, customer: "ann", total: 300 }),
    // This shop ignores idempotency keys, so only the guard keeps a refund from being paid twice.
    refund: inSteps((args) => {
      appendFileSync(payments, `${JSON.stringify(args)}\n`);
      return { refunded: args.amount };
    }),
  },
});

function fetch(request) {
  const halt = Number(request.headers.get("x-halt") ?? Infinity);
  const route = new URL(request.url).pathname === "/chat" ? chat : approvals;
  return requests.run({ name: request.headers.get("x-name"), steps: 0, halt }, route, request);
}
serve({ fetch, port: 0, hostname: "127.0.0.1" }, ({ port }) => process.send({ port }));
process.on("disconnect", () => process.exit());
