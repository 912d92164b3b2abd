// A write through the decision API, against what it cannot do without: two HTTP round trips and two durable commits.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createGuard } from "checkrein";
import { openStore } from "../dist/store/index.js";
import { eachDatabase } from "./databases.mjs";
import { interleave, printRatio, printSides } from "./measure.mjs";
import agent from "./service-agent.mjs";
import { AGENT, bareCommits, post, start, startNode } from "./service-parts.mjs";

const WRITES = 150;
const ECHO = `const server = require("node:http").createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk)).on("end", () => response.end(Buffer.concat(chunks)));
}).listen(0, "127.0.0.1", () => console.log("http://127.0.0.1:" + server.address().port));`;

const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
const policy = join(folder, "policy.yaml");
writeFileSync(policy, agent.policy.source);

/** Microseconds for each of a number of rounds of `work`, one after another. */
const each = (work) => async () => {
  const started = performance.now();
  for (let n = 0; n < WRITES; n += 1) await work();
  return ((performance.now() - started) * 1000) / WRITES;
};

await eachDatabase(async ({ name, create }) => {
  const db = await create();
  const store = await openStore(db);
  const key = await store.keys.create({ user: "bench", role: "host" });
  await store.close();
  const server = await start(db, "serve", "--policy", policy, "--tools", AGENT, "--port", "0");
  const [echo, bare] = [await startNode("-e", ECHO), await bareCommits(await create())];

  async function call(url, tool, args, result) {
    const decision = await post(`${url}/v1/conversations/a/authorize`, key, { tool, arguments: JSON.stringify(args) });
    return post(`${url}/v1/conversations/a/report`, key, { call_id: decision.call_id ?? "none", result });
  }
  let amount = 0;
  const refund = (url) => call(url, "refund", { id: "A1", amount: ++amount / 1000 }, "paid");
  await call(server.url, "get_order", { id: "A1" }, { id: "A1", total: 300 });
  const own = await openStore(await create());
  const conversation = await createGuard({ tools: agent.tools, policy: agent.policy, ledger: own.ledger }).load("a");
  await conversation.call("get_order", { id: "A1" });
  const results = await interleave(
    {
      "authorize and report": each(async () => {
        const { status } = await refund(server.url);
        if (status !== "ok") throw new Error(`A refund was ${status}.`);
      }),
      "two echoes by node:http": each(() => refund(echo.url)),
      "two bare commits": each(async () => [await bare.commit(), await bare.commit()]),
      "the same write through the library": each(() =>
        conversation.call("refund", { id: "A1", amount: ++amount / 1000 }),
      ),
    },
    { rounds: 9, warmUp: 6 },
  );
  await Promise.all([server.stop(), echo.stop(), bare.close(), own.close()]);

  console.log(name);
  printSides(results, "µs");
  const [ours, echoes, commits, library] = Object.values(results).map(({ median }) => median);
  printRatio("against the echoes and the bare commits", ours / (echoes + commits), { atMost: 1.5 });
  printRatio("against the echoes and the library's write", ours / (echoes + library));
  console.log();
});
rmSync(folder, { recursive: true });
