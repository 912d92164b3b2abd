import { itemsOf } from "./loopback.fixture.js";
import type { Reply, Untyped } from "./streams.fixture.js";

/** Plays the weather agent's model from a request's last message alone, so each result must have crossed the wire. */
export function forecaster(body: Untyped): Reply {
  const last = itemsOf(body).at(-1);
  const text = last.text ?? last.output ?? last.content[0]?.text ?? last.content;
  const sent = text.startsWith("{") ? JSON.parse(text) : {};
  const { lat, lon, place, temp_c, conditions } = sent.result ?? sent;
  const [tool, args] = place
    ? ["finish", { forecasts: [{ place, temp_c, conditions }] }]
    : lat
      ? ["weather", { lat, lon }]
      : ["geocode", { city: /in (\w+)/.exec(text)?.[1] }];
  const action = body.tools ? { name: tool, args: JSON.stringify(args) } : { text: JSON.stringify({ tool, args }) };
  return { blocks: [{ thinking: `Next is ${tool}.`, signature: `signed-${tool}` }, action] };
}
