import { messageOf, redactSecrets, waitFor } from "../../core/index.js";
import { CHECK_TIMEOUT_MS, CONTEXT, GAPS, HEAD, HELD, IN_DOUBT, ONLY, TABLES, TAINTED } from "../../decide/index.js";
import type { Changes, Ledger, RecordQuery } from "./ledger.js";
import { type Missing, Records } from "./records.js";
import { DeletedError, LedgerError } from "./step.js";

/** Once a process has written this many characters, it drops its copy of a stored conversation. */
const MAX_CACHED = 4_000_000;
/** A step that keeps finding more keys to read in one section gets the whole section. */
const MAX_READS_BY_KEY = 3;
const ALWAYS_LOADED: readonly string[] = [HEAD, CONTEXT, TABLES, HELD, IN_DOUBT, TAINTED, GAPS];

/** The part of a stored conversation that this process has read or written. */
export class Cache {
  records = new Records({ revision: 0, isComplete: false });
  /** Another process may have changed the conversation, so the next `load` starts afresh. */
  isStale = true;
  isDeleted = false;
  #written = 0;
  /** Tells the conversation from a later one with its id. */
  #since: number | undefined;

  constructor(
    private readonly id: string,
    private readonly ledger: Ledger,
  ) {}

  /**
   * Reads what the tries of a step have lacked, and these sections whole. False if the conversation has changed since
   * the rest was read: it is then stale, and must be loaded again.
   */
  async load(lacked: readonly Missing[][], sections: readonly string[]): Promise<boolean> {
    const query = queryFor(lacked, [...ALWAYS_LOADED, ...sections], this.isStale ? undefined : this.records);
    const { revision, records } = await this.#read(query);
    if (!this.isStale) {
      this.isStale = revision !== this.records.revision;
      if (!this.isStale) this.records.fill(query, records);
      return !this.isStale;
    }
    const fresh = new Records({ revision, isComplete: records.length === 0 });
    fresh.fill(query, records);
    const since = fresh.values.get(CONTEXT, ONLY)?.since;
    this.isDeleted = this.#since !== undefined && since !== this.#since;
    if (this.isDeleted) throw new DeletedError("The conversation has been deleted.");
    [this.records, this.#since, this.isStale, this.#written] = [fresh, since, false, 0];
    return true;
  }

  async #read(query: RecordQuery): ReturnType<Ledger["read"]> {
    try {
      return await inTime(this.ledger, this.ledger.read(this.id, query));
    } catch (cause) {
      throw outOfReach(cause);
    }
  }

  noteStored({ records }: Changes): void {
    this.#since ??= this.records.values.get(CONTEXT, ONLY)?.since;
    for (const [, key, json] of records) this.#written += key.length + (json?.length ?? 0);
    if (this.#written > MAX_CACHED) this.isStale = true;
  }
}

/** What `loaded` already has is left out. */
function queryFor(lacked: readonly Missing[][], always: readonly string[], loaded: Records | undefined): RecordQuery {
  const sections = new Set(always);
  const all = lacked.flat();
  for (const [section, key] of all) if (key === undefined) sections.add(section);
  for (const section of new Set(all.map(([name]) => name))) {
    const reads = lacked.filter((missing) => missing.some(([name]) => name === section)).length;
    if (reads > MAX_READS_BY_KEY) sections.add(section);
  }
  const keys = new Map<string, [string, string]>();
  for (const [section, key = ""] of all) {
    if (!sections.has(section) && !loaded?.knows(section, key)) keys.set(`${section} ${key}`, [section, key]);
  }
  return { sections: [...sections].filter((section) => !loaded?.hasSection(section)), keys: [...keys.values()] };
}

/** Rejects when a database gives no answer in time. */
export function inTime<T>({ durable }: Ledger, answer: Promise<T>): Promise<T> {
  if (!durable) return answer;
  return waitFor(answer, CHECK_TIMEOUT_MS).then((ending) => {
    if (ending.kind === "returned") return ending.value;
    throw ending.kind === "threw" ? ending.error : new Error("it gave no answer in time");
  });
}

export function outOfReach(cause: unknown): LedgerError {
  return new LedgerError(`The ledger is out of reach: ${redactSecrets(messageOf(cause))}`, { cause });
}
