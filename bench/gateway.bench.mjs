// A read through the gateway, against the same read through a bare pass-through proxy on the same SDK.
// The official client calls the official filesystem server over stdio, one call at a time.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const TARGET = 1.3;
const ROUNDS = 30;
const CALLS_PER_ROUND = 50;
const WARM_UP = 1000;

const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const show = (name, micros, ratio) =>
  console.log(`  ${name.padEnd(28)}${micros.toFixed(0).padStart(6)} µs a call  ${ratio.toFixed(2)}×`);

async function connect(args) {
  const client = new Client({ name: "bench", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" }));
  return client;
}

async function bareProxy(args) {
  const upstream = await connect(args);
  process.stdin.on("end", () => upstream.close());
  serveStdio(() => {
    const server = new Server({ name: "proxy", version: "1.0.0" }, { capabilities: { tools: {} } });
    for (const method of ["tools/list", "tools/call"]) {
      server.setRequestHandler(method, ({ params }, { mcpReq }) =>
        upstream.request({ method, params }, { signal: mcpReq.signal }),
      );
    }
    return server;
  });
}

async function time(client, call, count) {
  const started = performance.now();
  for (let done = 0; done < count; done += 1) {
    const result = await client.callTool(call);
    if (result.isError) throw new Error(result.content[0].text);
  }
  return ((performance.now() - started) * 1000) / count;
}

/** The contestants take turns, and each round's ratio is to the proxy in that round, so that drift cancels out. */
async function compare(title, call, contestants) {
  const clients = await Promise.all(Object.values(contestants).map(connect));
  try {
    for (const client of clients) await time(client, call, WARM_UP);
    const times = clients.map(() => []);
    for (let round = 0; round < ROUNDS; round += 1) {
      for (const [index, client] of clients.entries()) times[index].push(await time(client, call, CALLS_PER_ROUND));
    }
    console.log(`\n${title}`);
    for (const [index, name] of Object.keys(contestants).entries()) {
      const ratio = median(times[index].map((took, round) => took / times[0][round]));
      show(name, median(times[index]), ratio);
    }
  } finally {
    await Promise.all(clients.map((client) => client.close()));
  }
}

/** Two gateways take turns on one identity, so each call finds that the other has changed the conversation. */
async function compareSizes(scratch) {
  const policy = join(scratch, "facts.yaml");
  const look = "{ effect: read, remember: [{ as: seen, each: args.ids, key: item, value: 'true' }] }";
  writeFileSync(
    policy,
    `version: 1\ntools:\n  look: ${look}\n  use: { effect: read, needs: { one: 'seen[args.id]' } }`,
  );
  const tools = ["look", "use"].map((name) => ({ name, inputSchema: { type: "object" } }));
  const server = [at("src/hosts/mcp/raw-server.fixture.mjs"), JSON.stringify({ tools, log: devNull })];
  const sizes = [100, 10_000];
  const pairs = [];
  try {
    for (const size of sizes) {
      const args = [at("dist/cli/main.js"), "mcp", "--policy", policy, "--db", join(scratch, `${size}.db`)];
      const start = () => connect([...args, "--", process.execPath, ...server]);
      pairs.push([await start(), await start()]);
      for (let from = 0; from < size; from += 100) {
        const ids = Array.from({ length: 100 }, (_, n) => `id${from + n}`);
        await time(pairs.at(-1)[0], { name: "look", arguments: { ids } }, 1);
      }
    }
    const times = sizes.map(() => []);
    for (let turn = 0; turn < 400; turn += 1) {
      const call = { name: "use", arguments: { id: `id${turn % 100}` } };
      for (const [index, pair] of pairs.entries()) times[index].push(await time(pair[turn % 2], call, 1));
    }
    console.log("\nTwo gateways on one identity, taking turns");
    for (const [index, size] of sizes.entries())
      show(`${size} facts`, median(times[index]), median(times[index]) / median(times[0]));
  } finally {
    await Promise.all(pairs.flat().map((client) => client.close()));
  }
}

async function main() {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "checkrein-")));
  const folder = join(scratch, "project");
  const path = join(folder, "notes.txt");
  mkdirSync(folder);
  writeFileSync(path, "A line of ordinary text.\n".repeat(80));

  const server = [at("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), folder];
  const proxy = [fileURLToPath(import.meta.url), "--proxy", ...server];
  const policy = ["--policy", at("examples/filesystem/policy.yaml"), "--context", JSON.stringify({ folder })];
  const gateway = (...flags) => [at("dist/cli/main.js"), "mcp", ...policy, ...flags, "--", process.execPath, ...server];
  try {
    console.log(`The target is ${TARGET}× the bare proxy.`);
    await compare(
      "A read that changes no state (get_file_info, two rules)",
      { name: "get_file_info", arguments: { path } },
      {
        "bare proxy": proxy,
        "gateway, --db": gateway("--db", join(scratch, "a.db")),
        "gateway, --db and --trace": gateway("--db", join(scratch, "b.db"), "--trace", join(scratch, "trace.jsonl")),
      },
    );
    await compare(
      "A read that stores a fact (read_text_file, 2 kB)",
      { name: "read_text_file", arguments: { path } },
      {
        "bare proxy": proxy,
        "gateway, --db :memory:": gateway("--db", ":memory:"),
        "gateway, --db": gateway("--db", join(scratch, "c.db")),
      },
    );
    await compareSizes(scratch);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

await (process.argv[2] === "--proxy" ? bareProxy(process.argv.slice(3)) : main());
