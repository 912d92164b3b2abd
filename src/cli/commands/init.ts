import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, dirname, extname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { ConfigError, clip, counted, cut, figure, formatProblem, messageOf, visible } from "../../core/index.js";
import { readLogs } from "../../replay/index.js";
import { series } from "../../tooling/index.js";
import { type Draft, draftPolicy, type Logs } from "../../tooling/init/index.js";
import { addToolOptions, refuseExtra, splitOperands, type ToolOptions, toolsFrom } from "../policy-subject.js";
import { findLogs, identity } from "../replay/index.js";
import { safe } from "../terminal.js";

interface Options extends ToolOptions {
  readonly from?: readonly string[];
  readonly output?: string;
  readonly force?: boolean;
  readonly name?: string;
}

const SCHEMA = "policy.schema.json";
const MAX_SHOWN = 10;

export function define(command: Command): void {
  addToolOptions(command)
    .description("Draft a policy against prompt injection, from your tools and from logs of good runs.")
    .usage("[options] [-- <server command>]")
    .argument("[server...]", "after --, the command that starts an MCP server over stdio")
    .option("--from <log...>", "logs of good runs, as replay reads them: files, folders, or - for standard input")
    .option("-o, --output <file>", "write it here, in place of standard output")
    .option("--force", "replace that file if it exists")
    .option("--name <name>", "the policy's name; the default is that of its folder")
    .action(run);
}

async function run(operands: string[], options: Options): Promise<void> {
  const { own, source } = splitOperands(operands, options);
  refuseExtra(own);
  const output = options.output === "-" ? undefined : options.output;
  if (output !== undefined) checkOutput(output, options);
  const folder = resolve(dirname(output ?? "."));
  const name = options.name ?? (cut(basename(folder).trim(), 60) || "default");
  if (name.trim() === "" || name.length > 128) throw new ConfigError("--name takes 1 to 128 characters.");

  const { tools, gateway } = await toolsFrom(source);
  const sources = options.from && (await findLogs(options.from, options.tools ? [options.tools] : [])).sources;
  if (output !== undefined) await refuseInput(output, [options.tools, ...(sources ?? []).map((log) => log.name)]);
  const broken = new Set<string>();
  const logs: Logs | undefined =
    sources &&
    async function* () {
      for await (const entry of readLogs(sources, { tools })) {
        const problem = entry.kind === "broken" && `${entry.file}:${entry.line}: ${clip(entry.message, 1000)}`;
        if (problem && !broken.has(problem) && broken.add(problem).size <= MAX_SHOWN) console.error(visible(problem));
        yield entry;
      }
    };

  const forGateway = gateway !== undefined;
  const { text, leftOut, trial } = await draftPolicy(tools, { name, schema: schemaFrom(folder), logs, forGateway });
  for (const problem of leftOut) console.error(`checkrein: left out ${safe(formatProblem(problem))}`);
  if (output === undefined) process.stdout.write(text);
  else await write(output, text, options);
  if (broken.size > 0) console.error(`The draft leaves out ${counted(broken.size, "record")} that could not be read.`);
  if (trial) for (const line of summaryOf(trial)) console.error(visible(line));
}

async function write(output: string, text: string, { force }: Options): Promise<void> {
  // `wx`, since the file may have appeared while a server was starting.
  await writeFile(output, text, { flag: force ? "w" : "wx" }).catch((error) => {
    throw new ConfigError(
      `${output} cannot be written: ${error.code === "ENOENT" ? "its folder does not exist" : messageOf(error)}.`,
    );
  });
  console.error(`Wrote ${visible(output)}. Review it, then run checkrein check on it.`);
}

function summaryOf({ runs, interrupted, stoppedBy, unseen }: NonNullable<Draft["trial"]>): string[] {
  const causes = [...stoppedBy].sort(([, a], [, b]) => b - a).slice(0, MAX_SHOWN);
  return [
    ...(unseen.length > 0
      ? [`The logs never show ${series(unseen, "or", 8)}. Their rules rest on names and schemas.`]
      : []),
    `Replayed on these logs, the draft would interrupt ${figure(interrupted)} of ${counted(runs, "run")}.`,
    ...causes.map(([cause, count]) => `  ${clip(cause, 200)} (${counted(count, "run")})`),
  ];
}

async function refuseInput(output: string, inputs: readonly (string | undefined)[]): Promise<void> {
  const real = await Promise.all(inputs.filter((input) => input !== undefined).map(identity));
  if (real.includes(await identity(output)))
    throw new ConfigError(`${output} is one of the inputs. Name another file.`);
}

function checkOutput(output: string, { force }: Options): void {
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
