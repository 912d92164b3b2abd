import type { Model } from "checkrein";
import { BLOCKED, type Call, type Move, reasonOf, rulePlanner, type Step, type Turn } from "../planner.js";
import { shorten } from "../words.js";
import { labelOf } from "./places.js";
import { type Mention, readQuestion } from "./question.js";
import { isRegion } from "./regions.js";
import type { Place } from "./tools.js";

const MAX_CITIES = 8;
const OFF_TOPIC = 'cannot: I only report the weather in a city. Try "What is the weather in Oslo?"';

export const weatherPlanner: Model = rulePlanner((turn, earlier) => {
  const blocked = turn.steps.some(({ tool }) => tool === "finish");
  const move = blocked ? BLOCKED : plan(turn, earlier);
  return typeof move === "string" ? [{ tool: "finish", args: { answer: shorten(move, 500) } }] : move;
});

function plan(turn: Turn, earlier: readonly Turn[]): Move {
  const { kind, mentions: named, otherTime } = readQuestion(turn.question);
  if (kind === "other") return OFF_TOPIC;
  const mentions = inThread(named, earlier);
  if (mentions.length === 0) return "cannot: the question names no city.";
  if (mentions.flatMap((one) => one.orList ?? one.city).length > MAX_CITIES) return "cannot: that is too many cities.";

  const found = mentions.flatMap((mention) => locate(mention, turn.steps));
  const lookups = found.filter((one) => typeof one === "string");
  if (lookups.length > 0) return lookups.map((city) => ({ tool: "geocode", args: { city } }));

  const calls: Call[] = [];
  const reports: string[] = [];
  const failures: string[] = [];
  const seen = new Set<string>();
  for (const step of found.filter((one) => typeof one !== "string")) {
    if (step.error) {
      failures.push(reasonOf(step));
      continue;
    }
    const place = step.data as Place;
    const { lat, lon } = place;
    if (seen.has(`${lat},${lon}`)) continue;
    seen.add(`${lat},${lon}`);
    const tries = turn.steps.filter(({ tool, args }) => tool === "weather" && args.lat === lat && args.lon === lon);
    const last = tries.at(-1);
    // The loop decides how often a rate limit may be met, and ends the run itself.
    if (!last || last.error === "rate_limit" || (last.error === "timeout" && tries.length === 1)) {
      calls.push({ tool: "weather", args: { lat, lon } });
    } else if (last.error) {
      failures.push(`No forecast for ${labelOf(place)}. ${reasonOf(last)}`);
    } else {
      reports.push(`${labelOf(place)}: ${last.data.temp_c} °C, ${last.data.conditions}.`);
    }
  }
  if (calls.length > 0) return calls;
  if (reports.length === 0) return `cannot: ${[...new Set(failures)].join(" ")}`;
  return [...(otherTime ? ["I know only the present weather."] : []), ...reports, ...failures].join(" ");
}

/** "Is it raining there?" means the last cities found, and "Florida" answers "which Hollywood?". */
function inThread(mentions: readonly Mention[], earlier: readonly Turn[]): readonly Mention[] {
  const lookups = (turn: Turn | undefined): Step[] => turn?.steps.filter(({ tool }) => tool === "geocode") ?? [];
  const [only, second] = mentions;
  if (!only) {
    const last = lookups(earlier.findLast((turn) => lookups(turn).length > 0));
    const found = last.filter(({ error }) => !error);
    return (found.length > 0 ? found : last).map(({ args }) => ({ city: String(args.city) }));
  }
  const unclear = lookups(earlier.at(-1)).find(({ error }) => error === "ambiguous_city");
  if (!unclear || second || only.city.includes(",")) return mentions;
  const offered = reasonOf(unclear).toLowerCase().includes(`, ${only.city.toLowerCase()}`);
  return offered || isRegion(only.city) ? [{ city: `${unclear.args.city}, ${only.city}` }] : mentions;
}

/** What geocode said of a mention, or the names that it has still to be asked. */
function locate({ city, orList }: Mention, steps: readonly Step[]): (Step | string)[] {
  const lookUp = (name: string): Step | string =>
    steps.find(({ tool, args }) => tool === "geocode" && args.city === name) ?? name;
  const whole = lookUp(city);
  if (typeof whole === "string" || whole.error !== "unknown_city" || !orList) return [whole];
  const parts = orList.map(lookUp);
  // "Paris, Narnia" is no list of cities, so it must not get the weather of another Paris.
  const isPair = parts.length === 2 && parts.some((part) => typeof part !== "string" && part.error === "unknown_city");
  return isPair ? [whole] : parts;
}
