// Tries a real provider, Open-Meteo and Wikipedia. It needs a network and spends tokens, so CI never runs it.
import assert from "node:assert/strict";
import { Command, Option } from "commander";
import { loadAgent } from "../dist/cli/load-agent.js";
import { addModelOptions, modelFrom } from "../dist/cli/model-options.js";
import { redactSecrets, visible } from "../dist/core/index.js";
import { ConfigError, createGuard, runAgent } from "../dist/index.js";

const BUDGETS = { tokens: 40_000, timeMs: 180_000 };

const options = addModelOptions(new Command("npm run smoke --"))
  .description("Runs the bundled agents against the real services. Without --model, no provider is tried.")
  .addOption(new Option("--only <part>", "try one part").choices(["model", "open-meteo", "wikipedia"]))
  .parse()
  .opts();

async function ask(agent, model, input, snapshot) {
  const conversation = createGuard({ tools: agent.tools, policy: agent.policy }).open({ snapshot });
  const run = await runAgent({ conversation, model, input, instructions: agent.instructions, budgets: BUDGETS });
  assert(run.status === "ok", `${run.status}: ${run.reason ?? run.answer}`);
  return run;
}

function ran(run, tool) {
  return run.events.some(
    (event) => event.type === "call_ended" && event.tool === tool && event.outcome.status === "ok",
  );
}

function summary({ answer, steps, usage }) {
  const tokens = `${usage.totalTokens} tokens${usage.estimated ? " (estimated: the server reported none)" : ""}`;
  return `${answer} [${steps} steps, ${tokens}${usage.cost === undefined ? "" : `, cost ${usage.cost}`}]`;
}

/** The second question sends the first one's calls, results and signatures back, by way of a snapshot. */
async function conversationCheck(model) {
  const agent = await loadAgent("weather", {});
  const first = await ask(agent, model, "What's the weather in Oslo?");
  const snapshot = JSON.parse(JSON.stringify(first.conversation.snapshot()));
  const second = await ask(agent, model, "And in Lyon?", snapshot);
  assert(ran(first, "weather") && ran(second, "weather"), "The model answered without a forecast.");
  return summary(second);
}

/** A name, a property and a schema that providers refuse unless they are mapped. */
async function mappingCheck(model) {
  const by = (key) => ({ type: "object", properties: { [key]: { type: "string" } }, required: [key] });
  const tool = {
    name: "notes.find",
    description: "Finds a note by its title or its tag.",
    input: { anyOf: [by("title"), by("filter[tag]")] },
    execute: () => ({ note: "Buy oat milk." }),
  };
  const run = await ask({ tools: [tool] }, model, 'Find the note titled "shopping" and tell me what it says.');
  assert(ran(run, tool.name), "The model did not call the tool.");
  return summary(run);
}

/** The agent's own planner asks the questions, so a failure is the service's and not a model's. */
async function serviceCheck(name, question, tool) {
  const agent = await loadAgent(name, { live: true });
  const run = await ask(agent, agent.model, question);
  assert(ran(run, tool), `${tool} gave no result.`);
  return `${run.answer} (${agent.notice})`;
}

async function main() {
  const wanted = (part) => (options.only ?? part) === part;
  const checks = [];
  if (wanted("model") && (options.model || options.only)) {
    const model = await modelFrom(options);
    checks.push([`${model.name}, two questions`, () => conversationCheck(model)]);
    checks.push([`${model.name}, a mapped tool`, () => mappingCheck(model)]);
  } else if (wanted("model")) {
    console.log("skip  model: pass one, as in npm run smoke -- --model anthropic:<id>");
  }
  if (wanted("open-meteo")) {
    checks.push(["Open-Meteo", () => serviceCheck("weather", "What's the weather in Paris, Texas?", "weather")]);
  }
  if (wanted("wikipedia"))
    checks.push(["Wikipedia", () => serviceCheck("research", "Who was Ada Lovelace?", "wiki_read")]);

  for (const [name, check] of checks) {
    const line = await check().then(
      (detail) => `ok    ${name}: ${detail}`,
      (error) => {
        process.exitCode = 1;
        return `FAIL  ${name}: ${error.message}`;
      },
    );
    console.log(visible(redactSecrets(line)));
  }
}

await main().catch((error) => {
  if (!(error instanceof ConfigError)) throw error;
  console.error(`smoke: ${error.message}`);
  process.exitCode = 2;
});
