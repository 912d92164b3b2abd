// The service as real processes: its runs against bare commits, its memory under load, and a second worker's gain.
import { setTimeout as sleep } from "node:timers/promises";
import { openStore } from "../dist/store/index.js";
import { eachDatabase } from "./databases.mjs";
import { interleave, printRatio, printSides } from "./measure.mjs";
import { AGENT, bareCommits, post, start as startCommand } from "./service-parts.mjs";

const LIMITS = ["--port", "0", ...["--ip-rate", "--user-rate", "--max-queue"].flatMap((flag) => [flag, "1000000"])];
LIMITS.push("--user-daily-tokens", "1000000000", "--daily-tokens", "1000000000");
const CLIENTS = 64;
/** What a run cannot do without: accepting, taking and releasing it, two for each of 3 requests, and two for the write. */
const COMMITS = 11;

const start = (db, command, ...flags) => startCommand(db, command, AGENT, ...flags);

function inParallel(lanes, count, work) {
  let left = count;
  const lane = async () => {
    while (left-- > 0) await work();
  };
  return Promise.all(Array.from({ length: lanes }, lane));
}

async function perSecond(count, work) {
  const started = performance.now();
  await work(count);
  return (count * 1000) / (performance.now() - started);
}

/** A new database, with the ways to load it and to see how its runs went. */
async function setting(create) {
  const db = await create();
  const store = await openStore(db);
  const key = await store.keys.create({ user: "ann", role: "user" });
  const ask = (url, wait) => post(`${url}/v1/runs`, key, { agent: "bench", query: `${wait} ms` });
  return {
    db,
    store,
    submit: ({ url }, count, wait) => inParallel(CLIENTS, count, () => ask(url, wait)),
    async ended() {
      const open = "SELECT 1 FROM checkrein.runs WHERE status IN ('queued', 'running') LIMIT 1";
      while ((await store.db.all(open)).length > 0) await sleep(20);
    },
    async close() {
      const rows = await store.db.all("SELECT result FROM checkrein.runs");
      const answers = rows.map(({ result }) => JSON.parse(JSON.parse(result).answer));
      if (!answers.every(({ paid }) => paid)) throw new Error("A run did not make its refund.");
      await store.close();
      return answers;
    },
  };
}

async function throughput({ name, create }) {
  const { db, submit, ended, close } = await setting(create);
  const [server, bare] = [await start(db, "serve", ...LIMITS), await bareCommits(await create())];
  const sides = {
    "runs, from POST to answer": () => perSecond(600, (count) => submit(server, count, 0).then(ended)),
    "bare commits, one after another": () => perSecond(2000, (count) => inParallel(1, count, bare.commit)),
  };
  if (name === "PostgreSQL") {
    sides["bare commits, on 10 connections"] = () => perSecond(3000, (count) => inParallel(10, count, bare.commit));
  }
  const results = await interleave(sides, { rounds: 5, warmUp: 2 });
  await Promise.all([server.stop(), bare.close()]);
  await close();

  console.log(name);
  printSides(results, "a second");
  const [runs, serial, parallel] = Object.values(results).map(({ median }) => median);
  printRatio("runs against what bare commits allow", (runs * COMMITS) / serial, { atLeast: 0.5 });
  if (parallel) printRatio("the same, against 10 connections", (runs * COMMITS) / parallel);
}

async function inFlight({ name, create }) {
  const { db, submit, ended, close } = await setting(create);
  const front = await start(db, "serve", "--no-worker", ...LIMITS);
  await submit(front, 1500, 200);
  await front.stop();
  const server = await start(db, "serve", "--concurrency", "500", ...LIMITS);
  await ended();
  await server.stop();
  const answers = await close();
  const [peak, megabytes] = ["peak", "megabytes"].map((key) => Math.round(Math.max(...answers.map((one) => one[key]))));
  const verdict = peak >= 500 && megabytes < 400 ? "met" : "MISSED";
  console.log(`=> ${name}: ${peak} runs in flight in ${megabytes} MB  target 500 in under 400 MB: ${verdict}`);
}

async function scaling({ create }) {
  const { db, submit, ended, close } = await setting(create);
  const processes = [await start(db, "serve", "--no-worker", ...LIMITS)];
  const rates = [];
  for (const workers of [1, 2]) {
    processes.push(await start(db, "worker", "--concurrency", "10"));
    await submit(processes[0], 10 * workers, 200).then(ended);
    rates.push(await perSecond(80 * workers, (count) => submit(processes[0], count, 200).then(ended)));
    console.log(`${workers} × 10 at once, 200 ms a turn: ${rates.at(-1).toFixed(1)} runs a second`);
  }
  await Promise.all(processes.map(({ stop }) => stop()));
  await close();
  printRatio("two workers against one", rates[1] / rates[0], { atLeast: 1.8 });
}

await eachDatabase(async (database) => {
  await throughput(database);
  await inFlight(database);
  if (database.name === "PostgreSQL") await scaling(database);
  console.log();
});
