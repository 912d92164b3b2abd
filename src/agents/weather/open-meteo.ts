import { z } from "zod";
import { getJson, type RequestLimits, type Service, serviceUrl, type ToolError } from "../http.js";
import { choose, isFarLarger, labelOf, matching, partsOf, unknownCity } from "./places.js";
import { roundDegrees, type WeatherSource } from "./tools.js";

export interface OpenMeteoOptions extends RequestLimits {
  /** The whole endpoint. The default is `https://geocoding-api.open-meteo.com/v1/search`. */
  readonly geocodingUrl?: string | undefined;
  /** The whole endpoint. The default is `https://api.open-meteo.com/v1/forecast`. */
  readonly forecastUrl?: string | undefined;
  /** For a paid plan, whose hosts then are the defaults. */
  readonly apiKey?: string | undefined;
}

const Name = z.string().max(200);

const Hit = z
  .object({
    name: Name,
    latitude: z.number().min(-90).max(90).optional(),
    longitude: z.number().min(-180).max(180).optional(),
    feature_code: z.string().optional(),
    admin1: Name.optional(),
    admin2: Name.optional(),
    country: Name.optional(),
    country_code: Name.optional(),
    population: z.number().optional(),
  })
  // The service leaves empty fields out, so one missing coordinate is a zero. Two are no place at all.
  .refine((hit) => hit.latitude !== undefined || hit.longitude !== undefined)
  .transform((hit) => ({
    name: hit.name,
    kind: hit.feature_code ?? "PPL",
    district: hit.admin2,
    region: hit.admin1,
    country: hit.country ?? hit.country_code,
    countryCode: hit.country_code,
    population: hit.population,
    lat: roundDegrees(hit.latitude ?? 0),
    lon: roundDegrees(hit.longitude ?? 0),
  }));

/** A search that finds nothing has no `results` at all, only the time that it took. */
const SearchReply = z
  .object({ results: z.array(Hit).max(100).optional(), generationtime_ms: z.number().optional() })
  .refine((reply) => reply.results !== undefined || reply.generationtime_ms !== undefined);

const ForecastReply = z.object({
  current_units: z.object({ temperature_2m: z.literal("°C").optional() }).optional(),
  current: z.object({ temperature_2m: z.number().min(-100).max(70).nullish(), weather_code: z.number().nullish() }),
});

/** By WMO code. */
const CONDITIONS: Readonly<Record<number, string>> = {
  0: "clear",
  1: "mostly clear",
  2: "partly cloudy",
  3: "overcast",
  45: "fog",
  48: "rime fog",
  51: "light drizzle",
  53: "drizzle",
  55: "heavy drizzle",
  56: "light freezing drizzle",
  57: "heavy freezing drizzle",
  61: "light rain",
  63: "rain",
  65: "heavy rain",
  66: "light freezing rain",
  67: "heavy freezing rain",
  71: "light snow",
  73: "snow",
  75: "heavy snow",
  77: "snow grains",
  80: "light rain showers",
  81: "rain showers",
  82: "heavy rain showers",
  85: "light snow showers",
  86: "heavy snow showers",
  95: "thunderstorm",
  96: "thunderstorm with hail",
  99: "thunderstorm with heavy hail",
};

const MAX_LABELS = 10_000;

export function openMeteo(options: OpenMeteoOptions): WeatherSource {
  const { apiKey, timeoutMs, maxBytes, retryMs } = options;
  const service = (purpose: string, url: string | undefined, standard: string): Service => {
    const endpoint = serviceUrl(purpose, url ?? `https://${apiKey ? "customer-" : ""}${standard}`);
    if (apiKey) endpoint.searchParams.set("apikey", apiKey);
    return { name: "Open-Meteo", url: endpoint, timeoutMs, maxBytes, retryMs };
  };
  const geocoder = service("geocoding", options.geocodingUrl, "geocoding-api.open-meteo.com/v1/search");
  const forecaster = service("forecasts", options.forecastUrl, "api.open-meteo.com/v1/forecast");
  // A forecast names no place, and its coordinates are a grid cell's.
  const labels = new Map<string, string>();

  async function search(name: string, city: string, signal: AbortSignal): Promise<z.infer<typeof Hit>[] | ToolError> {
    const reply = await getJson(geocoder, { name, count: "100", language: "en", format: "json" }, SearchReply, signal);
    return "error" in reply ? reply : matching(city, reply.data.results ?? []);
  }

  return {
    notice: `Weather data by Open-Meteo.com (https://open-meteo.com/), CC BY 4.0; places by GeoNames.${apiKey ? "" : " For non-commercial use only."}`,

    async geocode(city, signal) {
      const parts = partsOf(city);
      if (parts[0] === undefined) return unknownCity(city);
      let hits = await search(parts.join(", "), city, signal);
      // The service narrows only by an exact region or country, so "Paris, TX" needs a search for every Paris.
      if (Array.isArray(hits) && hits.length === 0 && parts.length > 1) hits = await search(parts[0], city, signal);
      if (!Array.isArray(hits)) return hits;
      const towns = hits.filter(({ kind }) => kind.startsWith("PPL"));
      const country = hits.find(({ kind }) => kind.startsWith("PCL"));
      // Whoever asks about a country does not mean a hamlet that shares its name.
      if (country && isFarLarger(country, towns[0])) return unknownCity(city);
      const found = choose(city, towns);
      if ("error" in found) return found;
      const { name, region, lat, lon } = found;
      if (labels.size >= MAX_LABELS) labels.clear();
      labels.set(`${lat}, ${lon}`, labelOf(found));
      return { name, ...(region && { region }), ...(found.country && { country: found.country }), lat, lon };
    },

    async forecast(lat, lon, signal) {
      const query = { latitude: String(lat), longitude: String(lon), current: "temperature_2m,weather_code" };
      const reply = await getJson(forecaster, query, ForecastReply, signal);
      if ("error" in reply) return reply;
      const { temperature_2m: temperature, weather_code: code } = reply.data.current;
      if (typeof temperature !== "number") {
        return { error: "no_forecast", message: "Open-Meteo has no temperature for that place." };
      }
      const point = `${lat}, ${lon}`;
      const conditions = CONDITIONS[code ?? -1] ?? "conditions unknown";
      return { temp_c: temperature + 0, conditions, place: labels.get(point) ?? point };
    },
  };
}
