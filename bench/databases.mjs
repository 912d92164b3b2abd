import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createJiti } from "jiti";

const { postgresBin, startPostgres } = await createJiti(import.meta.url, { fsCache: false }).import(
  "../src/store/postgres.fixture.ts",
);

/** Measures on SQLite, then on a PostgreSQL that it starts. Both sync every commit to the same disk. */
export async function eachDatabase(measure) {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
  let files = 0;
  try {
    await measure({ name: "SQLite", create: async () => join(folder, `${++files}.db`) });
  } finally {
    rmSync(folder, { recursive: true });
  }
  if (!postgresBin) return console.log("SKIPPED: PostgreSQL is not installed.");
  const postgres = await startPostgres({ fsync: true });
  try {
    await measure({ name: "PostgreSQL", create: postgres.database });
  } finally {
    await postgres.stop();
  }
}
