import { OPERATIONS } from "../conversation/index.js";
import type { TraceEvent } from "../core/index.js";
import { type Page, type Paging, pageOf, type Reader, storedName, where } from "./sql/index.js";

/** A stored conversation of any host. */
export interface ConversationInfo {
  readonly id: string;
  readonly host: string;
  /** The policy's name, or in the service the agent's. */
  readonly agent: string;
  /** Empty if it names none. */
  readonly user: string;
  /** The hash of the policy that last judged it. */
  readonly policy: string | null;
  /** Rises with every step. */
  readonly revision: number;
  /** How many of its calls and answers were denied. */
  readonly denials: number;
  readonly createdAt: number;
  readonly updatedAt: number;
  readonly deletedAt: number | null;
}

export interface ConversationFilter extends Paging {
  readonly host?: string | undefined;
  readonly agent?: string | undefined;
  readonly user?: string | undefined;
  /** True for only those with a denial. */
  readonly denied?: boolean | undefined;
}

const SELECT = `SELECT id, ordinal, host, agent, user_name AS "user", policy, revision, denials,
  created_at AS "createdAt", updated_at AS "updatedAt", deleted_at AS "deletedAt" FROM checkrein.conversations`;

export class Conversations {
  constructor(private readonly db: Reader) {}

  async get(id: string): Promise<ConversationInfo | undefined> {
    if (id.includes("\0")) return undefined;
    return (await this.db.all<ConversationInfo>(`${SELECT} WHERE id = ? AND revision > 0`, id))[0];
  }

  /** Newest first. */
  async list({ limit, cursor, host, agent, user, denied }: ConversationFilter): Promise<Page<ConversationInfo>> {
    const [clause, ...values] = where({
      [`revision > 0 ${denied ? "AND denials > 0" : ""} AND id <> ?`]: OPERATIONS,
      "host = ?": host,
      "agent = ?": agent && storedName(agent),
      "user_name = ?": user && storedName(user),
      "ordinal < ?": cursor,
    });
    const sql = `${SELECT} ${clause} ORDER BY ordinal DESC LIMIT ?`;
    const rows = await this.db.all<ConversationInfo & { ordinal: string }>(sql, ...values, limit + 1);
    return pageOf(rows, limit, ({ ordinal }) => ordinal);
  }

  /** Its events after the `seq` that is given, in order. Their secrets are redacted. */
  async events(id: string, { after = 0, limit }: { after?: number; limit: number }): Promise<TraceEvent[]> {
    const sql = "SELECT body FROM checkrein.events WHERE conversation_id = ? AND seq > ? ORDER BY seq LIMIT ?";
    return (await this.db.all<{ body: string }>(sql, id, after, limit)).map(({ body }) => JSON.parse(body));
  }
}
