import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { openStore } from "../../src/store/index.js";
import { CLI } from "../../test/cli.js";

export const DESK = fileURLToPath(new URL("desk.fixture.ts", import.meta.url));

export type Service = Awaited<ReturnType<typeof serve>>;

async function start(args: string[], cwd: string, ready: RegExp) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const found = await new Promise<string[]>((resolve, reject) => {
    let printed = "";
    child.stdout.on("data", (text) => {
      printed += text;
      const match = ready.exec(printed);
      if (match) resolve(match);
    });
    void exited.then(() => reject(new Error(`${args[0]} ended after printing: ${printed}`)));
  });
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  return { found, kill };
}

export interface Setting {
  /** Gives the URL of a database. The default is a new SQLite file. */
  readonly database?: () => Promise<string>;
  /** How many `checkrein worker` processes take the runs, in place of the server. */
  readonly workers?: number;
}

/** The built `checkrein serve`, in an empty folder. */
export async function serve(args: string[], { database, workers: count = 0 }: Setting = {}) {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
  const db = (await database?.()) ?? join(folder, "checkrein.db");
  const serving = ["serve", ...args, ...(count > 0 ? ["--no-worker"] : []), "--db", db];
  const launch = (port: string, ready: RegExp) => start([...serving, "--port", port], folder, ready);
  let running = await launch("0", /(http:\S+)\/#sign-in=\S+(?=\n)/);
  const [link, url] = running.found;
  const workers = await Promise.all(
    Array.from({ length: count }, () => start(["worker", ...args, "--db", db], folder, /\n/)),
  );
  const store = await openStore(db);

  async function call(key: string, path: string, body?: object) {
    const response = await fetch(url + path, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${key}`, Accept: "application/json" },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  }

  /** Gives the run once it has ended or is held. */
  async function ask(key: string, agent: string, query: string) {
    const { id } = await call(key, "/v1/runs", { agent, query });
    const settled = async () => {
      const run = await call(key, `/v1/runs/${id}`);
      return (run.ended_at !== null || run.status === "held") && run;
    };
    return vi.waitUntil(settled, { timeout: 30_000, interval: 20 });
  }

  const paidFile = join(folder, "paid.jsonl");
  return {
    ...{ url, link, db, store, workers, call, ask },
    key: (user: string, role = "user") => store.keys.create({ user, role }),
    hasFile: (name: string) => existsSync(join(folder, name)),
    makeFile: (name: string) => writeFileSync(join(folder, name), ""),
    /** What the desk's `pay` tool has really paid to someone. */
    paid: (to: string) =>
      (existsSync(paidFile) ? readFileSync(paidFile, "utf8").trim().split("\n") : [])
        .map((line) => JSON.parse(line))
        .filter((payment) => payment.to === to),
    crash: () => running.kill(),
    async restart() {
      running = await launch(new URL(url).port, /listening/);
    },
    async stop() {
      await Promise.all([running, ...workers].map(({ kill }) => kill()));
      await store.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
