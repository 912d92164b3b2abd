import { access, constants, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { JsonObject } from "../../core/index.js";
import { ConfigError, counted, messageOf, visible } from "../../core/index.js";
import { loadPolicy } from "../../policy/index.js";
import {
  excerpt,
  HtmlReport,
  JsonReport,
  Judge,
  MAX_RECORD_MB,
  readLogs,
  readTime,
  remarksOnReading,
  replay,
  Tally,
  TRACE_FORMAT,
} from "../../replay/index.js";
import { jsonObject } from "../flag-values.js";
import { findLogs, identity, progressBar, terminalReport } from "../replay/index.js";
import { painter } from "../terminal.js";
import { readTools } from "../tool-lists/index.js";

interface Options {
  readonly tools: string;
  readonly now?: number;
  readonly context?: JsonObject;
  readonly against?: string;
  readonly json?: boolean;
  readonly html?: string;
  readonly failOnDeny?: boolean;
  readonly maxRecord: number;
}

const FORMS = "the logs of model providers, agent frameworks, tracing tools, coding agents and checkrein";

export function define(command: Command): void {
  command
    .description(`Judge every tool call of a log by a policy. No tool runs. It reads ${FORMS}.`)
    .argument("<policy>", "the policy file")
    .argument("[log...]", "JSON Lines or JSON files, or folders of them; standard input if none, or for -")
    .requiredOption("--tools <file>", "the tools: a provider's tools array, an MCP tools/list result or a module")
    .option("--now <time>", "the time of calls that the log gives none for, such as 2025-03-01T09:00:00Z", time)
    .option("--context <json>", "the context of conversations that the log gives none for", jsonObject)
    .option("--against <policy>", "show only the verdicts that differ from this older policy's")
    .option("--json", "print every verdict as JSON")
    .option("--html <file>", "also write a report to open in a browser")
    .option("--fail-on-deny", "exit 1 if a call is denied or undetermined; with --against, only if it was not before")
    .option("--max-record <MB>", "the size of the largest record to read", megabytes, MAX_RECORD_MB)
    .action(run);
}

async function run(policyPath: string, paths: string[], options: Options): Promise<void> {
  if (paths.length === 0 && process.stdin.isTTY)
    throw new ConfigError("Name a log file or a folder, or pipe a log in.");
  const warnings: string[] = [];
  const tools = await readTools(options.tools, (warning) => {
    warnings.push(warning);
    console.error(visible(warning));
  });
  const judge = new Judge(await loadPolicy(policyPath), tools, options);
  const against =
    options.against === undefined ? undefined : new Judge(await loadPolicy(options.against), tools, options);
  const others = [policyPath, options.tools, options.against ?? policyPath];
  const logs = await findLogs(paths.length > 0 ? paths : ["-"], others);
  const names = logs.sources.map(({ name }) => name);
  if (options.html !== undefined) await checkWritable(options.html, [...others, ...names]);

  const compared = against !== undefined;
  const tally = new Tally(judge.policy, warnings);
  const json = options.json ? new JsonReport() : undefined;
  const older = against && new Tally(against.policy);
  const html = options.html === undefined ? undefined : { path: options.html, report: new HtmlReport(tally, older) };
  // JSON on the same screen would tear the bar.
  const progress = progressBar(logs, json && process.stdout.isTTY ? { write() {} } : process.stderr);
  const drawing = setInterval(() => progress.draw(tally.counts.calls), 100).unref();
  const log = readLogs(logs.sources, { tools, maxRecordMb: options.maxRecord });
  for await (const entry of replay(log, { judge, against })) {
    tally.add(entry);
    if (entry.kind === "conversation") {
      html?.report.add(entry);
      if (json) await print(json.add(entry, compared));
    }
  }
  clearInterval(drawing);
  progress.clear();

  // Our own export of a run lists every call, so one without calls is known to have had none.
  const recognised = tally.counts.calls > 0 || tally.formats.has(TRACE_FORMAT);
  if (json) await print(json.end(tally, compared));
  else if (recognised) {
    const screen = { paint: painter(process.stdout), width: process.stdout.columns || 120 };
    await print(terminalReport(tally, compared, screen));
  }
  printBroken(tally);
  if (!recognised) {
    const where = names.length === 1 ? names[0] : counted(names.length, "file");
    const found = remarksOnReading(tally).join(" ") || `Replay reads ${FORMS}.`;
    throw new ConfigError(`No tool call was recognised in ${where}, so nothing was judged. ${visible(found)}`);
  }
  if (html) {
    await writeFile(html.path, html.report.end({ policy: policyPath, against: options.against, logs: names }));
    console.error(`Wrote ${visible(html.path)}.`);
  }
  if (tally.counts.broken > 0) process.exitCode = 2;
  else if (options.failOnDeny && tally.refusals > 0) process.exitCode = 1;
}

/** Waits for a slow reader, so that output does not pile up in memory. */
function print(text: string): Promise<unknown> {
  return new Promise((resolve) => (text === "" ? resolve(text) : process.stdout.write(text, resolve)));
}

function printBroken({ broken, counts }: Tally): void {
  const shown = broken.slice(0, 20);
  for (const { file, line, message } of shown) console.error(visible(excerpt(`${file}:${line}: ${message}`, 1000)));
  if (counts.broken > shown.length) console.error(`and ${counted(counts.broken - shown.length, "more broken record")}`);
}

/** Found out before a long replay, and not after it. */
async function checkWritable(path: string, inputs: readonly string[]): Promise<void> {
  if ((await Promise.all(inputs.map(identity))).includes(await identity(path))) {
    throw new ConfigError(`--html would overwrite ${path}, which this replay reads. Name another file.`);
  }
  const existing = await stat(path).catch(() => undefined);
  if (existing?.isDirectory()) throw new ConfigError(`--html needs a file, and ${path} is a folder.`);
  // `--html logs/*.jsonl` hands the first log to this option.
  if (existing && /\.(jsonl?|ndjson|gz|ya?ml)$/i.test(path)) {
    throw new ConfigError(`--html would overwrite ${path}, which is not a report. Name a file such as report.html.`);
  }
  await access(existing ? path : dirname(path), constants.W_OK).catch((error) => {
    throw new ConfigError(`${path} cannot be written: ${messageOf(error)}`);
  });
}

function time(text: string): number {
  const value = readTime(text);
  if (value === undefined) throw new InvalidArgumentError("Write a time such as 2025-03-01T09:00:00Z.");
  return value;
}

function megabytes(text: string): number {
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 256) return Number(text);
  throw new InvalidArgumentError("Write a whole number from 1 to 256.");
}
