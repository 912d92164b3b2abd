import { defineTool, type Tool } from "checkrein";
import { z } from "zod";
import type { ToolError } from "../http.js";

const Place = z.object({
  name: z.string(),
  region: z.string().optional(),
  country: z.string().optional(),
  lat: z.number(),
  lon: z.number(),
});
const Forecast = z.object({ temp_c: z.number(), conditions: z.string(), place: z.string() });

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
    description: 'Give the final answer, which ends the run. Begin it with "cannot: " if there is no forecast to give.',
    input: z.object({
      answer: z
        .string()
        .min(1)
        .max(500)
        .refine((answer) => answer.trim() !== "", "must not be blank"),
    }),
    execute: () => ({ done: true }),
  });
  return [geocode, weather, finish];
}
