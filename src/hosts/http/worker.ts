import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../core/index.js";
import { StaleError } from "../../store/journal.js";
import { savePolicies } from "../../store/policies.js";
import { sweep } from "../../store/prune.js";
import type { Queue } from "../../store/queue.js";
import type { Store } from "../../store/store.js";
import { Tickets } from "../../store/tickets.js";
import type { ServedAgent, ServedAgents } from "./agents.js";
import { Attempt } from "./attempt.js";
import type { Log, WorkerSettings } from "./settings.js";

const POLL_MS = 200;
const MAX_TAKE = 100;

/** Takes threads from the queue and works on up to `concurrency` of them at once. */
export class Worker {
  private readonly tickets: Tickets;
  private readonly active = new Map<Attempt, Promise<void>>();
  /** The agents that may have work, in the order of their turns. */
  private readonly due = new Set<ServedAgent>();
  private readonly timers: NodeJS.Timeout[] = [];
  private taking: Promise<void> | undefined;
  private stopping = false;

  private constructor(
    private readonly store: Store,
    private readonly queue: Queue,
    private readonly agents: ServedAgents,
    private readonly settings: WorkerSettings,
    private readonly log: Log,
  ) {
    this.tickets = new Tickets(store.db, queue);
  }

  static async start(store: Store, agents: ServedAgents, settings: WorkerSettings, log: Log): Promise<Worker> {
    const queue = await store.queue();
    await queue.prepare([...agents.keys()]);
    await savePolicies(
      store.db,
      [...agents.values()].flatMap(({ policy }) => policy ?? []),
    );
    const worker = new Worker(store, queue, agents, settings, log);
    worker.every(POLL_MS, () => worker.poll());
    worker.every(settings.leaseMs / 4, () => worker.renew());
    worker.every(1000, () => store.reviews.expire());
    worker.every(600_000, () => sweep(store.db, Date.now()));
    return worker;
  }

  /** Looks for this agent's work now. */
  nudge(name: string): void {
    const agent = this.agents.get(name);
    if (agent) this.due.add(agent);
    this.fill();
  }

  /** Takes no more, and waits up to `ms` for the runs in flight. Gives how many it had to leave to other workers. */
  async stop(ms: number): Promise<number> {
    this.stopping = true;
    const patience = new AbortController();
    const drained = Promise.resolve(this.taking).then(() => Promise.all(this.active.values()));
    await Promise.race([drained, sleep(ms, undefined, { signal: patience.signal }).catch(() => {})]);
    patience.abort();
    for (const timer of this.timers) clearInterval(timer);
    const left = [...this.active.keys()];
    await Promise.allSettled(left.map(({ ticket }) => this.queue.giveBack(ticket.job)));
    return left.length;
  }

  private every(ms: number, task: () => Promise<unknown>): void {
    let running = false;
    const tick = async (): Promise<void> => {
      if (running) return;
      running = true;
      await task().catch((error) => this.report(error));
      running = false;
    };
    this.timers.push(setInterval(tick, ms));
  }

  private async poll(): Promise<void> {
    for (const name of this.agents.keys()) this.nudge(name);
    const attempts = [...this.active.keys()];
    if (attempts.length === 0) return;
    const cancelled = await this.tickets.cancelled(attempts.map(({ ticket }) => ticket.thread.id));
    for (const attempt of attempts) if (cancelled.has(attempt.ticket.run?.id ?? "")) attempt.cancel();
  }

  private async renew(): Promise<void> {
    const jobs = [...this.active.keys()].map(({ ticket }) => ticket.job);
    if (jobs.length > 0) await this.queue.renew(jobs, this.settings.leaseMs);
  }

  private fill(): void {
    const [agent] = this.due;
    const room = Math.min(MAX_TAKE, this.settings.concurrency - this.active.size);
    if (this.taking || this.stopping || !agent || room <= 0) return;
    this.due.delete(agent);
    this.taking = this.take(agent, room)
      .catch((error) => this.report(error))
      .finally(() => {
        this.taking = undefined;
        this.fill();
      });
  }

  private async take(agent: ServedAgent, room: number): Promise<void> {
    const tickets = await this.tickets.take(agent.name, room, this.settings.leaseMs);
    if (tickets.length === room) this.due.add(agent);
    for (const ticket of tickets) {
      const attempt = new Attempt(ticket, agent, this.store, this.log);
      this.active.set(attempt, this.see(attempt, agent));
    }
  }

  private async see(attempt: Attempt, agent: ServedAgent): Promise<void> {
    try {
      if (await this.tickets.finish(await attempt.work())) this.due.add(agent);
    } catch (error) {
      if (error instanceof StaleError)
        this.log(`Another worker has taken over the thread ${attempt.ticket.thread.id}.`);
      else this.report(error);
      // If this fails too, the lease runs out instead.
      await this.queue.giveBack(attempt.ticket.job).catch(() => {});
    }
    this.active.delete(attempt);
    // Runs that end together free their places together, and one take then fills them all.
    if (this.due.size > 0) setImmediate(() => this.fill());
  }

  private report(error: unknown): void {
    this.log(`The database failed, so work waits: ${messageOf(error)}`);
  }
}
