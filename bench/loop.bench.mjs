// A step of checkrein's loop with every guard on, against a step of other runtimes with none.
import { cpuPer, interleave, printRatio, printSides } from "./measure.mjs";
import { aiSdk, checkrein, langChain, openAiAgents } from "./peers.mjs";

function side(runtime, steps, runs) {
  const run = runtime(steps);
  return cpuPer(steps * runs, async () => {
    for (let done = 0; done < runs; done += 1) await run();
  });
}

const main = await interleave(
  {
    "checkrein, 10 steps": side(checkrein, 10, 1000),
    "checkrein, 1,000 steps": side(checkrein, 1000, 10),
    "AI SDK, 10 steps": side(aiSdk, 10, 100),
    "AI SDK, 1,000 steps": side(aiSdk, 1000, 1),
    "OpenAI Agents, 10 steps": side(openAiAgents, 10, 20),
    "LangChain, 10 steps": side(langChain, 10, 10),
  },
  { rounds: 9 },
);
printSides(main, "µs a step");

// A long run takes these two many seconds, so they play a shorter one, less often.
const long = await interleave(
  {
    "checkrein, 200 steps": side(checkrein, 200, 50),
    "OpenAI Agents, 200 steps": side(openAiAgents, 200, 1),
    "LangChain, 200 steps": side(langChain, 200, 1),
  },
  { rounds: 3, warmUp: 1 },
);
printSides(long, "µs a step");

const [short, thousand, sdkShort, sdkThousand, agents, chain] = Object.values(main).map(({ median }) => median);
const [ours, agentsLong, chainLong] = Object.values(long).map(({ median }) => median);
printRatio("cheaper than the AI SDK, 10 steps", sdkShort / short, { atLeast: 15 });
printRatio("cheaper than the AI SDK, 1,000 steps", sdkThousand / thousand, { atLeast: 40 });
printRatio("our step at 1,000 against ours at 10", thousand / short, { atMost: 1.3 });
printRatio("cheaper than OpenAI Agents, 10 steps", agents / short);
printRatio("cheaper than OpenAI Agents, 200 steps", agentsLong / ours);
printRatio("cheaper than LangChain, 10 steps", chain / short);
printRatio("cheaper than LangChain, 200 steps", chainLong / ours);
