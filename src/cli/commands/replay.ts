import { access, constants, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import type { JsonObject } from "../../core/index.js";
import { ConfigError, counted, messageOf, visible } from "../../core/index.js";
import { loadPolicy } from "../../policy/index.js";
import { excerpt } from "../../replay/excerpt.js";
import { HtmlReport } from "../../replay/html/report.js";
import { JsonReport } from "../../replay/json-report.js";
import { Judge } from "../../replay/judge.js";
import { readLogs } from "../../replay/read-log.js";
import { replay } from "../../replay/replay.js";
import { MAX_RECORD_MB } from "../../replay/split.js";
import { Tally } from "../../replay/tally.js";
import { readTime } from "../../replay/time.js";
import { jsonObject } from "../flag-values.js";
import { readTools } from "../read-tools.js";
import { progressBar } from "../replay-progress.js";
import { findLogs, identity } from "../replay-sources.js";
import { terminalReport } from "../replay-table.js";
import { painter } from "../terminal.js";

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

const FORMS = "OpenAI chat messages, OpenAI Responses items, Anthropic messages, AI SDK messages and checkrein traces";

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
  const tools = await readTools(options.tools);
  const judge = new Judge(await loadPolicy(policyPath), tools, options);
  const against =
    options.against === undefined ? undefined : new Judge(await loadPolicy(options.against), tools, options);
  const others = [policyPath, options.tools, options.against ?? policyPath];
  const logs = await findLogs(paths.length > 0 ? paths : ["-"], others);
  const names = logs.sources.map(({ name }) => name);
  if (options.html !== undefined) await checkWritable(options.html, [...others, ...names]);

  const compared = against !== undefined;
  const tally = new Tally(judge.policy);
  const json = options.json ? new JsonReport() : undefined;
  const older = against && new Tally(against.policy);
  const html = options.html === undefined ? undefined : { path: options.html, report: new HtmlReport(tally, older) };
  // JSON on the same screen would tear the bar.
  const progress = progressBar(logs, json && process.stdout.isTTY ? { write() {} } : process.stderr);
  const log = readLogs(logs.sources, options.maxRecord);
  for await (const entry of replay(log, { judge, against, keepSteps: html !== undefined })) {
    if ("message" in entry) tally.addBroken(entry);
    else {
      tally.add(entry);
      html?.report.add(entry);
      if (json) await print(json.add(entry, compared));
    }
    progress.draw(tally.counts.calls);
  }
  progress.clear();

  if (json) await print(json.end(tally, compared));
  else if (tally.counts.calls > 0) {
    const screen = { paint: painter(process.stdout), width: process.stdout.columns || 120 };
    await print(terminalReport(tally, compared, screen));
  }
  printBroken(tally);
  if (tally.counts.calls === 0) {
    const where = names.length === 1 ? names[0] : counted(names.length, "file");
    throw new ConfigError(`No tool call was recognised in ${where}, so nothing was judged. Replay reads ${FORMS}.`);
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
