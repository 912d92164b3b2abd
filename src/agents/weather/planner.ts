import type { Model } from "checkrein";
import { type Call, finish, rulePlanner, type Step, type Turn } from "../planner.js";
import { type Mention, readQuestion } from "./question.js";
import { isRegion } from "./regions.js";
import { ERRORS } from "./tools.js";

const MAX_CITIES = 8;

export const weatherPlanner: Model = rulePlanner(({ question, steps }, earlier) => {
  const { kind, mentions: named, otherTime } = readQuestion(question);
  const mentions = kind === "other" ? [] : inThread(named, earlier);
  if (mentions.flatMap((one) => one.orList ?? one.city).length > MAX_CITIES) return finish({});

  const found = mentions.flatMap((mention) => locate(mention, steps));
  const lookups = found.filter((one) => typeof one === "string");
  if (lookups.length > 0) return lookups.map((city) => ({ tool: "geocode", args: { city } }));

  const calls: Call[] = [];
  const forecasts: unknown[] = [];
  const missing: unknown[] = [];
  const seen = new Set<string>();
  for (const place of found.filter((one) => typeof one !== "string")) {
    const { lat, lon } = place.data;
    if (!place.error && seen.has(`${lat},${lon}`)) continue;
    seen.add(`${lat},${lon}`);
    const tries = steps.filter(({ tool, args }) => tool === "weather" && args.lat === lat && args.lon === lon);
    const last = place.error ? place : tries.at(-1);
    if (!last || (last.error === "timeout" && tries.length === 1)) calls.push({ tool: "weather", args: { lat, lon } });
    else if (!last.error) forecasts.push(last.data);
    else missing.push({ city: place.args.city, error: ERRORS.includes(last.error) ? last.error : "other" });
  }
  return calls.length > 0 ? calls : finish({ forecasts, missing, other_time: otherTime });
});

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
  const offered = String(unclear.data.message).toLowerCase().includes(`, ${only.city.toLowerCase()}`);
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
