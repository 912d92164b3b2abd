// The service on a 256 MB heap, with a tool that returns 30 MB and ten readers of each form of the run's events.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openStore } from "../dist/store/index.js";
import { CLI, post, startNode } from "./service-parts.mjs";

const READERS = 10;
const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
const [agent, db] = [join(folder, "agent.mjs"), join(folder, "a.db")];
writeFileSync(
  agent,
  `const call = { type: "call", name: "export", arguments: "{}" };
export default {
  name: "large",
  tools: [{ name: "export", input: { type: "object" }, execute: () => Array.from({ length: 30_000 }, (_, id) => ({ id, text: "word ".repeat(200) })) }],
  model: { name: "once", generate: async ({ messages }) => ({ parts: [messages[1] ? { type: "text", text: "Done." } : call], stop: "end" }) },
};`,
);
const store = await openStore(db);
const key = await store.keys.create({ user: "root", role: "admin" });
await store.close();

const { url, stop } = await startNode("--max-old-space-size=256", CLI, "serve", agent, "--db", db, "--port", "0");
const get = async (path, Accept = "*/*") =>
  (await fetch(url + path, { headers: { Authorization: `Bearer ${key}`, Accept } })).text();
const { id } = await post(`${url}/v1/runs`, key, { agent: "large", query: "export it" });
const read = (...request) => Promise.all(Array.from({ length: READERS }, () => get(...request)));
const texts = [
  ...(await read(`/v1/runs/${id}/events`)),
  ...(await Promise.all([read(`/v1/runs/${id}/events`, "application/json"), read(`/v1/runs/${id}/trace`)])).flat(),
];
const cuts = new Set(texts.map((text) => /"cutFrom":(\d+)/.exec(text)?.[1]));
const { status } = JSON.parse(await get(`/v1/runs/${id}`));
const megabytes = Math.round(/^checkrein_resident_memory_bytes (\d+)/m.exec(await get("/metrics"))[1] / 2 ** 20);
await stop();
rmSync(folder, { recursive: true });
console.log(
  `=> the run ended ${status}, ${texts.length} readers saw a result cut from ${[...cuts]} characters, and the process has ${megabytes} MB`,
);
