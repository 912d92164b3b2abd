import { createGuard, runAgent } from "checkrein";
import { expect, test } from "vitest";
import { checkrein } from "../../test/cli.js";
import { weatherAgent } from "../agents/weather/index.js";
import { forecaster } from "./forecaster.fixture.js";
import { jsonProtocol } from "./index.js";
import { loopback, PACKAGES } from "./loopback.fixture.js";

const QUESTION = "What's the weather in Oslo?";

test.each(PACKAGES.flatMap((from) => ["native", "json"].map((protocol) => ({ ...from, protocol }))))(
  "$name completes the weather run by the $protocol protocol, and then a second one",
  async (from) => {
    const server = await loopback(forecaster);
    const { tools, policy, instructions } = await weatherAgent();
    const model = from.protocol === "json" ? jsonProtocol(server.model(from)) : server.model(from);
    const conversation = createGuard({ tools, policy }).open();
    const first = await runAgent({ conversation, model, instructions, input: QUESTION });
    expect(first).toMatchObject({ status: "ok", answer: "Oslo: 6 °C, rain.", steps: 3, validationErrors: 0 });
    expect(first.usage).toMatchObject({ totalTokens: 360, estimated: false });
    const second = await runAgent({ conversation, model, instructions, input: "And in Lyon?" });
    expect(second.answer).toBe("Lyon: 21 °C, sunny.");
  },
);

test.each(["anthropic", "openai", "openai-compatible"])(
  "checkrein run --model %s prints only its result",
  async (name) => {
    const { url } = await loopback(forecaster);
    const flags = `--json --model ${name}:m --base-url ${url} --price-input 3 --price-output 15`.split(" ");
    const { code, stdout } = await checkrein(["run", "weather", QUESTION, ...flags], {
      env: { ANTHROPIC_API_KEY: "k", OPENAI_API_KEY: "k" },
    });
    expect([code, JSON.parse(stdout)]).toMatchObject([0, { answer: "Oslo: 6 °C, rain.", usage: { cost: 0.0018 } }]);
  },
);

test("a missing key is one line that names its variable", async () => {
  const { url } = await loopback(forecaster);
  const result = await checkrein(["run", "weather", QUESTION, "--model", "anthropic:m", "--base-url", url], {
    env: { ANTHROPIC_API_KEY: "" },
  });
  expect(result).toEqual({
    code: 2,
    stdout: "",
    stderr: "checkrein: Set ANTHROPIC_API_KEY to use anthropic models.\n",
  });
});
