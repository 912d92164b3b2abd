import { execFile, execFileSync, spawn } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const installed = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : [];

/** The folder of PostgreSQL's programs, if it is installed. */
export const postgresBin = [...(process.env.PATH ?? "").split(delimiter), ...installed].find((folder) =>
  ["initdb", "pg_ctl"].every((name) => existsSync(join(folder, name))),
);

export const pgbouncerBin = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find(existsSync);

/** A temporary folder, and the user that a server which refuses to run as root can use it as. */
function serverFolder() {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-pg-"));
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  const user = process.getuid?.() === 0 ? { uid: id("-u"), gid: id("-g") } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  return { folder, user };
}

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
 * A PostgreSQL of its own, in a temporary folder and on a free loopback port.
 * Tests crash its processes and not the machine, so only a benchmark needs `fsync`.
 */
export async function startPostgres({ fsync = false } = {}) {
  const { folder, user } = serverFolder();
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

/** PgBouncer in transaction mode in front of one database, with two connections for all of its clients. */
export async function startPgbouncer(database: string) {
  const { folder, user } = serverFolder();
  const url = new URL(database);
  const port = await freePort();
  const settings = `[databases]\n* = host=127.0.0.1 port=${url.port} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1
listen_port = ${port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n`;
  writeFileSync(join(folder, "pgbouncer.ini"), settings);
  const child = spawn(pgbouncerBin ?? "", ["pgbouncer.ini"], { ...user, cwd: folder, stdio: "ignore" });
  url.port = String(port);
  while (child.exitCode === null && !(await sql(url.href, "SELECT 1").catch(() => false))) await sleep(20);
  return {
    url: url.href,
    stop() {
      child.kill("SIGKILL");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
