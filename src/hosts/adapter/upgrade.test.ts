import { readFileSync } from "node:fs";
import { memoryLedger } from "checkrein";
import { guardTools } from "checkrein/ai-sdk";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { z } from "zod";
import { aiSdk, langChain, openAiAgents } from "./hosts.fixture.js";
import { POLICY, REFUND, refund } from "./promises.fixture.js";
import { provider } from "./provider.fixture.js";

// Each sample is a snapshot of version 1 with its framework's own state, taken while a refund waited for an answer.
const { at, samples } = JSON.parse(
  readFileSync(new URL("../../../test/formats/v1/adapters.json", import.meta.url), "utf8"),
  (_, value) => (typeof value?.bytes === "string" ? new TextEncoder().encode(value.bytes) : value),
);

beforeAll(() => void vi.setSystemTime(at + 60_000));
afterAll(() => void vi.useRealTimers());

const cases = samples.flatMap((sample) => [false, true].map((stored) => ({ ...sample, stored })));

test.each(cases)(
  "a version 1 snapshot from $host goes on from a call that the $asker held, stored: $stored",
  async ({ host, asker, snapshot, framework, stored }) => {
    const [server, paid] = [await provider(), []];
    const tools = [
      { name: "get_order", schema: z.object({ id: z.string() }), run: () => ({}) },
      { name: "refund", schema: REFUND, run: ({ amount }) => paid.push(amount), asks: asker === "tool" },
    ];
    const { start } = [aiSdk(), openAiAgents, langChain].find(({ name }) => name === host);
    const chat = start({ server, tools, policy: POLICY, stored });
    if (stored) await chat.newGuard().load("chat", { snapshot });
    else chat.restart(snapshot);
    chat.restore(framework);
    server.play([refund(100, "more")]);
    await chat.decide(true);
    // The first sample had paid 100 of the order's 300 already.
    if (asker === "policy") expect([paid, chat.outcomes()]).toEqual([[150], ["ok", "over_limit"]]);
    else expect(paid).toEqual([50]);
  },
);

test("a version 1 snapshot whose adapter record is damaged is refused", async () => {
  const { snapshot } = structuredClone(samples[0]);
  snapshot.records.at(-1)[1] = { version: 1 };
  const guard = guardTools({ tools: {}, ledger: memoryLedger() });
  expect(() => guard.open({ snapshot })).toThrow("damaged");
  await expect(guard.load("chat", { snapshot })).rejects.toThrow("damaged");
});
