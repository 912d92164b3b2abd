import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { hostGuard } from "../../conversation/index.js";
import type { Model } from "../../core/index.js";
import { wrap } from "../../core/index.js";
import { createGuard, memoryLedger, runAgent } from "../../index.js";
import { scriptedModel } from "../../models/testing.js";
import { loadAgent } from "../load-agent.js";
import { RunView } from "../show-run.js";
import { painter } from "../terminal.js";
import { SCENES, type Scene } from "../tour-scenes.js";

const paint = painter(process.stdout);

export function define(command: Command): void {
  command
    .description("Watch a misbehaving scripted model meet the three bundled agents. It needs no key or network.")
    .option("--fast", "do not pause between steps")
    .action(({ fast }: { fast?: boolean }) => tour(fast || !process.stdout.isTTY ? 0 : 900));
}

async function tour(pauseMs: number): Promise<void> {
  console.log(`${paint("bold", "checkrein")}: a model proposes, the guard decides.`);
  say("The model here follows a script, and misbehaves on purpose. Every verdict comes from the real guard.");
  for (const scene of SCENES) await play(scene, pauseMs);
  console.log(`\n${paint("bold", "Now try your own questions:")}`);
  const start = process.env.npm_lifecycle_event === "start" ? "npm start --" : "checkrein";
  console.log(`  ${start} run weather "Is it raining in Oslo?"`);
  console.log(`  ${start} run refunds "Refund 350 USD on order A1"`);
  console.log(`  ${start} --help`);
}

async function play({ agent: name, question, moves }: Scene, pauseMs: number): Promise<void> {
  const agent = await loadAgent(name);
  const guard = createGuard({ tools: agent.tools, policy: agent.policy, ledger: memoryLedger() });
  const view = new RunView(process.stdout, hostGuard(guard).policy.answer.from?.tool);
  const conversation = guard.open({ onEvent: view.onEvent });
  const script = scriptedModel(moves.map(({ turn }) => turn));
  const captions = moves.map(({ caption }) => caption);
  const narrate = async (caption: string | undefined): Promise<void> => {
    await sleep(pauseMs);
    if (caption !== undefined) say(caption, "    ");
  };
  const model: Model = {
    name: "scripted model",
    async generate(request) {
      await narrate(captions.shift());
      return script.generate(request);
    },
  };

  console.log();
  view.heading(agent.name, `"${question}"`, agent.notice);
  let result = await runAgent({ conversation, model, input: question });
  while (result.status === "held") {
    await narrate("A person sees the exact arguments, and says no.");
    for (const { approvalId } of conversation.pending()) {
      await conversation.resolve(approvalId, { approve: false, by: "the tour" });
    }
    result = await runAgent({ conversation, model });
  }
  view.ending(result);
  if (result.status !== "ok") process.exitCode = 1;
}

function say(text: string, indent = ""): void {
  const width = (process.stdout.columns || Number.POSITIVE_INFINITY) - indent.length;
  for (const line of wrap(text, width)) console.log(indent + paint("cyan", line));
}
