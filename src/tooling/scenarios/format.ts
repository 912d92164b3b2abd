import type { ConfigProblem, JsonObject, Place } from "../../core/index.js";
import { figure, parseIsoTime, quote } from "../../core/index.js";
import {
  about,
  choice,
  didYouMean,
  list,
  MAX_SIZE,
  Problems,
  placesIn,
  type Read,
  readYaml,
  record,
  scalar,
  text,
} from "../../policy/index.js";
import { type Facts, facts, object, type Step, step } from "./steps.js";

export interface Scenario {
  readonly name: string;
  readonly place: Place;
  /** The file's, and then its own. They are merged only when it runs, so that a large one is not held many times. */
  readonly contexts: readonly (JsonObject | undefined)[];
  readonly now: number;
  readonly facts: Facts;
  /** The file's `setup`, and then its own. */
  readonly steps: readonly Step[];
}

export const MAX_CHARACTERS = MAX_SIZE;
/** With `setup` and `repeat` counted. */
const MAX_STEPS = 100_000;
const DEFAULT_NOW = Date.UTC(2025, 0, 1);
const START = 'A scenario file begins with "version: 1" and lists them under "scenarios".';

const time = scalar({}, "a time such as 2025-03-01T09:00:00Z", 0, (value) => parseIsoTime(String(value)));

const setting = { context: object, now: time, facts };
const scenario = record(
  {
    name: about("Say in a sentence what the scenario shows.", text(500)),
    ...setting,
    steps: about("List what happens, such as a call.", list(step)),
  },
  ["name", "steps"],
);
const scenarioFile = record(
  {
    version: about("Write `version: 1`, the version of the scenario format.", choice(1)),
    ...setting,
    setup: list(step),
    scenarios: about("List the scenarios, each with a name and steps.", list(scenario)),
  },
  ["version", "scenarios"],
);

/** Reads a scenario file. With any problem there are no scenarios. */
export function readScenarios(source: string, file: string): { scenarios: Scenario[]; problems: ConfigProblem[] } {
  const problems = new Problems();
  const document = readDocument(source.replace(/\r\n?/g, "\n"), file, problems);
  const { setup = [], scenarios: written = [] } = document ?? {};
  const size = (steps: readonly Step[]): number =>
    steps.reduce((sum, one) => sum + ("repeat" in one ? (one.repeat ?? 1) : 1), 0);
  const total = size(setup) * written.length + size(written.flatMap(({ steps = [] }) => steps));
  if (document && total > MAX_STEPS) {
    problems.add(document.place, `The scenarios take more than ${figure(MAX_STEPS)} steps.`, "Split the file.");
    return { scenarios: [], problems: problems.list() };
  }
  const scenarios = written.map(({ name = "", place, places, steps = [], ...own }): Scenario => {
    const all = [...setup, ...steps];
    const checks = steps.some(({ kind }) => !["user", "assistant", "wait", "conversation"].includes(kind));
    if (places.steps && !checks) problems.add(places.steps, "These steps test nothing.", "Add a call or an answer.");
    checkReferences(all, problems);
    const contexts = [document?.context, own.context];
    const seeded = new Map([...(document?.facts ?? []), ...(own.facts ?? [])]);
    return { name, place, contexts, now: own.now ?? document?.now ?? DEFAULT_NOW, facts: seeded, steps: all };
  });
  const found = problems.list();
  return { scenarios: found.length === 0 ? scenarios : [], problems: found };
}

function readDocument(source: string, file: string, problems: Problems): Read<typeof scenarioFile> | undefined {
  const refuse = (message: string, fix: string, place = { file, line: 1, column: 1 }): undefined =>
    void problems.add(place, message, fix);
  if (source.length > MAX_CHARACTERS) {
    return refuse(`The file is longer than ${figure(MAX_CHARACTERS)} characters.`, "Split it.");
  }
  const placeOf = placesIn(file, source);
  const garbled = [source.indexOf("\0"), source.indexOf("\ufffd")].find((at) => at >= 0);
  if (garbled !== undefined) return refuse("The file is not valid UTF-8.", "Save it as UTF-8.", placeOf(garbled));
  // The reader is the policy's, and speaks of one.
  const root = readYaml(source, (offset, message, fix) =>
    problems.add(
      placeOf(offset),
      message.replace(/^(The|A|Aliases expand the) policy/, "$1 scenario file"),
      fix
        ?.replace(/^Share rules.*/, "Split it.")
        .replace(/(a|the whole) condition( or a sentence)?/, (_, the) => (the === "a" ? "text" : "the text")),
    ),
  );
  if (!root) return undefined;
  if (root.kind !== "map") return refuse("This is not a scenario file.", START);
  const version = root.entries.find(({ key }) => key === "version")?.value;
  if (version?.kind === "scalar" && typeof version.value === "number" && version.value > 1) {
    const message = `The file is of version ${version.value}, and this release reads version 1.`;
    return refuse(message, "Upgrade checkrein.", placeOf(version.at));
  }
  return scenarioFile.read(root, { problems, placeOf, label: "", key: "the file" });
}

/** Each `approve`, `reject` and `reconcile` names a call before it in the same conversation. */
function checkReferences(steps: readonly Step[], problems: Problems): void {
  const ids = new Set<string>();
  for (const one of steps) {
    if (one.kind === "conversation") ids.clear();
    if (one.kind === "call" && one.id !== undefined) {
      if (one.id === "last" || ids.has(one.id))
        problems.add(one.place, `The id ${quote(one.id)} is taken.`, "Choose another.");
      ids.add(one.id);
    }
    if (!("target" in one) || one.target === "last" || one.target === "" || ids.has(one.target)) continue;
    const fix = didYouMean(one.target, ids) ?? 'Give the call that "id", or write "last".';
    problems.add(one.place, `No earlier call of this conversation has the id ${quote(one.target)}.`, fix);
  }
}
