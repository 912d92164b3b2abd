import { Decimal } from "../../core/index.js";
import type { Charge, Reading } from "../../decide/index.js";
import { storedKey, type Transaction } from "../sql/index.js";

export type CounterRow = {
  readonly id: string;
  total: string;
  max: number | null;
  within_ms: number | null;
  /** The time of the window's oldest entry, so that a decision reads no entries unless one has expired. */
  oldest: number | null;
  /** Null until something is charged. */
  updated_at: number | null;
};

type Entry = { readonly counter_id: string; readonly at: number; readonly amount: string };

/** The counters of one transaction: locked together, changed in memory, and written back by `save`. */
export class Counters {
  private readonly changed = new Set<CounterRow>();
  private added: Entry[] = [];

  private constructor(
    private readonly tx: Transaction,
    private readonly rows: ReadonlyMap<string, CounterRow>,
  ) {}

  /** Locks in one order, whoever asks, so that two transactions never wait for each other. */
  static async lock(tx: Transaction, charges: readonly Charge[]): Promise<Counters> {
    if (charges.length === 0) return new Counters(tx, new Map());
    const names = new Map(charges.map(({ key }) => [storedKey(key), JSON.stringify(key)]));
    const ids = [...names.keys()].sort();
    const blanks = ids.map((id) => ({ id, name: names.get(id) ?? "", total: "0" }));
    // PostgreSQL locks a conflicting row even when the condition keeps it from being written.
    tx.insert("counters", blanks, "ON CONFLICT (id) DO UPDATE SET total = t.total WHERE false");
    const rows = await tx.all<CounterRow>(
      "SELECT id, total, max, within_ms, oldest, updated_at FROM checkrein.counters WHERE id = ANY(?)",
      ids,
    );
    return new Counters(tx, new Map(rows.map((row) => [row.id, row])));
  }

  async read(charges: readonly Charge[], now: number): Promise<Reading[]> {
    const readings: Reading[] = [];
    for (const { key, amount, max, withinMs } of charges) {
      const row = this.row(key);
      this.setWindow(row, withinMs ?? null);
      if (row.oldest !== null && withinMs !== undefined && row.oldest <= now - withinMs)
        await this.expire(row, now - withinMs);
      const used = Decimal.of(row.total);
      const over = used.plus(Decimal.of(amount)).compare(Decimal.of(max)) > 0;
      readings.push({ used: used.toNumber(), over });
    }
    return readings;
  }

  /** When the oldest amount of a counter that has been read leaves its window. */
  freesAt({ key }: Charge): number | undefined {
    const { oldest, within_ms } = this.row(key);
    return oldest === null || within_ms === null ? undefined : oldest + within_ms;
  }

  /** Adds charges that have been read. */
  add(charges: readonly Charge[], now: number): void {
    for (const charge of charges) {
      const row = this.row(charge.key);
      const amount = Decimal.of(charge.amount);
      row.total = Decimal.of(row.total).plus(amount).toString();
      row.max = charge.max;
      row.updated_at = Math.max(now, row.updated_at ?? now);
      if (row.within_ms !== null && charge.amount > 0) this.addEntry(row, now, amount.toString());
      this.changed.add(row);
    }
  }

  async release(charges: readonly Charge[], at: number): Promise<void> {
    for (const charge of charges) {
      const row = this.row(charge.key);
      const amount = Decimal.of(charge.amount);
      if (row.within_ms === null) {
        this.subtract(row, [amount.toString()]);
      } else {
        const one = "SELECT id FROM checkrein.entries WHERE counter_id = ? AND at = ? AND amount = ? LIMIT 1";
        await this.removeEntries(row, `id = (${one})`, row.id, at, amount.toString());
      }
    }
  }

  save(): void {
    this.saveEntries();
    this.tx.update("counters", [...this.changed]);
    const unused = [...this.rows.values()].filter((row) => row.updated_at === null).map(({ id }) => id);
    if (unused.length > 0) this.tx.run("DELETE FROM checkrein.counters WHERE id = ANY(?)", unused);
  }

  private row(key: string): CounterRow {
    const row = this.rows.get(storedKey(key));
    if (!row) throw new Error(`The counter ${key} was not locked.`);
    return row;
  }

  /** A policy may give a window to a limit that had none. What it has counted then dates from its last charge. */
  private setWindow(row: CounterRow, withinMs: number | null): void {
    if (row.within_ms === withinMs) return;
    if (withinMs === null) {
      this.saveEntries();
      this.tx.run("DELETE FROM checkrein.entries WHERE counter_id = ?", row.id);
      row.oldest = null;
    } else if (row.within_ms === null && row.updated_at !== null && row.total !== "0") {
      this.addEntry(row, row.updated_at, row.total);
    }
    row.within_ms = withinMs;
    this.changed.add(row);
  }

  private expire(row: CounterRow, cutoff: number): Promise<void> {
    return this.removeEntries(row, "counter_id = ? AND at >= ? AND at <= ?", row.id, row.oldest ?? cutoff, cutoff);
  }

  private addEntry(row: CounterRow, at: number, amount: string): void {
    this.added.push({ counter_id: row.id, at, amount });
    row.oldest = Math.min(at, row.oldest ?? at);
  }

  private async removeEntries(row: CounterRow, condition: string, ...values: (string | number)[]): Promise<void> {
    this.saveEntries();
    const [removed, [first]] = await Promise.all([
      this.tx.all<Entry>(`DELETE FROM checkrein.entries WHERE ${condition} RETURNING amount`, ...values),
      this.tx.all<Entry>(
        "SELECT at FROM checkrein.entries WHERE counter_id = ? AND at >= ? ORDER BY at LIMIT 1",
        row.id,
        row.oldest ?? 0,
      ),
    ]);
    row.oldest = first?.at ?? null;
    this.subtract(
      row,
      removed.map(({ amount }) => amount),
    );
  }

  private subtract(row: CounterRow, amounts: readonly string[]): void {
    const rest = amounts.reduce((total, amount) => total.minus(Decimal.of(amount)), Decimal.of(row.total));
    row.total = rest.compare(Decimal.zero) > 0 ? rest.toString() : "0";
    this.changed.add(row);
  }

  private saveEntries(): void {
    this.tx.insert("entries", this.added);
    this.added = [];
  }
}
