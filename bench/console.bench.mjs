// The console's run list with 100,000 stored runs against 100: the time in Chromium from a click to the drawn rows.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { openStore } from "../dist/store/index.js";
import { ruleKey } from "../dist/store/ledger/tallies.js";
import { interleave, printRatio, printSides } from "./measure.mjs";

const CLI = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const PAGE = 50;
const idOf = (n) => `run_${`${n}`.padStart(9, "0")}`;

// Only the oldest page of runs matches the filters, which is the worst place for a query that reads from the newest.
const VIEWS = {
  "newest page": "/runs",
  "oldest page": `/runs?cursor=${idOf(PAGE)}`,
  "by rule": "/runs?rule=ceiling",
  "by agent, user and status": "/runs?agent=refunds&user=rare&status=refused",
};

const executablePath =
  process.env.CHROMIUM ??
  process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
if (!executablePath) {
  console.log("Chromium is not installed, so the console is not measured. CHROMIUM may give its path.");
  process.exit();
}

/** Stores the rows that the list reads, and gives a key that may read them. */
async function fill(db, count) {
  const store = await openStore(db);
  const usage = { inputTokens: 900, outputTokens: 60, totalTokens: 960, cost: 0.0036 };
  const runs = Array.from({ length: count }, (_, n) => {
    const at = Date.now() - (count - n) * 1000;
    return {
      ...{ id: idOf(n), thread_id: `thread_${n}`, turn: 1, agent: "refunds", started: 1 },
      ...(n < PAGE ? { user_name: "rare", status: "refused" } : { user_name: `user${n % 500}`, status: "ok" }),
      query: JSON.stringify(`Refund ${n} USD on order A1`),
      result: JSON.stringify({ answer: "Done.", steps: 3, usage }),
      ...{ created_at: at, ended_at: at + 800 },
    };
  });
  await store.db.transaction(async (tx) => {
    for (let from = 0; from < count; from += 1000) tx.insert("runs", runs.slice(from, from + 1000));
    const rules = runs.slice(0, PAGE).map(({ id }) => ({ rule: ruleKey("ceiling"), run_id: id }));
    tx.insert("run_rules", rules);
  });
  const key = await store.keys.create({ user: "auditor", role: "admin" });
  await store.close();
  return key;
}

/** Runs in the page. */
async function timeToRows([href, rows]) {
  const follow = (to, done) =>
    new Promise((resolve) => {
      const watcher = new MutationObserver(() => done() && resolve(watcher.disconnect()));
      watcher.observe(document.body, { childList: true, subtree: true });
      const link = document.body.appendChild(Object.assign(document.createElement("a"), { href: to }));
      link.click();
      link.remove();
    });
  await follow("/nowhere", () => !document.querySelector("table"));
  const start = performance.now();
  await follow(href, () => document.querySelectorAll("tbody tr").length === rows);
  // Reading a size makes the browser lay the rows out.
  document.body.getBoundingClientRect();
  return performance.now() - start;
}

const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
const browser = await chromium.launch({
  executablePath,
  args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
});
const servers = [];
try {
  const pages = [];
  for (const count of [100, 100_000]) {
    const db = join(folder, `${count}.db`);
    const key = await fill(db, count);
    const args = [CLI, "serve", "refunds", "--port", "0", "--db", db];
    const server = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
    servers.push({ server, exited: once(server, "exit") });
    const [url] = /http:\S+/.exec(await once(server.stdout, "data"));
    const page = await browser.newPage();
    await page.goto(url);
    await page.getByLabel("Your key").fill(key);
    await page.keyboard.press("Enter");
    await page.getByText("Sign out").waitFor();
    pages.push([`${count.toLocaleString("en")} runs`, page]);
  }
  for (const [view, href] of Object.entries(VIEWS)) {
    const sides = pages.map(([size, page]) => [`${view}, ${size}`, () => page.evaluate(timeToRows, [href, PAGE])]);
    const results = await interleave(Object.fromEntries(sides), { rounds: 11, warmUp: 2 });
    const [few, many] = Object.values(results);
    printSides(results, "ms");
    printRatio(`${view}, 100,000 runs against 100`, many.median / few.median, { atMost: 2 });
  }
} finally {
  await browser.close();
  for (const { server } of servers) server.kill();
  await Promise.all(servers.map(({ exited }) => exited));
  rmSync(folder, { recursive: true, force: true });
}
