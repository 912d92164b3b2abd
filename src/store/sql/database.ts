export type Value = string | number | null;
export type Parameter = Value | readonly string[];
export type Row = Readonly<Record<string, Value>>;

/**
 * Statements are written once, in PostgreSQL's dialect with `?` for each parameter, and name tables as
 * `checkrein.name`. SQLite's driver translates those names, `= ANY(?)` and `FOR UPDATE`.
 */
export interface Reader {
  all<T = Row>(sql: string, ...parameters: Parameter[]): Promise<T[]>;
}

/** Writes are not awaited: they run in order, and one that fails rolls the transaction back. */
export interface Transaction extends Reader {
  run(sql: string, ...parameters: Parameter[]): void;
  /** Rows have the same columns, and are written in order. In `onConflict`, the stored row is `t`. */
  insert(table: string, rows: readonly Row[], onConflict?: string): void;
  /** Rows have the same columns, `id` among them. */
  update(table: string, rows: readonly Row[]): void;
  /** Deletes the rows that have these values, which are a key. */
  delete(table: string, keys: readonly Row[]): void;
  /** A statement or script in the database's own dialect, untranslated. */
  native(sql: string, values?: unknown[]): Promise<{ rows: Row[] }>;
}

export interface TransactionOptions {
  /** How long to wait for a lock or for a statement's answer. */
  readonly waitMs?: number | undefined;
  /**
   * Lets SQLite leave the sync to the next commit. Only a crash of the machine loses the work, and that also ends every
   * process that saw it. PostgreSQL always syncs, since its clients outlive it.
   */
  readonly mayBeLost?: boolean | undefined;
}

export interface Database extends Reader {
  readonly dialect: "sqlite" | "postgres";
  /** Resolves once the work is on disk. `work` may wait for nothing but its own statements. */
  transaction<T>(work: (tx: Transaction) => Promise<T> | T, options?: TransactionOptions): Promise<T>;
  /** For `grouped`: lets other callers join a group, where nothing else would. */
  readonly gather?: (() => Promise<void>) | undefined;
  native: Transaction["native"];
  close(): Promise<void>;
}

/** Remembers what `make` gave for each text. Statements are constants, so there are few. */
export function byText<T>(make: (text: string) => T): (text: string) => T {
  const made = new Map<string, T>();
  return (text) => {
    if (!made.has(text)) made.set(text, make(text));
    return made.get(text) as T;
  };
}

/** The conditions whose parameter is defined, as a WHERE clause and its parameters. */
export function where(conditions: Record<string, Parameter | undefined>): [clause: string, ...Parameter[]] {
  const given = Object.entries(conditions).filter((entry): entry is [string, Parameter] => entry[1] !== undefined);
  const clause = given.length > 0 ? `WHERE ${given.map(([sql]) => sql).join(" AND ")}` : "";
  return [clause, ...given.map(([, parameter]) => parameter)];
}

/** The rows of a query that ends in `> ? ORDER BY <column> LIMIT ?`, a few at a time. */
export async function* pagesOf<T>(
  db: Reader,
  { sql, parameters = [], column, after = "", size = 200 }: PagedQuery<T>,
): AsyncGenerator<T[]> {
  for (let last = after; ; ) {
    const rows = await db.all<T>(sql, ...parameters, last, size);
    if (rows.length > 0) yield rows;
    if (rows.length < size) return;
    last = (rows.at(-1) as T)[column] as Value;
  }
}

interface PagedQuery<T> {
  readonly sql: string;
  readonly parameters?: readonly Parameter[];
  readonly column: keyof T;
  readonly after?: Value;
  readonly size?: number;
}

export interface Paging {
  readonly limit: number;
  /** The `next` of the page before. */
  readonly cursor?: string | undefined;
}

export interface Page<T> {
  readonly items: T[];
  readonly next: string | null;
}

/** A page from a query that asked for one row more than `limit`. */
export function pageOf<T>(rows: T[], limit: number, cursorOf: (row: T) => string): Page<T> {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), next: last ? cursorOf(last) : null };
}

/** Bundlers leave this import alone, so a program bundles whether or not it has the driver. */
export function importAtRunTime<T>(name: string): Promise<T> {
  return import(/* webpackIgnore: true */ /* @vite-ignore */ name);
}
