import {
  type Commit,
  type CommitResult,
  contradicts,
  type Ledger,
  type RecordQuery,
  type StoredRecord,
} from "../../conversation/index.js";
import { messageOf } from "../../core/index.js";
import { type Database, grouped, newId, type Reader, storedKey, type Transaction } from "../sql/index.js";
import { type Addition, type ConversationRow, lockConversations, pauseKey, Rows } from "./changes.js";
import { Counters } from "./counters.js";
import { erase } from "./erase.js";

export type LedgerDatabase = Pick<Database, "all" | "transaction" | "gather">;

interface Step {
  readonly commit: Commit;
  readonly addition: Addition;
}

/** PostgreSQL's codes for a transaction that it has refused for what was in it, and so has certainly not stored. */
const REFUSED = /^(22|23|40|54)...$/;

/** Gives ledgers that share their transactions. `additionFor` is called once for each commit. */
export function ledgersOn(db: LedgerDatabase): (additionFor?: () => Addition) => Ledger {
  const storedPolicies = new Set<string>();

  async function together(group: Step[]): Promise<(CommitResult | Error)[]> {
    try {
      const { results, policies } = await db.transaction((tx) => commitAll(tx, group, storedPolicies));
      for (const hash of policies) storedPolicies.add(hash);
      return results;
    } catch (error) {
      // One step that the database refuses must not fail the others.
      if (group.length === 1 || !REFUSED.test((error as { code?: string }).code ?? "")) throw error;
      return (await Promise.all(group.map((step) => together([step]).catch((cause) => [asError(cause)])))).flat();
    }
  }

  const store = grouped(together, { gather: db.gather });
  return (additionFor) => ({
    durable: true,
    read: (id, query) => read(db, id, query),
    commit: async (commit) => store({ commit, addition: additionFor?.() ?? {} }),
    delete: (id) => db.transaction((tx) => erase(tx, id)),
  });
}

/** One statement, so that the records and the revision belong together. */
const READ = `SELECT revision, NULL AS section, NULL AS name, NULL AS long_name, NULL AS body FROM checkrein.conversations WHERE id = ?
  UNION ALL SELECT NULL, section, name, long_name, body FROM checkrein.records WHERE conversation_id = ? AND section = ANY(?)
  UNION ALL SELECT NULL, section, name, long_name, body FROM checkrein.records
    WHERE conversation_id = ? AND section = ANY(?) AND name = ANY(?)`;

async function read(db: Reader, id: string, { sections, keys }: RecordQuery): ReturnType<Ledger["read"]> {
  const byKey = keys.filter(([section]) => !sections.includes(section));
  const distinct = (at: 0 | 1): string[] => [...new Set(byKey.map((pair) => storedKey(pair[at])))];
  const rows = await db.all<{
    revision: number | null;
    section: string;
    name: string;
    long_name: string | null;
    body: string;
  }>(READ, ...[id, id, sections.map(storedKey), id, distinct(0), distinct(1)]);
  const wanted = new Set(byKey.map(([section, key]) => storedKey(section) + storedKey(key)));
  let revision = 0;
  const records: StoredRecord[] = [];
  for (const row of rows) {
    if (row.revision !== null) {
      revision = row.revision;
      continue;
    }
    const [section, key] = JSON.parse(row.long_name ?? `[${row.section},${row.name}]`);
    if (sections.includes(section) || wanted.has(row.section + row.name)) records.push([section, key, row.body]);
  }
  return { revision, records };
}

/** Takes its locks in the order that every transaction does: the host's own, conversations, counters, tallies. */
async function commitAll(
  tx: Transaction,
  group: readonly Step[],
  storedPolicies: ReadonlySet<string>,
): Promise<{ results: (CommitResult | Error)[]; policies: Iterable<string> }> {
  const results = new Map<Step, CommitResult | Error>();
  const idOf = ({ commit }: Step): string => commit.changes?.id ?? "";
  const checked = group.filter(({ addition }) => addition.check).sort((a, b) => (idOf(a) < idOf(b) ? -1 : 1));
  await Promise.all(
    checked.map(async (step) => {
      try {
        await step.addition.check?.(tx);
      } catch (error) {
        results.set(step, asError(error));
      }
    }),
  );

  const steps = group.filter((step) => !results.has(step));
  const commits = steps.map(({ commit }) => commit);
  const changed = commits.flatMap(({ changes }) => changes ?? []);
  createConversations(
    tx,
    changed.flatMap(({ id, revision }) => (revision === 0 ? id : [])),
  );
  const [conversations, counters, pauses] = await Promise.all([
    lockConversations(
      tx,
      changed.map(({ id }) => id),
    ),
    Counters.lock(
      tx,
      commits.flatMap(({ charges = [], release }) => [...charges, ...(release?.charges ?? [])]),
    ),
    commits.some(({ write }) => write !== undefined) ? tx.all("SELECT id FROM checkrein.pauses") : [],
  ]);
  const rows = new Rows(tx, storedPolicies);
  const written = new Set<string>();

  async function commitOne({ commit, addition }: Step): Promise<CommitResult> {
    const { at, changes, charges = [], reserve, release, write, claim } = commit;
    const conversation = changes && conversations.get(changes.id);
    if (changes && (conversation?.revision !== changes.revision || written.has(changes.id))) return { status: "stale" };
    const readings = await counters.read(charges, at);
    const paused = write !== undefined && pauses.some(({ id }) => id === pauseKey(undefined) || id === pauseKey(write));
    if (paused || contradicts(charges, readings)) return { status: "conflict", readings, paused };
    if (claim && !(await takeClaim(tx, claim))) return { status: "conflict", readings, claimed: true };
    if (reserve) counters.add(charges, at);
    if (release) await counters.release(release.charges, release.at);
    if (changes && changes.next !== changes.revision) {
      written.add(changes.id);
      rows.add(conversation as ConversationRow, changes, addition);
    }
    return { status: "stored", readings };
  }

  for (const step of steps) results.set(step, await commitOne(step));
  counters.save();
  rows.write();
  const stored = steps.filter((step) => (results.get(step) as CommitResult).status === "stored");
  await Promise.all(stored.map(({ commit, addition }) => addition.write?.(tx, commit.changes?.events ?? [])));
  rows.writeTallies();
  return { results: group.map((step) => results.get(step) as CommitResult | Error), policies: rows.policies.keys() };
}

function createConversations(tx: Transaction, ids: readonly string[]): void {
  const now = Date.now();
  const rows = ids.toSorted().map((id) => ({ id, ordinal: newId("at"), created_at: now, updated_at: now }));
  tx.insert("conversations", rows, "ON CONFLICT DO NOTHING");
}

async function takeClaim(tx: Transaction, { key, until }: NonNullable<Commit["claim"]>): Promise<boolean> {
  const sql = "INSERT INTO checkrein.claims (id, until) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id";
  return (await tx.all(sql, storedKey(key), until ?? null)).length > 0;
}

function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown));
}
