import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkrein, scratch } from "../../../../test/cli.js";
import { startProcess } from "./process.fixture.js";
import { client, eventually, testService } from "./service.fixture.js";

const AGENT = `import { appendFileSync } from "node:fs";
const pay = { type: "call", name: "pay", arguments: "{}" };
export default {
  name: "shop",
  tools: [{ name: "pay", input: { type: "object" }, execute: () => new Promise(() => appendFileSync("bank", "paid")) }],
  model: {
    name: "once",
    generate: async ({ messages }) => ({ parts: [messages[1] ? { type: "text", text: "Done." } : pay], stop: "end" }),
  },
};`;

test("on SQLite, a process that starts alone waits for no lease, and one that starts beside another takes none", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "agent.mjs"), AGENT);
  const key = (await checkrein(["keys", "create", "--user", "root", "--role", "admin"], { cwd })).stdout.trim();
  async function serve() {
    const { kill, url } = await startProcess(["serve", "./agent.mjs", "--port", "0", "--lease", "3600"], { cwd });
    return { kill, ...client(url, key) };
  }
  const first = await serve();
  const { id } = (await first.submit("pay it")).json;
  await eventually(() => expect(existsSync(join(cwd, "bank"))).toBe(true));

  const second = await serve();
  // Jobs are taken in the order in which they fell due, so a freed one would go before this.
  const later = (await second.submit("pay again")).json;
  await eventually(() => expect(readFileSync(join(cwd, "bank"), "utf8")).toBe("paidpaid"));
  expect((await second.events(id)).at(-1).type).toBe("call_started");
  await Promise.all([first.kill(), second.kill()]);

  const alone = await serve();
  await Promise.all([alone.until(id, "ok"), alone.until(later.id, "ok")]);
  expect((await alone.get("/v1/unknown-writes")).json.data).toHaveLength(2);
  expect(readFileSync(join(cwd, "bank"), "utf8")).toBe("paidpaid");
});

const DEADLY = `export default {
  name: "shop",
  tools: [],
  model: {
    name: "deadly",
    async generate({ messages: [{ text }] }) {
      await new Promise((resolve) => setTimeout(resolve, text === "deadly" ? 100 : 300));
      if (text === "deadly") process.kill(process.pid, "SIGKILL");
      return { parts: [{ type: "text", text: "Done." }], stop: "end" };
    },
  },
};`;

test("a run that keeps killing its worker ends after five, and the runs beside it get their answers", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "agent.mjs"), DEADLY);
  const location = join(cwd, "checkrein.db");
  const front = await testService(location, { worker: false });
  const ids = [];
  for (const query of ["before", "deadly", "after"]) ids.push((await front.ann.submit(query)).json.id);
  await front.stop();
  const serve = () => startProcess(["serve", "./agent.mjs", "--port", "0"], { cwd });
  for (let deaths = 0; deaths < 5; deaths += 1) expect(await (await serve()).exited).toBeNull();
  const ann = client((await serve()).url, front.ann.key);
  expect(await Promise.all(ids.map((id) => ann.until(id)))).toMatchObject([
    { status: "ok" },
    { status: "internal_error", reason: expect.stringContaining("given up") },
    { status: "ok" },
  ]);
});
