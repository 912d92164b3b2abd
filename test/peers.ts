import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { available } from "./parts.js";

/** Where `npm run peers` installs the packages that are too large for a fresh clone. */
export const PEERS = fileURLToPath(new URL("peers/node_modules/", import.meta.url));

/** Whether tests that need one of those packages can run. `node` is the first major version that it works on. */
export function hasPeer(name: string, { node = 20 } = {}): boolean {
  if (!available(`${name} (npm run peers)`, existsSync(PEERS + name))) return false;
  if (Number.parseInt(process.versions.node, 10) >= node) return true;
  process.stderr.write(`SKIPPED: ${name} needs Node ${node}, so the tests that need it do not run.\n`);
  return false;
}
