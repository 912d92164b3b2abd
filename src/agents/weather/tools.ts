import { defineTool, type Tool } from "checkrein";
import { z } from "zod";
import { SERVICE_ERRORS, type ToolError } from "../http.js";
import { unknownCity } from "./places.js";

const Place = z.object({
  name: z.string(),
  region: z.string().optional(),
  country: z.string().optional(),
  lat: z.number(),
  lon: z.number(),
});
const Forecast = z.object({ temp_c: z.number(), conditions: z.string(), place: z.string() });

/** Why a city has no forecast, by the code of the error. */
const REASONS = {
  rate_limit: "One question gets at most three forecasts, so ask again for this city.",
  no_forecast: "The service has no temperature for it.",
  timeout: SERVICE_ERRORS.service_timeout,
  ...SERVICE_ERRORS,
  other: "It could not be looked up.",
};
export const ERRORS = ["unknown_city", "ambiguous_city", ...Object.keys(REASONS)];
const Missing = z.object({ city: z.string().min(1).max(80), error: z.enum(ERRORS) });

export type Place = z.infer<typeof Place>;
export type Forecast = z.infer<typeof Forecast>;

/** Where the weather comes from. */
export interface WeatherSource {
  readonly notice: string;
  geocode(city: string, signal: AbortSignal): Promise<Place | ToolError>;
  forecast(lat: number, lon: number, signal: AbortSignal): Promise<Forecast | ToolError>;
}

/** To two decimals as the number is written: 48.855 is 48.86, although its double lies just below the half. */
export function roundDegrees(degrees: number): number {
  const size = Math.round(Number((Math.abs(degrees) * 100).toPrecision(15))) / 100;
  return degrees < 0 && size > 0 ? -size : size;
}

const OFF_TOPIC = 'I only report the weather in a city that you name. Try "What is the weather in Oslo?"';

async function explain(
  { city, error }: z.infer<typeof Missing>,
  source: WeatherSource,
  signal: AbortSignal,
): Promise<string> {
  if (error === "unknown_city") return unknownCity(city).message;
  // The candidates are asked for again, so that they are the geocoder's and not the model's.
  const again = error === "ambiguous_city" ? await source.geocode(city, signal) : undefined;
  if (again && "error" in again) return again.message;
  return `No forecast for ${city}. ${REASONS[error as keyof typeof REASONS] ?? REASONS.other}`;
}

export function weatherTools(source: WeatherSource): Tool[] {
  const geocode = defineTool({
    name: "geocode",
    description: "Find a city's coordinates. Gives unknown_city or ambiguous_city unless one city has that very name.",
    input: z.object({
      city: z
        .string()
        .min(1)
        .max(80)
        .refine((city) => /[^\s\p{Nd}]/u.test(city), "must be a name, not blank and not only digits")
        .describe('A city, with its region or country after a comma if need be: "Oslo", "Paris, Texas".'),
    }),
    output: Place,
    execute: ({ city }, { signal }) => source.geocode(city, signal),
  });
  const weather = defineTool({
    name: "weather",
    description: "The present weather at coordinates that geocode gave.",
    // The schema does the rounding, so that the policy checks the very numbers that the tool gets.
    input: z.object({
      lat: z.number().min(-90).max(90).overwrite(roundDegrees),
      lon: z.number().min(-180).max(180).overwrite(roundDegrees),
    }),
    output: Forecast,
    execute: ({ lat, lon }, { signal }) => source.forecast(lat, lon, signal),
  });
  const finish = defineTool({
    name: "finish",
    description: "Give the answer, which ends the run. It is worded from these fields.",
    input: z.object({
      forecasts: z.array(Forecast).max(8).default([]).describe("Each exactly as weather gave it."),
      missing: z.array(Missing).max(8).default([]).describe("Cities without a forecast, each with its error's code."),
      other_time: z.boolean().default(false).describe("The question is about a time other than now."),
    }),
    async execute({ forecasts, missing, other_time }, { signal }) {
      const reasons = await Promise.all(missing.map((one) => explain(one, source, signal)));
      if (forecasts.length === 0) return `cannot: ${reasons.join(" ") || OFF_TOPIC}`;
      const reports = forecasts.map(({ place, temp_c, conditions }) => `${place}: ${temp_c} °C, ${conditions}.`);
      return [...(other_time ? ["I know only the present weather."] : []), ...reports, ...reasons].join(" ");
    },
  });
  return [geocode, weather, finish];
}
