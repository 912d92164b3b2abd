import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";

/** Runs the folder's files that end in `suffix`, one after another. Words on the command line choose among them. */
export function runEach(folder, suffix) {
  const names = readdirSync(folder)
    .filter((file) => file.endsWith(suffix))
    .map((file) => file.slice(0, -suffix.length));
  const chosen = process.argv.length > 2 ? process.argv.slice(2) : names;
  for (const name of chosen) {
    if (!names.includes(name)) {
      console.error(`There is no "${name}". Choose from: ${names.join(", ")}.`);
      process.exit(2);
    }
    console.log(`\n## ${name}\n`);
    const file = fileURLToPath(new URL(name + suffix, folder));
    if (spawnSync(process.execPath, ["--expose-gc", file], { stdio: "inherit" }).status !== 0) process.exitCode = 1;
  }
}
