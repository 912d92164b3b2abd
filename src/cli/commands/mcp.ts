import { type Command, Option } from "commander";
import { jsonObject, repeated, wholeNumber } from "../flag-values.js";
import type { McpOptions } from "../mcp/index.js";
import { addNoticeOptions } from "../notice-options.js";

export function define(command: Command): void {
  command
    .description("Stand between an MCP client and its servers, and pass only the calls that a policy allows.")
    .usage("--policy <file> [options] [-- <server command>]")
    .argument("[server...]", "the command that starts a server over stdio")
    .requiredOption("--policy <file>", "the policy")
    .option("--url <url>", "a server over Streamable HTTP, in place of a command")
    .option("--header <name: value>", "a header for --url; may be repeated, and takes variables", repeated)
    .option("--config <file>", "an mcpServers file, for several servers")
    .addOption(
      new Option("--db <file or URL>", "SQLite or PostgreSQL, in place of a file in your state folder").env(
        "CHECKREIN_DB",
      ),
    )
    .option("--identity <name>", 'whose facts and limits these are, without keys (default: "default")')
    .option("--context <json>", "what conditions read as context", jsonObject)
    .option("--trace <file>", "add every decision to this file, for replay")
    .option("--resources", "let resources through, which no rule covers")
    .option("--prompts", "let prompts through, which no rule covers")
    .option("--tools-only", "accept a policy with answer, input or budgets, and leave those to the client")
    .option("--no-client-approval", "never ask the client's own user to confirm a held call")
    .option(
      "--wait <seconds>",
      "how long a request waits for checkrein approvals or the console",
      wholeNumber(0, 86_400),
      50,
    )
    .option("--port <number>", "serve HTTP at /mcp, in place of stdio", wholeNumber(0, 65_535))
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--allow-host <name>", "a host name that clients use for the gateway; may be repeated", repeated)
    .option("--no-auth", "ask HTTP clients for no key; only on a loopback address")
    .option("--reset", "forget the identity's facts, held calls and own counters, and exit")
    .passThroughOptions()
    .action(async (server: string[], options: McpOptions) => {
      const { runGateway } = await import("../mcp/index.js");
      await runGateway(server, options);
    });
  addNoticeOptions(command);
}
