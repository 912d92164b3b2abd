import {
  type Commit,
  type CommitResult,
  contradicts,
  type Ledger,
  type RecordQuery,
  type StoredRecord,
} from "../../conversation/index.js";
import { isWorkerd, messageOf } from "../../core/index.js";
import { type Database, grouped, newId, storedKey, type Transaction } from "../sql/index.js";
import { type Addition, type ConversationRow, lockConversations, pauseKey, Rows } from "./changes.js";
import { Counters } from "./counters.js";
import { erase } from "./erase.js";
import { addTallies, tallyRows } from "./tallies.js";

/** Without a `dialect`, it uses none of PostgreSQL's functions, which an upgrade has yet to create. */
export type LedgerDatabase = Pick<Database, "all" | "transaction" | "gather"> & Partial<Pick<Database, "dialect">>;

interface Step {
  readonly commit: Commit;
  readonly addition: Addition;
}

/** How many conversations' rows a process remembers. */
const MAX_REMEMBERED = 5000;

/** Gives ledgers that share their transactions. `additionFor` is called once for each commit. */
export function ledgersOn(db: LedgerDatabase): (additionFor?: () => Addition) => Ledger {
  const storedPolicies = new Set<string>();
  /** Each conversation's row as this process last wrote it, oldest first. Only PostgreSQL gains by that. */
  const lastWritten = new Map<string, ConversationRow>();

  function remember({ conversations, policies }: Rows): void {
    for (const hash of policies) storedPolicies.add(hash);
    if (db.dialect !== "postgres") return;
    for (const { row } of conversations) {
      lastWritten.delete(row.id);
      lastWritten.set(row.id, row);
      if (lastWritten.size > MAX_REMEMBERED) lastWritten.delete(lastWritten.keys().next().value as string);
    }
  }

  /** Stores a step that touches only its own conversation with one statement. False if it needs a transaction. */
  async function storeAlone({ commit, addition }: Step): Promise<boolean> {
    const { changes, charges, release, claim, write } = commit;
    const before = changes && lastWritten.get(changes.id);
    if (!changes || before?.revision !== changes.revision || changes.next === changes.revision) return false;
    if (charges?.length || release?.charges.length || claim || addition.check || addition.write) return false;
    const rows = new Rows(storedPolicies);
    rows.add(before, changes, addition);
    if (rows.others.length > 0) return false;
    const tables = [rows.conversations[0]?.row, rows.deleted, rows.records, rows.events, tallyRows(rows.tallies)];
    const [answer] = await db.all<{ stored: number }>(
      "SELECT checkrein.store_step(?, ?, ?, ?, ?, ?, ?, ?) AS stored, set_config('synchronous_commit', 'on', true)",
      ...[before.revision, before.hash, pausesOf(write), ...tables.map((table) => JSON.stringify(table))],
    );
    if (answer?.stored) remember(rows);
    return answer?.stored === 1;
  }

  async function together(group: Step[]): Promise<(CommitResult | Error)[]> {
    try {
      if (group.length === 1 && (await storeAlone(group[0] as Step).catch(unlessRefused))) {
        return [{ status: "stored", readings: [] }];
      }
      const mayBeLost = group.every(({ commit }) => commit.isRoutine);
      const { results, rows } = await db.transaction((tx) => commitAll(tx, group, storedPolicies), { mayBeLost });
      remember(rows);
      return results;
    } catch (error) {
      // One step that the database refuses must not fail the others.
      if (group.length === 1) throw error;
      unlessRefused(error);
      return (await Promise.all(group.map((step) => together([step]).catch((cause) => [asError(cause)])))).flat();
    }
  }

  // A group that workerd cancelled would never end, and every later commit would wait behind it.
  const store = isWorkerd() ? (step: Step) => grouped(together)(step) : grouped(together, { gather: db.gather });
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

interface ReadRow {
  readonly revision: number | null;
  readonly section: string;
  readonly name: string;
  readonly long_name: string | null;
  readonly body: string;
}

async function read(db: LedgerDatabase, id: string, { sections, keys }: RecordQuery): ReturnType<Ledger["read"]> {
  const byKey = keys.filter(([section]) => !sections.includes(section));
  const whole = sections.map(storedKey);
  const [keySections, names] = [byKey.map(([section]) => storedKey(section)), byKey.map(([, key]) => storedKey(key))];
  const rows = await (db.dialect === "postgres"
    ? db.all<ReadRow>("SELECT * FROM checkrein.read_records(?, ?, ?, ?)", id, whole, keySections, names)
    : db.all<ReadRow>(READ, id, id, whole, id, [...new Set(keySections)], names));
  const wanted = new Set(names.map((name, at) => keySections[at] + name));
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
): Promise<{ results: (CommitResult | Error)[]; rows: Rows }> {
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
  const rows = new Rows(storedPolicies);
  const written = new Set<string>();

  async function commitOne({ commit, addition }: Step): Promise<CommitResult> {
    const { at, changes, charges = [], reserve, release, write, claim } = commit;
    const conversation = changes && conversations.get(changes.id);
    if (changes && (conversation?.revision !== changes.revision || written.has(changes.id))) return { status: "stale" };
    const readings = await counters.read(charges, at);
    const paused = pauses.some(({ id }) => pausesOf(write).includes(id as string));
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
  rows.write(tx);
  const stored = steps.filter((step) => (results.get(step) as CommitResult).status === "stored");
  await Promise.all(stored.map(({ commit, addition }) => addition.write?.(tx, commit.changes?.events ?? [])));
  addTallies(tx, rows.tallies);
  return { results: group.map((step) => results.get(step) as CommitResult | Error), rows };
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

/** Throws again, unless PostgreSQL refused the transaction for what was in it, and so has certainly not stored it. */
function unlessRefused(error: unknown): false {
  if (/^(22|23|40|54)...$/.test((error as { code?: string }).code ?? "")) return false;
  throw error;
}

/** The ids of the pauses that would stop a write. */
function pausesOf(tool: string | undefined): string[] {
  return tool === undefined ? [] : [pauseKey(undefined), pauseKey(tool)];
}

function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown));
}
