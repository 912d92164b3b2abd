import { type Command, Option } from "commander";
import { hostGuard } from "../../conversation/index.js";
import type { JsonObject, TraceEvent } from "../../core/index.js";
import { ConfigError, redactJson } from "../../core/index.js";
import { createGuard, loadPolicy, memoryLedger, type RunResult, runAgent } from "../../index.js";
import { Approver } from "../ask-approval.js";
import { jsonObject } from "../flag-values.js";
import { type AgentOptions, BUNDLED_AGENTS, loadAgent } from "../load-agent.js";
import { addModelOptions, type ModelOptions, modelFrom } from "../model-options.js";
import { RunView } from "../show-run.js";
import { openTraceFile } from "../trace-file.js";

interface Options extends AgentOptions, ModelOptions {
  readonly json?: boolean;
  readonly trace?: string;
  readonly context?: JsonObject;
  readonly policy?: string;
}

export function define(command: Command): void {
  command
    .description("Ask an agent one question, and watch each step meet the guard.")
    .argument("<agent>", `${BUNDLED_AGENTS.join(", ")}, or the path of a JavaScript or TypeScript module`)
    .argument("<question...>", "what to ask")
    .option("--json", "print the run's result as JSON, and the steps on standard error")
    .option("--trace <file>", "add the run's events to a JSON Lines file")
    .option("--live", "use Open-Meteo or Wikipedia in place of simulated data")
    .addOption(new Option("--flaky", "make Oslo's first simulated forecast time out").conflicts("live"))
    .option("--context <json>", 'what the host knows, such as {"user":"u1"}', jsonObject)
    .option("--policy <file>", "use this policy in place of the agent's own");
  addModelOptions(command)
    .addHelpText("after", "\nExits 0 when the run ends ok, 1 for any other status and 2 for bad usage.")
    .action((agent: string, words: string[], options: Options) => run(agent, words.join(" "), options));
}

async function run(name: string, input: string, options: Options): Promise<void> {
  refuseIdleFlags(name, options);
  const { context } = options;
  const screen = options.json ? process.stderr : process.stdout;
  // What a user's module logs must not land inside the JSON.
  if (options.json) globalThis.console = new console.Console(process.stderr);
  try {
    const agent = await loadAgent(name, options);
    const policy = options.policy === undefined ? agent.policy : await loadPolicy(options.policy);
    const guard = createGuard({ tools: agent.tools, policy, ledger: memoryLedger() });
    const model = await modelFrom(options, agent.model);
    const trace = options.trace === undefined ? undefined : openTraceFile(options.trace);
    const view = new RunView(screen, hostGuard(guard).policy.answer.from?.tool);
    const onEvent = (event: TraceEvent): void => {
      trace?.write(event);
      view.onEvent(event);
    };
    const offersLive = !options.live && (name === "weather" || name === "research");
    view.heading(agent.name, model.name, offersLive ? `${agent.notice} Pass --live for the real thing.` : agent.notice);
    const settings = { conversation: guard.open({ context, onEvent }), model, instructions: agent.instructions };
    const result = await converse({ ...settings, signal: interruption() }, input);
    trace?.close();
    view.ending(result);
    if (options.json) process.stdout.write(`${JSON.stringify(redactJson(result), null, 2)}\n`);
    process.exitCode = result.status === "ok" ? 0 : 1;
  } finally {
    // A module may hold a pool or a timer open. This fires only if something does, and after the output has gone.
    process.stdout.write("", () => setTimeout(() => process.exit(), 1000).unref());
  }
}

type Settings = Extract<Parameters<typeof runAgent>[0], { conversation: unknown }> & { readonly signal: AbortSignal };

/** Runs to the end, asking about each held call on the way. */
async function converse(settings: Settings, input: string): Promise<RunResult> {
  const { conversation, signal } = settings;
  const approver = new Approver(process.stdin, process.stderr);
  const by = process.env.USER || process.env.USERNAME || "terminal";
  try {
    let result = await runAgent({ ...settings, input });
    while (result.status === "held" && !signal.aborted) {
      const [call] = conversation.pending();
      const reply = call && (await approver.ask(call, signal));
      if (reply && "unanswered" in reply && !signal.aborted) {
        const reason = `${call.tool} did not run: it needs approval, and ${reply.unanswered}. Run this in a terminal, or pipe in y or n.`;
        return { ...result, pending: conversation.pending(), reason };
      }
      const outcome =
        reply && "approve" in reply && (await conversation.resolve(call.approvalId, { ...reply, by, signal }));
      if (outcome && outcome.status === "denied" && outcome.code === "self_approval") {
        const reason = `${call.tool} did not run: ${by} is the user in --context, and someone else must approve it.`;
        return { ...result, pending: conversation.pending(), reason };
      }
      if (conversation.pending().length === 0 || signal.aborted) result = await runAgent(settings);
    }
    return result;
  } finally {
    approver.close();
  }
}

/** Ctrl-C aborts the run, which then ends in its own way. Pressed again a moment later, it ends the process. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  let first: number | undefined;
  const interrupt = (): void => {
    // Under `npm start` one keypress arrives twice: from the terminal, and passed on by npm.
    first ??= Date.now();
    if (Date.now() - first > 1000) process.exit(130);
    controller.abort();
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}

function refuseIdleFlags(name: string, { live, flaky }: Options): void {
  if (live && name === "refunds") throw new ConfigError("The refunds agent is always simulated, so it has no --live.");
  if (flaky && name !== "weather" && BUNDLED_AGENTS.includes(name)) {
    throw new ConfigError("--flaky is for the weather agent.");
  }
}
