import { execFile } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT, scratch } from "../../test/cli.js";
import { databases, hasPostgres } from "./databases.fixture.js";

const { sqlite, postgres } = databases();

/** Bundles a program that pays twice under a limit of one, and runs it where only `installed` can be imported. */
async function bundleAndRun({ imports, ledger, format, location, installed = false }) {
  const folder = scratch();
  if (installed) symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  const contents = `${imports}
    import { createGuard, parsePolicy } from "checkrein";
    const policy = parsePolicy("version: 1\\nname: p\\ntools: { pay: { limits: [{ id: one, says: Once., max: 1 }] } }");
    const tools = [{ name: "pay", input: { type: "object" }, execute: () => console.log("paid") }];
    const guard = createGuard({ tools, policy, ledger: ${ledger} });
    const pay = async () => (await guard.load("chat")).call("pay", {});
    pay().then(pay).then(({ status }) => console.log(status));`;
  const outfile = join(folder, format === "esm" ? "out.mjs" : "out.cjs");
  const { warnings } = await build({
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    platform: "node",
    format,
    outfile,
  });
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [outfile, location], { cwd: folder });
  return [warnings, stdout, stderr];
}

const PAID_ONCE = [[], "paid\ndenied\n", ""];

test.each(["esm", "cjs"])("sqliteLedger works in a bundle of the format %s", async (format) => {
  const program = {
    imports: 'import { sqliteLedger } from "checkrein/store";',
    ledger: "sqliteLedger(process.argv[2])",
  };
  expect(await bundleAndRun({ ...program, format, location: await sqlite.create(), installed: true })).toEqual(
    PAID_ONCE,
  );
});

test.runIf(hasPostgres)(
  "postgresLedger with a pool works in a bundle that has nothing installed beside it",
  async () => {
    const imports = 'import { postgresLedger } from "checkrein/store"; import pg from "pg";';
    const ledger = "postgresLedger(new pg.Pool({ connectionString: process.argv[2], allowExitOnIdle: true }))";
    expect(await bundleAndRun({ imports, ledger, format: "cjs", location: await postgres.create() })).toEqual(
      PAID_ONCE,
    );
  },
);

test("checkrein/store imports no package and nothing of Node's", async () => {
  const options = { bundle: true, platform: "neutral", packages: "external", write: false, metafile: true } as const;
  const { metafile } = await build({ ...options, entryPoints: [join(ROOT, "dist/store/public.js")] });
  expect(Object.values(metafile.outputs).flatMap(({ imports }) => imports)).toEqual([]);
});
