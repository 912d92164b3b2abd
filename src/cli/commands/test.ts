import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import type { ConfigProblem } from "../../core/index.js";
import { runScenarios, type TestReport } from "../../tooling/scenarios/index.js";
import { addToolOptions, checkTarget, splitOperands, type ToolOptions } from "../policy-subject.js";
import { gapsOf, readScenarioFiles, scenariosBeside, testJson, testText } from "../scenarios/index.js";
import { Sources } from "../show-problems.js";
import { painter } from "../terminal.js";

interface Options extends ToolOptions {
  readonly json?: boolean;
  readonly failOnUncovered?: boolean;
  readonly enforce?: boolean;
}

export function define(command: Command): void {
  addToolOptions(command)
    .description("Run a policy's scenarios through the guard, with pretended results. No tool runs.")
    .usage("<policy> [scenarios...] [options] [-- <server command>]")
    .argument("<policy>", "a policy file; or an agent's module or a bundled agent's name, which bring their tools")
    .argument("[scenarios...]", "files or folders; the default is the scenarios beside the policy")
    .option("--fail-on-uncovered", "exit 1 unless every need, rule and limit was made to both pass and fail")
    .option("--enforce", "treat whatever is in shadow mode as enforced")
    .option("--json", "print the results as JSON")
    .action(run);
}

async function run(first: string, rest: string[], options: Options): Promise<void> {
  const { own, source } = splitOperands([first, ...rest], options);
  const [target, ...named] = own;
  const { subject, report: checked } = await checkTarget(target, source);
  const sources = new Sources();
  if (subject?.policy) sources.add(subject.policy);

  let report: TestReport = { errors: checked.errors, scenarios: [], coverage: [] };
  if (checked.loaded && target !== undefined) {
    // A policy that is written inside an agent's module has no file of its own.
    const policyFile = subject?.policy && existsSync(subject.policy.file) ? subject.policy.file : target;
    const files = await readScenarioFiles(named.length > 0 ? named : await scenariosBeside(policyFile), policyFile);
    for (const file of files) sources.add(file);
    report = await runScenarios(checked.loaded, files, options);
    if (report.scenarios.length + report.errors.length === 0) {
      report = {
        ...report,
        errors: [noScenario(files.length > 0 ? files.map(({ file }) => file) : named, policyFile)],
      };
    }
  }
  await sources.load(report.errors.map(({ place }) => place));
  const uncovered = options.failOnUncovered === true && gapsOf(report).length > 0;
  const ok = report.errors.length === 0 && report.scenarios.every(({ failure }) => !failure) && !uncovered;
  if (!ok) process.exitCode = 1;
  process.stdout.write(
    options.json ? testJson(report, ok, sources) : testText(report, sources, painter(process.stdout)),
  );
}

function noScenario(searched: readonly string[], policyFile: string): ConfigProblem {
  const where = searched.length > 0 ? `in ${searched.join(", ")}` : `beside ${policyFile}`;
  const folder = dirname(policyFile) === "." ? "" : `${dirname(policyFile)}/`;
  return {
    message: `There is no scenario ${where}, so nothing was tested.`,
    fix: `Write some in ${folder}scenarios.yaml. See docs/reference/policy-tools.md.`,
  };
}
