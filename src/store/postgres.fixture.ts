import { execFile, execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const installed = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];

/** The folder of PostgreSQL's programs, if it is installed. */
export const postgresBin = [...(process.env.PATH ?? "").split(delimiter), ...installed].find((folder) =>
  ["initdb", "pg_ctl"].every((name) => existsSync(join(folder, name))),
);

export function freePort() {
  return new Promise<number>((resolve) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address() as { port: number };
      server.close(() => resolve(port));
    });
  });
}

export async function sql(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/**
 * A PostgreSQL of its own, in a temporary folder and on a free loopback port. It refuses to run as root.
 * Tests crash its processes and not the machine, so only a benchmark needs `fsync`.
 */
export async function startPostgres({ fsync = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-pg-"));
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  const user = process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (name: string, ...args: string[]) =>
    promisify(execFile)(join(postgresBin ?? "", name), ["-D", join(folder, "data"), ...args], { ...user, cwd: folder });

  const port = await freePort();
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=${fsync}`;
  const start = () => run("pg_ctl", "-w", "-l", join(folder, "log"), "-o", settings, "start");
  const crash = () => run("pg_ctl", "-w", "-m", "immediate", "stop");
  await run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync");
  await start();

  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`;
  let count = 0;
  return {
    start,
    crash,
    /** The URL of a new, empty database. */
    async database() {
      const name = `test_${++count}`;
      await sql(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async stop() {
      await crash().catch(() => {});
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
