import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, waitFor } from "../../../core/index.js";
import {
  type Lease,
  LeaseLostError,
  Leases,
  type RunEnding,
  type Store,
  spendReserver,
  sweep,
} from "../../../store/index.js";
import type { ServedAgent, ServedAgents } from "../agents.js";
import type { Log, WorkerSettings } from "../settings.js";
import { type RunnerOptions, ThreadRunner, withdrawHeldCalls } from "./thread-runner.js";

const POLL_MS = 200;
const MAX_TAKE = 100;
/** A run that this many workers have failed to finish is taken to be what ends them. */
const MAX_WORKERS = 5;
/** A live process that holds a result tries to store it more often than this. */
const REPORT_GRACE_MS = 6000;

/** Takes threads from the queue and works on up to `concurrency` of them at once. It also expires what is past its time. */
export class Worker {
  readonly #leases: Leases;
  readonly #runnerOptions: RunnerOptions;
  readonly #active = new Map<ThreadRunner, Promise<void>>();
  /** The agents that may have work, in the order of their turns. */
  readonly #due = new Set<ServedAgent>();
  readonly #timers: NodeJS.Timeout[] = [];
  /** The last in the line of the runs that more than one worker has failed to finish. */
  #lastSuspect: Promise<unknown> = Promise.resolve();
  #taking: Promise<void> | undefined;
  #stopping = false;
  #failedAt = 0;

  private constructor(
    private readonly store: Store,
    private readonly agents: ServedAgents,
    private readonly settings: WorkerSettings,
    private readonly log: Log,
  ) {
    this.#leases = new Leases(store.db, () => store.queue());
    this.#runnerOptions = { store, log, reserve: spendReserver(store.db) };
  }

  static async start(store: Store, agents: ServedAgents, settings: WorkerSettings, log: Log): Promise<Worker> {
    if (agents.size > 0) await (await store.queue()).prepare([...agents.keys()]);
    const worker = new Worker(store, agents, settings, log);
    worker.#every(POLL_MS, () => worker.#poll());
    worker.#every(settings.leaseMs / 4, () => worker.#leases.renew(worker.#held(), settings.leaseMs));
    worker.#every(1000, () => worker.#tidy());
    worker.#every(600_000, () => sweep(store.db, Date.now()));
    return worker;
  }

  /** Looks for this agent's work now. */
  nudge(name: string): void {
    const agent = this.agents.get(name);
    if (agent) this.#due.add(agent);
    this.#fill();
  }

  /** Takes no more, and waits up to `ms` for the runs in flight. Gives how many it had to leave to other workers. */
  async stop(ms: number): Promise<number> {
    this.#stopping = true;
    await waitFor(
      Promise.resolve(this.#taking).then(() => Promise.all(this.#active.values())),
      ms,
    );
    for (const timer of this.#timers) clearInterval(timer);
    const left = this.#held();
    await Promise.allSettled(left.map((lease) => this.#leases.abandon(lease)));
    return left.length;
  }

  #held(): Lease[] {
    return Array.from(this.#active.keys(), ({ lease }) => lease);
  }

  #every(ms: number, task: () => Promise<unknown>): void {
    let running = false;
    const tick = async (): Promise<void> => {
      if (running) return;
      running = true;
      await task().catch((error) => this.#report(error));
      running = false;
    };
    this.#timers.push(setInterval(tick, ms));
  }

  async #poll(): Promise<void> {
    for (const name of this.agents.keys()) this.nudge(name);
    const cancelled = await this.#leases.cancelled(this.#held());
    for (const runner of this.#active.keys()) {
      const by = cancelled.get(runner.lease);
      if (by !== undefined) runner.stop(by);
    }
  }

  /** Expires approvals, ends overdue writes, and queues the runs whose approved call a pause no longer holds up. */
  async #tidy(): Promise<void> {
    const { reviews, runs, pauses } = this.store;
    // A write that fell due while the database was down may have a result that is about to be stored.
    if (Date.now() - this.#failedAt > 2 * REPORT_GRACE_MS) await reviews.sweep();
    if (this.agents.size === 0) return;
    const waiting = await runs.waitingApproved();
    const paused = waiting.length > 0 ? await pauses.list() : [];
    for (const run of waiting) if (!paused.some(({ tool = run.tool }) => tool === run.tool)) await runs.requeue(run);
  }

  #fill(): void {
    const [agent] = this.#due;
    const room = Math.min(MAX_TAKE, this.settings.concurrency - this.#active.size);
    if (this.#taking || this.#stopping || !agent || room <= 0) return;
    this.#due.delete(agent);
    this.#taking = this.#take(agent, room)
      .catch((error) => this.#report(error))
      .finally(() => {
        this.#taking = undefined;
        this.#fill();
      });
  }

  async #take(agent: ServedAgent, room: number): Promise<void> {
    const leases = await this.#leases.take(agent.name, room, this.settings.leaseMs);
    if (leases.length === room) this.#due.add(agent);
    for (const lease of leases) {
      const runner = new ThreadRunner(lease, agent, this.#runnerOptions);
      this.#active.set(runner, this.#work(runner, agent));
    }
  }

  async #work(runner: ThreadRunner, agent: ServedAgent): Promise<void> {
    const { lease } = runner;
    try {
      const ending = await (lease.job.attempt === 0 ? runner.run() : this.#takeOver(runner));
      if (await this.#leases.release({ lease, ending })) this.#due.add(agent);
    } catch (error) {
      if (error instanceof LeaseLostError) this.log(error.message);
      else this.#report(error);
      // If this fails too, the lease runs out instead.
      await this.#leases.giveBack(lease).catch(() => {});
    }
    this.#active.delete(runner);
    // Runs that end together free their places together, and one take then fills them all.
    if (this.#due.size > 0) setImmediate(() => this.#fill());
  }

  /** Goes on with a thread that another worker did not finish. */
  async #takeOver(runner: ThreadRunner): Promise<RunEnding | undefined> {
    const { lease } = runner;
    const { tries, abandoned } = lease.thread;
    if (tries + 1 >= MAX_WORKERS) return this.#giveUp(lease);
    if (!abandoned) await this.#waitForReport(lease);
    const run = (): Promise<RunEnding | undefined> => this.#leases.countTry(lease).then(() => runner.run());
    if (tries === 0) return run();
    // From here on they go one at a time, so that a run which ends its worker does not use up the tries of the others.
    const turn = this.#lastSuspect.then(run, run);
    this.#lastSuspect = turn;
    return turn;
  }

  /** The worker before may be alive, and about to store how its write ended. */
  async #waitForReport(lease: Lease): Promise<void> {
    const graceEnds = Date.now() + Math.min(REPORT_GRACE_MS, this.settings.leaseMs);
    for (;;) {
      const deadline = await this.#leases.writeDeadline(lease);
      if (deadline === undefined || Date.now() >= Math.max(deadline, graceEnds)) return;
      await sleep(POLL_MS);
    }
  }

  async #giveUp({ run }: Lease): Promise<RunEnding | undefined> {
    if (!run) return undefined;
    const reason = `The run was given up, since ${MAX_WORKERS} workers took it and none could end it.`;
    this.log(`${run.id}: ${reason}`);
    await withdrawHeldCalls(this.store, run, { by: "checkrein", reason });
    return { status: "internal_error", reason };
  }

  #report(error: unknown): void {
    this.#failedAt = Date.now();
    this.log(`The database failed, so work waits: ${messageOf(error)}`);
  }
}
