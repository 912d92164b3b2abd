import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { scratch } from "../../../../test/cli.js";
import { databases, testStore } from "../../../store/databases.fixture.js";
import { freePort } from "../../../store/postgres.fixture.js";
import { startProcess } from "./process.fixture.js";
import { client } from "./service.fixture.js";

// FAULTS=full is the long version, and FAULT_SEED gives other amounts and victims.
const [RUNS, KILLS] = process.env.FAULTS === "full" ? [200, 24] : [40, 4];
const SEED = Number(process.env.FAULT_SEED ?? 1);
const TOTAL = 300;
const AGENT = fileURLToPath(new URL("faults-agent.fixture.mjs", import.meta.url));

const patiently = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 120_000, interval: 200 });
const sum = (items) => items.reduce((total, { amount }) => total + amount, 0);

test.each(databases().each)(
  "on $name, kills, a frozen worker and a lost database lose no run, repeat no refund and pass no total",
  { timeout: 600_000 },
  async (database) => {
    const numbers = fc.sample(fc.noBias(fc.nat(9999)), { seed: SEED, numRuns: 5000 });
    const below = (bound: number) => numbers.pop() % bound;
    const location = await database.create();
    const postgres = await database.server?.();
    const bank = join(scratch(), "bank.jsonl");
    writeFileSync(bank, "");
    const payments = () =>
      readFileSync(bank, "utf8")
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line));

    const start = (...args: string[]) =>
      startProcess([...args, AGENT, "--db", location, "--concurrency", "4", ...(postgres ? [] : ["--lease", "1"])], {
        env: { BANK: bank },
      });
    const serve = [
      "serve",
      "--no-worker",
      "--port",
      `${await freePort()}`,
      "--user-rate",
      "1000",
      "--ip-rate",
      "1000",
      "--read-rate",
      "100000",
    ];
    let [server, ...workers] = await Promise.all([start(...serve), start("worker"), start("worker"), start("worker")]);
    const { keys, db } = await testStore(location);
    const [ann, admin] = await Promise.all(
      [
        ["ann", "user"],
        ["root", "admin"],
      ].map(async ([user, role]) => client(server.url, await keys.create({ user, role }))),
    );
    const list = (path: string) =>
      patiently(async () => {
        const { status, json } = await admin.get(`/v1/${path}`);
        expect(status).toBe(200);
        return json.data;
      });

    const accepted: Promise<string>[] = [];
    /** Each request is sent until it is acknowledged, as a careful client would. */
    function submit(count: number) {
      for (let left = count; left > 0 && accepted.length < RUNS; left -= 1) {
        const tag = accepted.length;
        const query = JSON.stringify({
          tag,
          order: `order ${Math.floor(tag / 8)}`,
          amount: tag % 5 === 4 ? 101 : 30 + below(70),
        });
        accepted.push(
          patiently(async () => {
            const { status, json } = await ann.submit(query, {}, { "Idempotency-Key": `${tag}` });
            expect(status).toBe(202);
            return json.id;
          }),
        );
      }
    }
    /** Sends more runs, and gives a worker that is in the middle of a refund if one soon is. */
    async function busyWorker() {
      const before = payments().length;
      submit(Math.floor(RUNS / (KILLS + 3)));
      for (const deadline = Date.now() + 4000; Date.now() < deadline; await sleep(5)) {
        const at = workers.findIndex(({ child }) => child.pid === payments().slice(before).at(-1)?.pid);
        if (at >= 0) return at;
      }
      return below(3);
    }
    async function approveSomeTwice() {
      const some = (await list("approvals?limit=200")).filter(({ args }) => args.tag % 2 === 0);
      await Promise.allSettled([...some, ...some].map(({ id }) => admin.post(`/v1/approvals/${id}/approve`)));
    }

    const frozen = workers[await busyWorker()];
    frozen.child.kill("SIGSTOP");
    // On SQLite it may hold the write lock, and then nobody can take over until it wakes.
    const retaken = "SELECT 1 FROM checkrein_queue.job WHERE retry_count > 0";
    await (postgres ? patiently(async () => expect(await db.all(retaken)).not.toEqual([])) : sleep(2500));
    frozen.child.kill("SIGCONT");
    if (postgres) await patiently(async () => expect(frozen.output.stderr).toMatch(/taken over|database failed/));

    for (let kill = 0; kill < KILLS; kill += 1) {
      const victim = await busyWorker();
      if (kill % 2 === 1) await sleep(below(400));
      await workers[victim].kill();
      if (kill % 4 === 1) {
        submit(2);
        await sleep(below(20));
        await server.kill();
        server = await start(...serve);
      }
      workers[victim] = await start("worker");
      await approveSomeTwice();
      if (postgres && kill === KILLS / 2) {
        await busyWorker();
        await postgres.crash();
        await sleep(1000);
        await postgres.start();
      }
    }
    submit(RUNS);

    const ids = await Promise.all(accepted);
    const runs = await patiently(async () => {
      await approveSomeTwice();
      const all = await list("runs?limit=200");
      expect(all.filter(({ status }) => status !== "ok" && status !== "held")).toEqual([]);
      return all;
    });
    expect(runs.map(({ id }) => id).sort()).toEqual(ids.sort());
    const [waiting, unknown] = [await list("approvals?limit=200"), await list("unknown-writes?limit=200")];
    const held = runs.filter(({ status }) => status === "held");
    expect(waiting.map(({ run_id }) => run_id).sort()).toEqual(held.map(({ id }) => id).sort());

    const paid = payments();
    expect(new Set(paid.map(({ tag }) => tag)).size).toBe(paid.length);
    const events = (await Promise.all(ids.map(admin.events))).flat();
    const refunds = events.filter(({ type, tool }) => type === "call_ended" && tool === "refund");
    const succeeded = refunds.filter(({ outcome }) => outcome.status === "ok").map(({ args }) => args);
    const counted = [...succeeded, ...unknown.map(({ args }) => args)];
    expect(paid.map(({ tag }) => tag)).toEqual(expect.arrayContaining(succeeded.map(({ tag }) => tag)));
    expect(counted.map(({ tag }) => tag)).toEqual(expect.arrayContaining(paid.map(({ tag }) => tag)));
    const [{ counters }] = await list("limits?top=200");
    for (const order of new Set(counted.map((args) => args.order))) {
      const of = (items) => sum(items.filter((item) => item.order === order));
      expect(of(paid)).toBeLessThanOrEqual(TOTAL);
      expect(counters.find(({ per }) => per === order).used).toBe(of(counted));
    }
    // The faults did strike, and the totals were contended.
    const codes = refunds.map(({ outcome }) => outcome.code);
    expect(codes).toEqual(expect.arrayContaining(["interrupted", "in_doubt", "over_limit"]));
    if (process.env.FAULTS) {
      console.log(
        `${database.name}: ${runs.length} runs, ${held.length} held, ${paid.length} refunds, ${unknown.length} unknown`,
      );
    }
  },
);
