// Compiles src/ into dist/, copies the files that it reads at run time, and bundles the console.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

rmSync("dist", { recursive: true, force: true });
const compiled = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
cpSync("src", "dist", { recursive: true, filter: (path) => statSync(path).isDirectory() || path.endsWith(".yaml") });
if (compiled.status !== 0) process.exit(1);
chmodSync("dist/cli/main.js", 0o755);

if (existsSync("console/vite.config.ts")) {
  const { build } = await import("vite");
  await build({ configFile: "console/vite.config.ts", logLevel: "warn" });
}
writeFileSync("dist/.built", "");
