import type { Transaction } from "../sql/index.js";

export interface NewJob {
  readonly id: string;
  readonly threadId: string;
  readonly agent: string;
}

export interface Job extends NewJob {
  /** How often it was taken before. It tells this worker's hold on the job from a later one's. */
  readonly attempt: number;
}

/**
 * Hands each job to one worker, and to another once the first has been silent for a lease.
 * That gives liveness only: a frozen worker may wake and go on, and it is the thread's revision that stops it.
 */
export interface Queue {
  /** Before the first job of these agents, and outside any transaction. */
  prepare(agents: readonly string[]): Promise<void>;
  add(tx: Transaction, jobs: readonly NewJob[]): Promise<void>;
  /** A cheap look that may err towards true. */
  hasDue(agent: string): Promise<boolean>;
  take(tx: Transaction, agent: string, count: number, leaseMs: number): Promise<Job[]>;
  renew(jobs: readonly Job[], leaseMs: number): Promise<void>;
  /** Lets any worker take the job again, a second from now. */
  giveBack(job: Job): Promise<void>;
  remove(tx: Transaction, jobs: readonly Job[]): Promise<void>;
  close(): Promise<void>;
}
