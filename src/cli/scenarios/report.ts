import { clip, counted, redactSecrets } from "../../core/index.js";
import type { Covered, Evidence, Failure, ScenarioResult, TestReport } from "../../tooling/scenarios/index.js";
import { problemJson, type Sources, showProblem, where } from "../show-problems.js";
import { type Paint, safe } from "../terminal.js";

const RESULTS: Record<Evidence["result"], string> = {
  pass: "passed",
  fail: "failed",
  error: "could not be evaluated",
  skipped: 'did not apply, by its "when"',
  undetermined: "could not be evaluated",
};

export const gapsOf = ({ coverage }: TestReport): Covered[] =>
  coverage.filter(({ passed, failed }) => !passed || !failed);

export function testText(report: TestReport, sources: Sources, paint: Paint): string {
  const { errors, scenarios, coverage } = report;
  const failed = scenarios.filter(({ failure }) => failure).length;
  const gaps = gapsOf(report);
  const listing = scenarios.map(
    ({ name, failure }) => `${failure ? paint("red", "FAIL") : paint("green", "ok  ")}  ${safe(name)}`,
  );
  const counts = [`${scenarios.length - failed} passed`, ...(failed > 0 ? [paint("red", `${failed} failed`)] : [])];
  const covered =
    coverage.length === 0
      ? "The policy has no need, rule or limit."
      : `Made to both pass and fail: ${coverage.length - gaps.length} of ${counted(coverage.length, "check")}.`;
  const summary = [
    ...(scenarios.length > 0 ? [`${counted(scenarios.length, "scenario")}: ${counts.join(", ")}. ${covered}`] : []),
    ...(errors.length > 0
      ? [
          paint(
            "red",
            `${counted(errors.length, "error")}${scenarios.length > 0 ? "; a file with one did not run" : ""}.`,
          ),
        ]
      : []),
  ];
  const blocks = [
    listing.join("\n"),
    scenarios.length > 0 && gaps.length > 0 ? [paint("yellow", "Not covered:"), ...gaps.map(gapText)].join("\n") : "",
    ...scenarios.map((scenario) =>
      scenario.failure ? failureText(scenario.name, scenario.failure, sources, paint) : "",
    ),
    ...errors.map((error) => showProblem(error, sources, paint)),
    summary.join("\n"),
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function gapText({ kind, id, place, passed, failed }: Covered): string {
  return `  ${where(place)}  ${kind} ${safe(id)}: ${passed ? "never failed" : failed ? "never passed" : "never passed or failed"}`;
}

function failureText(name: string, failure: Failure, sources: Sources, paint: Paint): string {
  const { place, expected, got, repeat, messages, checks, notes } = failure;
  const detail = (text: string, indent: number): string => `${" ".repeat(indent)}${safe(clip(text, 2000))}`;
  return [
    `${paint("bold", where(place))}  ${paint("red", "failed")}  ${safe(name)}`,
    `${paint("dim", `${String(place.line).padStart(4)} |`)} ${sources.excerpt(place)?.text ?? ""}`,
    detail(`expected: ${expected}`, 2),
    detail(`got:      ${got}${repeat === undefined ? "" : `, on repeat ${repeat}`}`, 2),
    ...messages.map((message) => detail(message, 12)),
    ...checks.flatMap(({ kind, id, result, seen }) => [
      detail(`${kind} ${id} ${RESULTS[result]}`, 2),
      ...seen.map(({ expression, value }) => detail(`${expression} = ${value}`, 4)),
    ]),
    ...notes.map((note) => `  ${paint("cyan", "note:")} ${safe(note)}`),
  ].join("\n");
}

export function testJson(report: TestReport, ok: boolean, sources: Sources): string {
  const scenario = ({ name, place, failure }: ScenarioResult): object => {
    const { place: step, ...rest } = failure ?? {};
    return { name, ...place, passed: !failure, failure: failure && { ...step, ...rest } };
  };
  const failed = report.scenarios.filter(({ failure }) => failure).length;
  const json = {
    ok,
    errors: report.errors.map((error) => problemJson(error, sources)),
    scenarios: report.scenarios.map(scenario),
    coverage: report.coverage.map(({ place, ...covered }) => ({ ...covered, ...place })),
    summary: {
      passed: report.scenarios.length - failed,
      failed,
      checks: report.coverage.length,
      uncovered: gapsOf(report).length,
    },
  };
  return `${JSON.stringify(json, (_, value) => (typeof value === "string" ? redactSecrets(value) : value), 2)}\n`;
}
