import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkrein, scratch } from "../../../test/cli.js";
import { startProcess } from "./process.fixture.js";
import { client, eventually } from "./service.fixture.js";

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
