import type { Journal, Snapshot } from "../guard/journal.js";
import type { Database } from "./database.js";
import { newId, storedKey } from "./ids.js";
import { type Committer, StoredJournal, snapshotsOf } from "./journal.js";
import { checkUserName } from "./keys.js";
import { decisionsFor, type Review } from "./reviews.js";
import { eraseThreads, type ThreadRow } from "./threads.js";

export interface IdentityOptions {
  /** Shown as the agent of its held calls, such as the policy's name. With `user`, it names the conversation. */
  readonly agent: string;
  readonly user: string;
}

/** One reading of an identity's conversation. `id`, `snapshot` and `journal` are the options of `HostGuard.open`. */
export interface OpenedIdentity {
  readonly id: string;
  readonly snapshot: Snapshot | undefined;
  /** Rejects, storing nothing, once another process has written or reset the conversation. */
  readonly journal: Journal;
  /** Whether it must be opened again: another process has written or reset it, or a commit failed. One indexed read. */
  changed(): Promise<boolean>;
  /** What people have decided and no process has carried out yet. Each goes once `resolve` or `reconcile` commits. */
  decisions(): Promise<Review[]>;
}

/** A long-lived conversation that belongs to a name instead of a run, and that processes may share. */
export class Identity {
  private readonly key: string;

  constructor(
    private readonly db: Database,
    private readonly committer: Committer,
    private readonly owner: IdentityOptions,
  ) {
    checkUserName(owner.user);
    this.key = storedKey(JSON.stringify([owner.agent, owner.user]));
  }

  async open(): Promise<OpenedIdentity> {
    const { db, key, owner } = this;
    const { id, revision, snapshot } = await db.transaction(async (tx) => {
      const now = Date.now();
      tx.insert(
        "threads",
        [
          {
            id: newId("gw"),
            identity: key,
            agent: owner.agent,
            user_name: owner.user,
            created_at: now,
            updated_at: now,
          },
        ],
        "ON CONFLICT (identity) WHERE identity IS NOT NULL DO UPDATE SET turns = t.turns WHERE false",
      );
      const [thread] = (await tx.all("SELECT * FROM checkrein.threads WHERE identity = ?", key)) as unknown as [
        ThreadRow,
      ];
      return { ...thread, snapshot: (await snapshotsOf(tx, [thread.id])).get(thread.id) };
    });
    const journal = new StoredJournal(this.committer, { ...owner, threadId: id, runId: undefined }, revision);
    let committing: Promise<unknown> | undefined;
    return {
      id,
      snapshot,
      journal: {
        commit(batch) {
          const commit = journal.commit(batch);
          committing = commit.catch(() => {});
          return commit;
        },
      },
      async changed() {
        const [thread] = await db.all<ThreadRow>("SELECT revision FROM checkrein.threads WHERE id = ?", id);
        // The revision that was read may be that of this journal's own commit, whose reply is still on its way.
        await committing;
        return journal.failure !== undefined || thread === undefined || thread.revision > journal.revision;
      },
      decisions: () => decisionsFor(db, [id]),
    };
  }

  /** Forgets its facts, its own counters, its held calls and its unknown writes. `across: all` counters stay. */
  reset(): Promise<boolean> {
    return this.db.transaction(async (tx) => {
      const found = await tx.all<ThreadRow>("SELECT id FROM checkrein.threads WHERE identity = ? FOR UPDATE", this.key);
      eraseThreads(
        tx,
        found.map(({ id }) => id),
      );
      return found.length > 0;
    });
  }
}
