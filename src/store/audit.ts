import { checkChain, eventsOf } from "./ledger/index.js";
import { pagesOf, type Reader } from "./sql/index.js";

export interface Verified {
  readonly conversationId: string;
  readonly events: number;
  /** Absent if its chain holds. */
  readonly problem?: string | undefined;
}

interface Head {
  readonly revision: number;
  readonly hash: string;
}

/** Checks the chain of one conversation, or of all. It takes no lock, and is safe while hosts write. */
export async function* verifyEvents(db: Reader, only?: string): AsyncGenerator<Verified> {
  for await (const { id } of conversationsOf(db, only)) yield await verify(db, id);
  if (only !== undefined) return;
  const orphans = await db.all<{ id: string; events: number }>(
    `SELECT conversation_id AS id, count(*) AS events FROM checkrein.events AS e
     WHERE NOT EXISTS (SELECT 1 FROM checkrein.conversations WHERE id = e.conversation_id) GROUP BY conversation_id`,
  );
  for (const { id, events } of orphans) {
    yield { conversationId: id, events, problem: "it has events, and its own row has been removed" };
  }
}

async function verify(db: Reader, conversationId: string, triesLeft = 3): Promise<Verified> {
  // One statement reads the hash and the last event's number, so that steps stored since are left out.
  const sql = `SELECT revision, hash, (SELECT max(seq) FROM checkrein.events WHERE conversation_id = c.id) AS last
    FROM checkrein.conversations AS c WHERE id = ?`;
  const [head] = await db.all<Head & { last: number | null }>(sql, conversationId);
  let events = 0;
  let wasBroken = false;
  const broken = await checkChain(eventsOf(db, conversationId, head?.last ?? -1), head?.hash ?? "", (event) => {
    events += 1;
    wasBroken ||= event.type === "deleted" && event.broken === true;
  });
  if (!broken)
    return { conversationId, events, problem: wasBroken ? "its chain was broken before it was deleted" : undefined };
  // Deleting or pruning the conversation meanwhile changes the events that were being read.
  const [now] = await db.all<Head>(sql, conversationId);
  if (now?.revision !== head?.revision && triesLeft > 0) return verify(db, conversationId, triesLeft - 1);
  const problem =
    broken.seq === undefined
      ? "its last events have been removed or replaced"
      : `event ${broken.seq} has been changed, or the one before it removed`;
  return { conversationId, events, problem };
}

/** Each event as a line of a trace, with its `hash` as a last field. */
export async function* exportEvents(db: Reader, only?: string): AsyncGenerator<string> {
  for await (const { id } of conversationsOf(db, only)) {
    for await (const { body, hash } of eventsOf(db, id)) yield `${body.slice(0, -1)},"hash":${JSON.stringify(hash)}}`;
  }
}

async function* conversationsOf(db: Reader, only: string | undefined): AsyncGenerator<{ id: string }> {
  if (only !== undefined) return yield { id: only };
  const sql = "SELECT id FROM checkrein.conversations WHERE id > ? ORDER BY id LIMIT ?";
  for await (const page of pagesOf<{ id: string }>(db, { sql, column: "id" })) yield* page;
}
