/** What `checkrein serve` takes as flags. */
export interface ApiSettings {
  /** The agents that can be asked without a key. */
  readonly public: readonly string[];
  /** Addresses and ranges whose X-Forwarded-For is believed. */
  readonly trustProxy: readonly string[];
  /** New runs a minute. */
  readonly ipRate: number;
  readonly userRate: number;
  /** Reads a minute from one caller, in each process. */
  readonly readRate: number;
  readonly userDailyTokens: number;
  readonly dailyTokens: number;
  readonly userDailyCost?: number | undefined;
  readonly dailyCost?: number | undefined;
  readonly maxQueue: number;
}

export const API_DEFAULTS: ApiSettings = {
  public: [],
  trustProxy: [],
  ipRate: 120,
  userRate: 60,
  readRate: 3000,
  userDailyTokens: 5_000_000,
  dailyTokens: 100_000_000,
  maxQueue: 1000,
};

export interface WorkerSettings {
  /** Runs in flight in this process. */
  readonly concurrency: number;
  /** How long a worker may be silent before another takes its runs. */
  readonly leaseMs: number;
}

export const WORKER_DEFAULTS: WorkerSettings = { concurrency: 100, leaseMs: 10_000 };

/** Hears of faults that no caller is told of in full. */
export type Log = (message: string) => void;
