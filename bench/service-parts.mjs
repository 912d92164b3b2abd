// What the service's benchmarks share.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { fileURLToPath } from "node:url";
import { DatabaseSync } from "@photostructure/sqlite";
import pg from "pg";

const path = (file) => fileURLToPath(new URL(file, import.meta.url));
const sockets = new Agent({ keepAlive: true });

export const AGENT = path("service-agent.mjs");
export const CLI = path("../dist/cli/main.js");

/** Starts a process, and gives the URL in the first line that it prints. */
export async function startNode(...args) {
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => child.kill());
  const [line] = await once(child.stdout, "data");
  return { url: /http\S+/.exec(line)?.[0], stop: () => child.kill() && once(child, "exit") };
}

export function start(db, ...args) {
  return startNode(CLI, ...args, "--db", db);
}

export async function post(url, key, body) {
  const sent = request(url, { method: "POST", agent: sockets, headers: { Authorization: `Bearer ${key}` } });
  const [response] = await once(sent.end(JSON.stringify(body)), "response");
  let text = "";
  await once(
    response.setEncoding("utf8").on("data", (chunk) => {
      text += chunk;
    }),
    "end",
  );
  if (response.statusCode >= 300) throw new Error(`A request was refused: ${text}`);
  return JSON.parse(text);
}

/** Commits of one small row, with nothing of checkrein's in the way. */
export async function bareCommits(db) {
  const [table, insert] = ["CREATE TABLE bare (body text)", `INSERT INTO bare VALUES ('${"x".repeat(200)}')`];
  if (db.startsWith("postgres:")) {
    const pool = new pg.Pool({ connectionString: db, max: 10 });
    await pool.query(table);
    return { commit: () => pool.query(insert), close: () => pool.end() };
  }
  const file = new DatabaseSync(db);
  file.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; ${table}`);
  const statement = file.prepare(insert);
  return { commit: () => statement.run(), close: () => file.close() };
}
