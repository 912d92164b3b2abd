import type { ToolError } from "../http.js";
import { fold } from "../words.js";
import { spellingsOf } from "./regions.js";

export interface Candidate {
  readonly name: string;
  readonly district?: string | undefined;
  readonly region?: string | undefined;
  readonly country?: string | undefined;
  readonly countryCode?: string | undefined;
  readonly population?: number | undefined;
}

/** How many times larger than every namesake a city must be to be taken as the one that is meant. */
const FAR_LARGER = 10;
const MAX_CANDIDATES = 5;

/** "Paris, Texas" as its name and what narrows it down. */
export function partsOf(city: string): string[] {
  return city
    .split(",")
    .map((part) => part.replace(/\s+/g, " ").trim())
    .filter(Boolean);
}

/** The candidates that have this very name and lie where it says, the largest first. */
export function matching<T extends Candidate>(city: string, candidates: readonly T[]): T[] {
  const [name = "", ...areas] = partsOf(city);
  return candidates
    .filter((one) => nameKey(one.name) === nameKey(name) && areas.every((area) => liesIn(one, area)))
    .sort((a, b) => (b.population ?? 0) - (a.population ?? 0));
}

export function isFarLarger(one: Candidate, other: Candidate | undefined): boolean {
  return other === undefined || (one.population ?? 0) >= FAR_LARGER * Math.max(1, other.population ?? 0);
}

/** The one match that is meant, or why there is none. */
export function choose<T extends Candidate>(
  city: string,
  matches: readonly T[],
): T | (ToolError & { readonly candidates?: string[] }) {
  // No question could tell two entries with one full name apart, so the larger stands for both.
  const distinct = matches.filter((one, at) => matches.findIndex((two) => fullName(two) === fullName(one)) === at);
  const [largest, next] = distinct;
  if (!largest) return unknownCity(city);
  if (isFarLarger(largest, next)) return largest;
  const candidates = distinct
    .slice(0, MAX_CANDIDATES)
    .map((one) =>
      distinct.some((two) => two !== one && labelOf(two) === labelOf(one)) ? fullName(one) : labelOf(one),
    );
  const message = `Several places have that name. Say which: ${candidates.join("; ")}.`;
  return { error: "ambiguous_city", message, candidates };
}

export function unknownCity(city: string): ToolError {
  const [name = "", ...areas] = partsOf(city);
  const hint =
    areas.length === 0 && name.includes(" ") ? ' Put a comma before a region or country: "Bergen, Norway".' : "";
  return { error: "unknown_city", message: `No city called "${[name, ...areas].join(", ")}" is known.${hint}` };
}

export function labelOf({ name, region, country }: Candidate): string {
  return [name, region, country].filter(Boolean).join(", ");
}

function fullName({ name, district, region, country }: Candidate): string {
  return [name, district, region, country].filter(Boolean).join(", ");
}

function nameKey(name: string): string {
  return fold(name).replace(/\bst /g, "saint ");
}

function liesIn({ district, region, country, countryCode }: Candidate, area: string): boolean {
  const spellings = spellingsOf(area);
  return [district, region, country, countryCode].some((own) => own !== undefined && spellings.includes(fold(own)));
}
