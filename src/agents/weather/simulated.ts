import { choose, matching } from "./places.js";
import type { WeatherSource } from "./tools.js";

const FRANCE = { country: "France", countryCode: "FR" };
const NORWAY = { country: "Norway", countryCode: "NO" };
const ENGLAND = { region: "England", country: "United Kingdom", countryCode: "GB" };

const CITIES = [
  { name: "Paris", ...FRANCE, lat: 48.86, lon: 2.35, temp_c: 18, conditions: "cloudy" },
  { name: "Lyon", ...FRANCE, lat: 45.76, lon: 4.84, temp_c: 21, conditions: "sunny" },
  { name: "Oslo", ...NORWAY, lat: 59.91, lon: 10.75, temp_c: 6, conditions: "rain" },
  { name: "London", ...ENGLAND, lat: 51.51, lon: -0.13, temp_c: 12, conditions: "fog" },
];

/** Four cities whose weather never changes. */
export function simulatedWorld({ flaky }: { readonly flaky?: boolean | undefined }): WeatherSource {
  let timesOut = flaky === true;
  return {
    notice: "The weather is simulated, for Paris, Lyon, Oslo and London.",
    async geocode(city) {
      const found = choose(city, matching(city, CITIES));
      return "error" in found ? found : { name: found.name, lat: found.lat, lon: found.lon };
    },
    async forecast(lat, lon) {
      const city = CITIES.find((one) => one.lat === lat && one.lon === lon);
      if (!city) return { error: "no_forecast", message: "There is no forecast for that place." };
      if (timesOut && city.name === "Oslo") {
        timesOut = false;
        return { error: "timeout", message: "The forecast service timed out. Try again." };
      }
      return { temp_c: city.temp_c, conditions: city.conditions, place: city.name };
    },
  };
}
