// Runs the official MCP conformance suite against the gateway on loopback. It needs Node 22 or later, and a build.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
if (Number.parseInt(process.versions.node, 10) < 22) {
  console.error("The conformance suite needs Node 22 or later.");
  process.exit(1);
}

const SUITE = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
const SERVER = "scripts/conformance-server.mjs";
const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
const policy = join(folder, "policy.json");
const tools = JSON.parse(execFileSync(process.execPath, [SERVER, "--tools"], { encoding: "utf8" }));
writeFileSync(policy, JSON.stringify({ version: 1, groups: { all: { tools, effect: "read" } } }));

const flags = ["--policy", policy, "--db", ":memory:", "--port", "0", "--no-auth", "--resources", "--prompts"];
const gateway = spawn(process.execPath, ["dist/cli/main.js", "mcp", ...flags, "--", process.execPath, SERVER], {
  stdio: ["ignore", "inherit", "pipe"],
});
const exited = once(gateway, "exit");
try {
  const url = await new Promise((resolve, reject) => {
    let log = "";
    gateway.stderr.on("data", (chunk) => {
      log += chunk;
      const found = /listening on (\S+)\n/.exec(log)?.[1];
      if (found) resolve(found);
    });
    exited.then(() => reject(new Error(`The gateway did not start:\n${log}`)));
  });
  for (const revision of ["2025-11-25", "2026-07-28"]) {
    const flags = ["server", "--url", url, "--requirements", revision];
    const { status, stdout, stderr } = spawnSync(process.execPath, [SUITE, ...flags], { encoding: "utf8" });
    const results = new Map(
      [...stdout.matchAll(/^([✓✗]) (\S+): \d+ passed/gm)].map(([, mark, name]) => [name, mark === "✓"]),
    );
    // The gateway does not offer the tasks extension. Every other scenario must pass, whether it is scored or not.
    const applicable = [...results].filter(([name]) => !name.startsWith("tasks-"));
    const failed = applicable.filter(([, passed]) => !passed).map(([name]) => name);
    console.log(`${revision}: ${applicable.length - failed.length} of ${applicable.length} scenarios pass.`);
    if (status === 0 && applicable.length > 0 && failed.length === 0) continue;
    process.exitCode = 1;
    if (failed.length === 0) console.error(stdout, stderr);
    for (const name of failed) {
      const again = ["server", "--url", url, "--spec-version", revision, "--scenario", name];
      spawnSync(process.execPath, [SUITE, ...again], { stdio: "inherit" });
    }
  }
} finally {
  gateway.kill();
  await exited;
  rmSync(folder, { recursive: true });
}
