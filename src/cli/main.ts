#!/usr/bin/env node
import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { ConfigError, messageOf, redactSecrets, visible } from "../core/index.js";

/** Each has a module under `commands/` that exports `define`. Only the one that is asked for is loaded. */
const COMMANDS: Record<string, string> = {
  tour: "watch a misbehaving model meet the guard",
  run: "ask an agent one question",
  init: "write a starting policy for your tools",
  check: "find the mistakes in a policy",
  test: "run a policy's scenarios",
  replay: "see what a policy would have stopped in a log",
  mcp: "guard an MCP server",
  serve: "serve agents over HTTP, with the console",
  worker: "work on a service's queued runs",
  keys: "create, list and revoke the service's keys",
  approvals: "list and decide held calls",
  pause: "deny writes in every process on a database",
  unpause: "allow writes again",
  audit: "verify and export the stored events",
  prune: "delete old conversations from a database",
};

const { version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
const program = new Command("checkrein")
  .description("A guard and runtime for agents that call tools.")
  .version(version)
  .enablePositionalOptions()
  .exitOverride();

// A reader such as `head` may close the pipe early, which is no fault of the command.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

try {
  const [first, second] = process.argv.slice(2);
  for (const [name, summary] of Object.entries(COMMANDS)) {
    const command = program.command(name).summary(summary);
    if (name === (first === "help" ? second : first)) (await import(`./commands/${name}.js`)).define(command);
  }
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    const lines = redactSecrets(messageOf(error)).split("\n");
    console.error(`checkrein: ${lines.map(visible).join("\n")}`);
    process.exitCode = error instanceof ConfigError ? 2 : 1;
  }
}
