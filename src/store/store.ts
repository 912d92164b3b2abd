import type { Ledger } from "../conversation/index.js";
import { waitFor } from "../core/index.js";
import { connect } from "./connect.js";
import { Conversations } from "./conversations.js";
import { type Addition, ledgersOn } from "./ledger/index.js";
import { Pauses } from "./pauses.js";
import { Reviews } from "./reviews.js";
import { Keys, postgresQueue, type Queue, Runs, sqliteQueue } from "./service/index.js";
import type { Database } from "./sql/index.js";

const HEALTH_WAIT_MS = 2000;
/** More than a step writes, so that the room that is left on a full disk does not pass for health. */
const HEALTH_BYTES = 65_536;

/** Everything in one database, as the service, the gateway and the command line use it. It is not public. */
export class Store {
  readonly ledger: Ledger;
  /** A ledger that adds to each commit. It shares its transactions with `ledger`. */
  readonly ledgerWith: (additionFor: () => Addition) => Ledger;
  readonly conversations: Conversations;
  readonly reviews: Reviews;
  readonly pauses: Pauses;
  readonly keys: Keys;
  readonly runs: Runs;
  private opening: Promise<Queue> | undefined;
  private probe: { readonly at: number; readonly done: Promise<void> } | undefined;

  constructor(readonly db: Database) {
    const ledgerWith = ledgersOn(db);
    this.ledger = ledgerWith();
    this.ledgerWith = ledgerWith;
    this.conversations = new Conversations(db);
    this.reviews = new Reviews(db, ledgerWith, () => this.queue());
    this.pauses = new Pauses(db, this.ledger);
    this.keys = new Keys(db);
    this.runs = new Runs(db, () => this.queue());
  }

  /** Opened on first use, since on PostgreSQL it needs pg-boss and only the service does. */
  queue(): Promise<Queue> {
    this.opening ??= (
      this.db.dialect === "sqlite" ? Promise.resolve(sqliteQueue(this.db)) : postgresQueue(this.db)
    ).catch((error) => {
      this.opening = undefined;
      throw error;
    });
    return this.opening;
  }

  /** Rejects with the cause unless a write succeeds within two seconds. Callers share one write a second. */
  checkHealth(): Promise<void> {
    if (!this.probe || performance.now() - this.probe.at > 1000)
      this.probe = { at: performance.now(), done: tryWriting(this.db) };
    return this.probe.done;
  }

  async close(): Promise<void> {
    await this.opening?.then((queue) => queue.close()).catch(() => {});
    await this.db.close();
  }
}

async function tryWriting(db: Database): Promise<void> {
  const hash = `health ${crypto.randomUUID()}`;
  const writing = db.transaction((tx) => {
    tx.insert("policies", [{ hash, source: ".".repeat(HEALTH_BYTES) }]);
    tx.delete("policies", [{ hash }]);
  });
  const ending = await waitFor(writing, HEALTH_WAIT_MS);
  if (ending.kind === "threw") throw ending.error;
  if (ending.kind !== "returned") throw new Error("The database is locked or gives no answer.");
}

/** Opens a SQLite file, `:memory:` or a PostgreSQL URL, and brings its tables up to date. */
export async function openStore(location: string): Promise<Store> {
  return new Store(await connect(location));
}
