// A step of checkrein's loop with every guard on, against a step of other runtimes with none.
import { cpuPer, interleave, printRatio, printSides } from "./measure.mjs";
import { aiSdk, checkrein, langChain, openAiAgents } from "./peers.mjs";

const RUNTIMES = { checkrein, "AI SDK": aiSdk, "OpenAI Agents": openAiAgents, LangChain: langChain };

function side(runtime, steps, runs) {
  const run = runtime(steps);
  return cpuPer(steps * runs, async () => {
    for (let done = 0; done < runs; done += 1) await run();
  });
}

/** Interleaves checkrein with other runtimes at one length of run, and gives each one's median. */
async function compare(steps, runsOf, options) {
  const sides = Object.entries(runsOf).map(([name, runs]) => [
    `${name}, ${steps.toLocaleString("en")} steps`,
    side(RUNTIMES[name], steps, runs),
  ]);
  const results = await interleave(Object.fromEntries(sides), options);
  printSides(results, "µs a step");
  return Object.values(results).map(({ median }) => median);
}

// The counts give the two sides samples of about a second each.
const [short, sdkShort] = await compare(10, { checkrein: 5000, "AI SDK": 300 }, { rounds: 11, warmUp: 2 });
printRatio("cheaper than the AI SDK, 10 steps", sdkShort / short, { atLeast: 10 });

const lengths = await interleave({
  "checkrein, 10 steps": side(checkrein, 10, 2000),
  "checkrein, 1,000 steps": side(checkrein, 1000, 20),
});
printSides(lengths, "µs a step");
const [ten, thousand] = Object.values(lengths).map(({ median }) => median);
printRatio("our step at 1,000 against ours at 10", thousand / ten, { atMost: 1.3 });

const [long, sdkLong] = await compare(1000, { checkrein: 10, "AI SDK": 1 }, { rounds: 3, warmUp: 1 });
printRatio("cheaper than the AI SDK, 1,000 steps", sdkLong / long, { atLeast: 40 });

// These two come last: they switch on AsyncLocalStorage, which on Node 20 taxes every promise in the process from then on.
for (const [steps, runsOf, options] of [
  [10, { checkrein: 1000, "OpenAI Agents": 20, LangChain: 10 }, { rounds: 9 }],
  [200, { checkrein: 50, "OpenAI Agents": 1, LangChain: 1 }, { rounds: 3, warmUp: 1 }],
]) {
  const [ours, agents, chain] = await compare(steps, runsOf, options);
  printRatio(`cheaper than OpenAI Agents, ${steps} steps`, agents / ours);
  printRatio(`cheaper than LangChain, ${steps} steps`, chain / ours);
}
