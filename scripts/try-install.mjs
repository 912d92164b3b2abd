// Installs checkrein as users do, into empty folders outside the checkout, and uses each install.
// The git install takes the last commit, not the working tree.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const MAX_PACKAGES = 20;

const root = fileURLToPath(new URL("..", import.meta.url));
const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "checkrein-install-"));
// `npm run` hands its own settings down, and they would point the installs at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache))/.test(name)),
);

function run(cwd, command, ...args) {
  try {
    return execFileSync(command, args, { cwd, env, encoding: "utf8", stdio: "pipe" });
  } catch (error) {
    throw new Error(`${command} ${args.join(" ")} failed:\n${error.stdout}${error.stderr}`);
  }
}

const install = (folder, ...args) =>
  run(folder, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...args);

function project(name) {
  const folder = join(scratch, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  return folder;
}

function checkWeight(name, folder) {
  const modules = join(folder, "node_modules");
  const bytes = readdirSync(modules, { recursive: true }).reduce(
    (sum, file) => sum + statSync(join(modules, file)).size,
    0,
  );
  const packages = Object.keys(JSON.parse(readFileSync(join(modules, ".package-lock.json"), "utf8")).packages);
  console.log(`${name}: a plain install is ${Math.round(bytes / 1e6)} MB in ${packages.length} packages`);
  assert.ok(
    packages.length <= MAX_PACKAGES,
    `A plain install has grown past ${MAX_PACKAGES} packages: ${packages.join(" ")}`,
  );
}

function tryCommands(folder, bin, installed) {
  assert.match(run(folder, bin, "run", "weather", "What's the weather in Oslo?"), /6 °C[\s\S]*rain|rain[\s\S]*6 °C/);
  const [policy, log, tools] = ["policy.yaml", "log.jsonl", "tools.json"].map((file) =>
    join(installed, "examples/shop", file),
  );
  const { conversations } = JSON.parse(run(folder, bin, "replay", policy, log, "--tools", tools, "--json"));
  assert.ok(conversations.some(({ calls }) => calls.some(({ verdict }) => verdict === "deny")));
}

async function tryGateway(folder, bin, installed) {
  const server = join(root, "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js");
  const policy = join(installed, "examples/filesystem/policy.yaml");
  const flags = ["--policy", policy, "--db", "gateway.db", "--context", JSON.stringify({ folder })];
  writeFileSync(join(folder, ".env"), "A=1");
  const client = new Client({ name: "try-install", version: "1" });
  const args = ["mcp", ...flags, "--", process.execPath, server, folder];
  await client.connect(new StdioClientTransport({ command: bin, args, cwd: folder, stderr: "ignore" }));
  try {
    const read = (file) => client.callTool({ name: "read_text_file", arguments: { path: join(folder, file) } });
    assert.match((await read("package.json")).content[0].text, /"module"/);
    assert.equal((await read(".env")).isError, true);
  } finally {
    await client.close();
  }
}

async function tryService(folder, bin) {
  const key = run(folder, bin, "keys", "create", "--user", "first").trim();
  const service = spawn(bin, ["serve", "--port", "0"], { cwd: folder, env });
  const exited = once(service, "exit");
  try {
    let log = "";
    for (const stream of [service.stdout, service.stderr]) stream.on("data", (chunk) => (log += chunk));
    const url = await until(
      () => /listening on (\S+)\s/.exec(log)?.[1],
      () => log,
    );
    const script = /src="([^"]+\.js)"/.exec(await (await fetch(url)).text())?.[1];
    assert.match((await fetch(new URL(script, url))).headers.get("content-type"), /javascript/);

    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
    const api = async (path, init) => (await fetch(new URL(path, url), { headers, ...init })).json();
    const { id } = await api("/v1/runs", { method: "POST", body: '{"agent":"weather","query":"Weather in Lyon?"}' });
    assert.match(
      await until(
        async () => (await api(`/v1/runs/${id}`)).answer,
        () => log,
      ),
      /21 °C/,
    );
  } finally {
    service.kill();
    await exited;
  }
}

async function until(probe, explain) {
  for (let tries = 0; tries < 600; tries += 1) {
    const found = await probe();
    if (found) return found;
    await sleep(100);
  }
  throw new Error(`Nothing came in a minute:\n${explain()}`);
}

/** First the subpaths that need no peer, with every declaration checked; then, with the peers, all of them. */
function tryTypes(folder) {
  const pinned = (name) => `${name}@${manifest.devDependencies[name]}`;
  // The peers of these two are too large to install again. The manual's samples load and type-check them.
  const heavy = ["./mastra", "./claude-agent"];
  const all = Object.keys(manifest.exports).filter(
    (subpath) => manifest.exports[subpath].types && !heavy.includes(subpath),
  );
  const check = (subpaths, ...flags) => {
    const imports = subpaths.map((subpath, n) => `export * as part${n} from "checkrein${subpath.slice(1)}";`);
    const use = `import { defineTool } from "checkrein";
      import { z } from "zod";
      // @ts-expect-error The arguments have the schema's type.
      defineTool({ name: "t", input: z.object({ n: z.number() }), execute: ({ n }) => n.length });`;
    writeFileSync(join(folder, "consumer.ts"), [...imports, use].join("\n"));
    run(
      folder,
      "npx",
      "--no",
      "--",
      "tsc",
      "--strict",
      "--module",
      "nodenext",
      "--types",
      "node",
      ...flags,
      "consumer.ts",
    );
    run(folder, process.execPath, "consumer.js");
  };
  install(folder, ...["typescript", "@types/node"].map(pinned));
  check([".", "./testing", "./models", "./store", "./openai", "./anthropic"]);
  install(
    folder,
    ...Object.keys(manifest.peerDependencies)
      .filter((name) => manifest.devDependencies[name])
      .map(pinned),
  );
  check(all, "--skipLibCheck");
}

async function tryInstall(name, source, { global = false } = {}) {
  const folder = project(name);
  install(folder, ...(global ? ["--global", "--prefix", folder] : []), source);
  const bin = join(folder, global ? "bin/checkrein" : "node_modules/.bin/checkrein");
  const installed = join(folder, global ? "lib" : "", "node_modules/checkrein");
  if (!global) checkWeight(name, folder);
  tryCommands(folder, bin, installed);
  await tryGateway(folder, bin, installed);
  await tryService(folder, bin);
  if (!global) tryTypes(folder);
  console.log(`${name}: run, replay, mcp and serve work${global ? "" : ", and every subpath type-checks and loads"}`);
}

try {
  run(root, "npm", "pack", "--pack-destination", scratch);
  const gitUrl = `git+${pathToFileURL(root).href.replace(/\/$/, "")}#${run(root, "git", "rev-parse", "HEAD").trim()}`;
  const tarball = join(scratch, `checkrein-${manifest.version}.tgz`);
  await tryInstall("tarball", tarball);
  await tryInstall("git", gitUrl);
  await tryInstall("global", tarball, { global: true });
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
