import { type Agent, defineAgent, loadPolicy } from "checkrein";
import { type OpenMeteoOptions, openMeteo } from "./open-meteo.js";
import { weatherPlanner } from "./planner.js";
import { simulatedWorld } from "./simulated.js";
import { weatherTools } from "./tools.js";

export interface WeatherOptions extends OpenMeteoOptions {
  /** Ask Open-Meteo in place of the simulated world. */
  readonly live?: boolean | undefined;
  /** In the simulated world, Oslo's first forecast times out. */
  readonly flaky?: boolean | undefined;
}

const INSTRUCTIONS = `You report the present weather in cities.
Call geocode for each city as the user wrote it, then weather with the coordinates that it gave.
Never correct the spelling of a city or choose among candidates yourself. After a timeout, try once more.
Then call finish with each forecast exactly as weather gave it, and each city that has none under "missing".
If the question is not about the weather in a city, call finish with neither.`;

export async function weatherAgent(options: WeatherOptions = {}): Promise<Agent> {
  const source = options.live ? openMeteo(options) : simulatedWorld(options);
  return defineAgent({
    name: "weather",
    description: "Reports the present weather in a city.",
    instructions: INSTRUCTIONS,
    tools: weatherTools(source),
    policy: await loadPolicy(new URL("policy.yaml", import.meta.url)),
    model: weatherPlanner,
    notice: source.notice,
    examples: [
      "What's the weather in Oslo?",
      "Is it warmer in Paris or Lyon?",
      "What's the weather in Atlantis?",
      "Weather in Paris, Lyon, Oslo and London",
    ],
  });
}
