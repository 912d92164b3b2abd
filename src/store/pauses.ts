import { type Ledger, recordOperation } from "../conversation/index.js";
import { ConfigError } from "../core/index.js";
import type { Reader } from "./sql/index.js";

export interface Pause {
  /** Absent when every write is paused. */
  readonly tool?: string | undefined;
  readonly by: string;
  readonly at: number;
}

/** A pause denies writes in every process on the database. The commit that records it also makes it. */
export class Pauses {
  constructor(
    private readonly db: Reader,
    private readonly ledger: Ledger,
  ) {}

  async list(): Promise<Pause[]> {
    const rows = await this.db.all<{ detail: string }>("SELECT detail FROM checkrein.pauses");
    return rows.map(({ detail }): Pause => JSON.parse(detail)).sort((a, b) => a.at - b.at);
  }

  /** Whether some policy that has been used on this database has this word. A misspelt name would pause nothing. */
  async isKnown(tool: string): Promise<boolean> {
    const policies = await this.db.all<{ source: string }>("SELECT source FROM checkrein.policies");
    const wordsOf = (text: string): string => ` ${text.split(/[^\w-]+/).join(" ")} `;
    return policies.some(({ source }) => wordsOf(JSON.parse(source)).includes(wordsOf(tool)));
  }

  pause({ tool, by }: Omit<Pause, "at">): Promise<void> {
    return recordOperation(this.ledger, { type: "paused", tool, by });
  }

  /** Without a tool, it lifts every pause. False if there was nothing to lift. */
  async unpause({ tool, by }: Omit<Pause, "at">): Promise<boolean> {
    const pauses = await this.list();
    if (tool !== undefined && !pauses.some((pause) => pause.tool === tool)) {
      if (pauses.every((pause) => pause.tool !== undefined)) return false;
      throw new ConfigError(
        "Every write is paused, and that cannot be lifted for one tool. Unpause without naming one.",
      );
    }
    if (pauses.length > 0) await recordOperation(this.ledger, { type: "unpaused", tool, by });
    return pauses.length > 0;
  }
}
