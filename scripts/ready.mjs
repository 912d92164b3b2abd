// Makes a clone runnable: installs and builds, each only when it is missing or stale.
// It prints to standard error, so that `npm start -s -- run ... --json` prints the JSON alone.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const changed = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command) {
  const { status } = spawnSync(command, { cwd: root, shell: true, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

function newestIn(folder) {
  if (!existsSync(join(root, folder))) return 0;
  const files = readdirSync(join(root, folder), { recursive: true }).filter((file) => !/\.(test|fixture)\./.test(file));
  return Math.max(...files.map((file) => changed(join(folder, file))));
}

// A global install from a git URL runs this without the dev dependencies, and with its own settings in the environment.
const HERE = "--global=false --location=project --include=dev";
if (!changed("node_modules/typescript")) run(`npm ci ${HERE} --ignore-scripts --no-audit --no-fund --loglevel=error`);
if (changed("dist/.built") < Math.max(newestIn("src"), newestIn("console"))) run("node scripts/build.mjs");
