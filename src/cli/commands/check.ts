import type { Command } from "commander";
import { counted, visible } from "../../core/index.js";
import { explain } from "../../tooling/index.js";
import { addToolOptions, checkTarget, refuseExtra, splitOperands, type ToolOptions } from "../policy-subject.js";
import { problemJson, Sources, showProblem } from "../show-problems.js";
import { painter } from "../terminal.js";

interface Options extends ToolOptions {
  readonly json?: boolean;
  readonly explain?: boolean;
  readonly failOnWarning?: boolean;
}

export function define(command: Command): void {
  addToolOptions(command)
    .description("List every error in a policy and its tools' schemas, and warn of what it leaves unguarded.")
    .usage("<policy> [options] [-- <server command>]")
    .argument("<policy...>", "a policy file; or an agent's module or a bundled agent's name, which bring their tools")
    .option("--explain", "print the policy in plain sentences; the findings go to standard error")
    .option("--json", "print the findings as JSON")
    .option("--fail-on-warning", "exit 1 for a warning too")
    .action(run);
}

async function run(operands: string[], options: Options): Promise<void> {
  const { own, source } = splitOperands(operands, options);
  const [target, ...extra] = own;
  refuseExtra(extra);
  const { subject, report } = await checkTarget(target, source);
  const { errors, warnings, ignored, loaded } = report;
  const sources = new Sources();
  if (subject?.policy) sources.add(subject.policy);
  await sources.load([...errors, ...warnings].map(({ place }) => place));
  const explanation = options.explain && loaded ? explain(loaded) : undefined;
  const ok = errors.length === 0 && !(options.failOnWarning && warnings.length > 0);
  if (!ok) process.exitCode = 1;

  if (options.json) {
    const [errorList, warningList] = [errors, warnings].map((list) => list.map((one) => problemJson(one, sources)));
    console.log(JSON.stringify({ ok, errors: errorList, warnings: warningList, ignored, explanation }, null, 2));
    return;
  }
  if (explanation) process.stdout.write(explanation);
  const stream = options.explain ? process.stderr : process.stdout;
  const paint = painter(stream);
  const counts = [errors.length, warnings.length].map((count, at) => {
    const noun = at === 0 ? "error" : "warning";
    return count === 0 ? `no ${noun}s` : paint(at === 0 ? "red" : "yellow", counted(count, noun));
  });
  const allowed = loaded ? [`${counted(loaded.bound.tools.size, "tool")} allowed`] : [];
  const summary = `${visible(target ?? "")}: ${[...allowed, ...counts].join(", ")}${ignored > 0 ? ` (${ignored} ignored)` : ""}.`;
  // Errors come last, where a long list of warnings cannot push them off the screen.
  const blocks = [...warnings, ...errors].map((one) => showProblem(one, sources, paint));
  stream.write(`${explanation ? "\n" : ""}${[...blocks, summary].join("\n\n")}\n`);
}
