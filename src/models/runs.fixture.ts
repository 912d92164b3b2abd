import { createGuard, parsePolicy, runAgent } from "checkrein";
import type { AiSdkOptions } from "./index.js";
import { GEOCODE, loopback, type Package, type Turn } from "./loopback.fixture.js";

export const ANSWER = { blocks: [{ text: "It is cold." }] };
export const geocode = (city: string, more = {}) => ({ name: "geocode", args: JSON.stringify({ city }), ...more });

/** Tools that note each time that they run. */
export function notingTools(names = ["geocode"]) {
  const ran: string[] = [];
  const tools = names.map((name) => ({
    ...GEOCODE,
    name,
    execute({ city }) {
      ran.push(`${name} ${city}`);
      return { found: city };
    },
  }));
  return { tools, ran };
}

/** A whole run through the guard, the loop, a provider's package and a strict server. */
export async function runOn(
  from: Package,
  turns: Turn[],
  { names = ["geocode"], policy = "", budgets = {}, options = {} as AiSdkOptions, wrap = (model) => model } = {},
) {
  const server = await loopback(turns);
  const { tools, ran } = notingTools(names);
  const guard = createGuard({ tools, policy: policy ? parsePolicy(policy) : undefined });
  const model = wrap(server.model(from, options));
  const run = await runAgent({ guard, model, budgets, instructions: "Be brief.", input: "Weather in Oslo?" });
  const outcomes = run.events.flatMap((event) =>
    event.type === "call_ended" ? [event.outcome.code ?? event.outcome.status] : [],
  );
  return { run, ran, outcomes, guard, model, requests: server.requests };
}
