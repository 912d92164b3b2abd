import { existsSync } from "node:fs";
import { realpath, writeFile } from "node:fs/promises";
import { basename, dirname, extname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { ConfigError, cut, formatProblem, messageOf, visible } from "../../core/index.js";
import { starterPolicy } from "../../tooling/init/index.js";
import { addToolOptions, refuseExtra, splitOperands, type ToolOptions, toolsFrom } from "../policy-subject.js";
import { safe } from "../terminal.js";

interface Options extends ToolOptions {
  readonly output?: string;
  readonly force?: boolean;
  readonly name?: string;
}

const SCHEMA = "policy.schema.json";

export function define(command: Command): void {
  addToolOptions(command)
    .description("Write a commented starting policy that allows each of your tools as a write.")
    .usage("[options] [-- <server command>]")
    .argument("[server...]", "after --, the command that starts an MCP server over stdio")
    .option("-o, --output <file>", "write it here, in place of standard output")
    .option("--force", "replace that file if it exists")
    .option("--name <name>", "the policy's name; the default is that of its folder")
    .action(run);
}

async function run(operands: string[], options: Options): Promise<void> {
  const { own, source } = splitOperands(operands, options);
  refuseExtra(own);
  const output = options.output === "-" ? undefined : options.output;
  if (output !== undefined) await checkOutput(output, options);
  const folder = resolve(dirname(output ?? "."));
  const name = options.name ?? (cut(basename(folder).trim(), 60) || "default");
  if (name.trim() === "" || name.length > 128) throw new ConfigError("--name takes 1 to 128 characters.");

  const { text, leftOut } = starterPolicy((await toolsFrom(source)).tools, { name, schema: schemaFrom(folder) });
  for (const problem of leftOut) console.error(`checkrein: left out ${safe(formatProblem(problem))}`);
  if (output === undefined) return void process.stdout.write(text);
  // `wx`, since the file may have appeared while a server was starting.
  await writeFile(output, text, { flag: options.force ? "w" : "wx" }).catch((error) => {
    throw new ConfigError(
      `${output} cannot be written: ${error.code === "ENOENT" ? "its folder does not exist" : messageOf(error)}.`,
    );
  });
  console.error(`Wrote ${visible(output)}. Read its suggestions, then run checkrein check on it.`);
}

async function checkOutput(output: string, { tools, force }: Options): Promise<void> {
  const real = (path: string): Promise<string> => realpath(path).catch(() => resolve(path));
  if (tools !== undefined && (await real(tools)) === (await real(output))) {
    throw new ConfigError(`${output} is the tools file. Name another file.`);
  }
  if (extname(output).toLowerCase() === ".json")
    throw new ConfigError("The policy has comments, so name a .yaml file.");
  if (existsSync(output) && !force)
    throw new ConfigError(`${output} exists. Name another file, or add --force to replace it.`);
}

/** The schema of the project's own checkrein, by a path that holds on other machines, or else that of the one running. */
function schemaFrom(folder: string): string {
  const own = fileURLToPath(new URL(`../../../${SCHEMA}`, import.meta.url));
  for (let above = folder; ; above = dirname(above)) {
    const installed = join(above, "node_modules", "checkrein", SCHEMA);
    const found = existsSync(installed) ? installed : join(above, SCHEMA) === own ? own : undefined;
    if (found) return relative(folder, found).replaceAll(sep, "/");
    if (above === dirname(above)) return own;
  }
}
