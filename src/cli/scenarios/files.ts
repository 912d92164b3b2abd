import { readdir, realpath, stat } from "node:fs/promises";
import { dirname, join, parse } from "node:path";
import { ConfigError, figure } from "../../core/index.js";
import { MAX_CHARACTERS } from "../../tooling/scenarios/index.js";
import { textOf } from "../text-file.js";

const SCENARIOS = /^(?:(.+)\.)?scenarios\.ya?ml$/i;
const YAML = /\.ya?ml$/i;
/** No encoding needs more than three bytes for one UTF-16 unit. */
const MAX_BYTES = 3 * MAX_CHARACTERS + 3;

/** `scenarios.yaml`, each `*.scenarios.yaml` that is not named after another policy there, and the folder `scenarios`. */
export async function scenariosBeside(policyFile: string): Promise<string[]> {
  const folder = dirname(policyFile);
  const names = (await readdir(folder).catch(() => [])).sort();
  const others = names.filter((name) => YAML.test(name)).map((name) => parse(name).name);
  const found = names.filter((name) => {
    const [matched, owner] = SCENARIOS.exec(name) ?? [];
    return matched && !name.startsWith(".") && (!owner || owner === parse(policyFile).name || !others.includes(owner));
  });
  const inner = await stat(join(folder, "scenarios")).catch(() => undefined);
  return [...found, ...(inner?.isDirectory() ? ["scenarios"] : [])].map((name) => join(folder, name));
}

/** Reads the named files, and the YAML files in the named folders other than the policy, each once. */
export async function readScenarioFiles(
  paths: readonly string[],
  policyFile?: string,
): Promise<{ file: string; text: string }[]> {
  const files: { file: string; text: string }[] = [];
  const taken = new Set([policyFile && (await realpath(policyFile).catch(() => undefined))]);
  async function visit(path: string): Promise<void> {
    const real = await realpath(path).catch(() => {
      throw new ConfigError(`There is no scenario file ${path}.`);
    });
    if (taken.has(real)) return;
    taken.add(real);
    const stats = await stat(real);
    if (stats.isDirectory()) {
      const entries = (await readdir(path, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1));
      for (const entry of entries) {
        const wanted = entry.isDirectory() ? entry.name !== "node_modules" : YAML.test(entry.name);
        if (wanted && !entry.name.startsWith(".")) await visit(join(path, entry.name));
      }
      return;
    }
    const text = await textOf(path, MAX_BYTES);
    if (text !== undefined) return void files.push({ file: path, text });
    const tooLong = `is longer than ${figure(MAX_CHARACTERS)} characters. Split it`;
    throw new ConfigError(`${path} ${stats.size > MAX_BYTES ? tooLong : "is not a file that can be read"}.`);
  }
  for (const path of paths) await visit(path);
  return files;
}
