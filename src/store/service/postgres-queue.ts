import { sha256 } from "../../core/index.js";
import type { Database, Transaction } from "../sql/index.js";
import { createSchema, peer, revokeFromApiRoles, SCHEMA_LOCK } from "../sql/index.js";
import type { Job, NewJob, Queue } from "./queue.js";

const SCHEMA = "checkrein_queue";

/** The shortest heartbeat that pg-boss allows. */
export const POSTGRES_LEASE_MS = 10_000;

const YEAR = 365 * 86_400;

/** A job is never given up or dropped: its run has been promised. */
const QUEUE_OPTIONS = {
  heartbeatSeconds: POSTGRES_LEASE_MS / 1000,
  retryLimit: 1_000_000,
  retryDelay: 1,
  expireInSeconds: 23 * 3600,
  retentionSeconds: 10 * YEAR,
};

/** One pg-boss queue for each agent, so that a worker takes only what it can run. It polls, as a pooler requires. */
export async function postgresQueue(db: Database): Promise<Queue> {
  const { PgBoss } = await peer<typeof import("pg-boss")>("pg-boss");
  const on = ({ native }: Database | Transaction) => ({ db: { executeSql: native } });
  const boss = new PgBoss({
    ...on(db),
    schema: SCHEMA,
    createSchema: false,
    schedule: false,
    registerInstance: false,
    superviseIntervalSeconds: 2,
    monitorIntervalSeconds: 2,
    openTelemetry: { enabled: false },
  });
  // Its upkeep fails while the database is down, which the worker's own polling reports.
  boss.on("error", () => {});
  await db.transaction((tx) => createSchema(tx, SCHEMA));
  await boss.start();
  await db.transaction((tx) => tx.native(`${SCHEMA_LOCK}; ${revokeFromApiRoles(SCHEMA)}`));

  const attempts = (jobs: readonly Job[]) => jobs.map(({ id, attempt }) => ({ id, retryCount: attempt }));
  return {
    async prepare(agents) {
      for (const agent of agents) await boss.createQueue(queueName(agent), QUEUE_OPTIONS);
    },
    add: (tx, jobs) =>
      eachQueue(jobs, (name, some) => {
        const inserts = some.map(({ id, threadId }) => ({ id, data: { threadId } }));
        return boss.insert(name, inserts, on(tx));
      }),
    hasDue: async () => true,
    async take(tx, agent, count) {
      const jobs = await boss.fetch<{ threadId: string }>(queueName(agent), { batchSize: count, ...on(tx) });
      return jobs.map(({ id, data, retryCount }) => ({ id, threadId: data.threadId, agent, attempt: retryCount }));
    },
    renew: (jobs) => eachQueue(jobs, (name, some) => boss.touch(name, attempts(some))),
    giveBack: (job) => eachQueue([job], (name, some) => boss.fail(name, attempts(some))),
    remove: (tx, jobs) =>
      eachQueue(jobs, (name, some) =>
        boss.deleteJob(
          name,
          some.map(({ id }) => id),
          on(tx),
        ),
      ),
    close: () => boss.stop({ graceful: false, close: false }),
  };
}

/** pg-boss allows fewer characters in a name than an agent may have. */
function queueName(agent: string): string {
  return /^[\w.-]+$/.test(agent) ? `runs/${agent}` : `runs/${sha256(agent)}`;
}

async function eachQueue<J extends NewJob>(
  jobs: readonly J[],
  act: (name: string, jobs: J[]) => Promise<unknown>,
): Promise<void> {
  for (const agent of new Set(jobs.map((job) => job.agent))) {
    await act(
      queueName(agent),
      jobs.filter((job) => job.agent === agent),
    );
  }
}
