import type { Ledger } from "../guard/ledger.js";
import { connect } from "./connect.js";
import type { Database } from "./database.js";
import { Identity, type IdentityOptions } from "./identity.js";
import { type Committer, committer } from "./journal.js";
import { Keys } from "./keys.js";
import { ledgerOn } from "./ledger.js";
import { postgresQueue } from "./postgres-queue.js";
import type { Queue } from "./queue.js";
import { Reviews } from "./reviews.js";
import { Runs } from "./runs.js";
import { sqliteQueue } from "./sqlite-queue.js";

/** Everything that the service and the gateway keep. It is not public. */
export class Store {
  readonly ledger: Ledger;
  readonly keys: Keys;
  readonly reviews: Reviews;
  readonly runs: Runs;
  readonly committer: Committer;
  private opening: Promise<Queue> | undefined;

  constructor(readonly db: Database) {
    this.ledger = ledgerOn(db);
    this.keys = new Keys(db);
    this.reviews = new Reviews(db, () => this.queue());
    this.runs = new Runs(db, () => this.queue());
    this.committer = committer(db);
  }

  identity(options: IdentityOptions): Identity {
    return new Identity(this.db, this.committer, options);
  }

  /** Opened on first use, since on PostgreSQL it needs pg-boss and a gateway does not. */
  queue(): Promise<Queue> {
    this.opening ??= (
      this.db.dialect === "sqlite" ? Promise.resolve(sqliteQueue(this.db)) : postgresQueue(this.db)
    ).catch((error) => {
      this.opening = undefined;
      throw error;
    });
    return this.opening;
  }

  async close(): Promise<void> {
    await this.opening?.then((queue) => queue.close()).catch(() => {});
    await this.db.close();
  }
}

/** Opens a SQLite file, `:memory:` or a PostgreSQL URL, and brings its tables up to date. */
export async function openStore(location: string): Promise<Store> {
  return new Store(await connect(location, ["ledger", "service"]));
}
