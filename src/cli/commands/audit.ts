import { once } from "node:events";
import type { Command } from "commander";
import { ConfigError, counted, quote, visible } from "../../core/index.js";
import { exportEvents, type Store, verifyEvents } from "../../store/index.js";
import { addStoreOption, type StoreOptions, withStore } from "../store-options.js";

export function define(command: Command): void {
  command.description("Verify and export the events that every host stores. Each conversation's are chained by hash.");

  const subcommand = (name: string, description: string, work: (store: Store, id?: string) => Promise<void>): Command =>
    addStoreOption(command.command(name))
      .description(description)
      .argument("[conversation]", "the id of one conversation (default: all)")
      .action((id: string | undefined, options: StoreOptions) =>
        withStore(options, async (store) => {
          if (id !== undefined && !(await store.conversations.get(id)))
            throw new ConfigError(`No conversation has the id ${quote(id)}.`);
          await work(store, id);
        }),
      );

  subcommand(
    "verify",
    "find events that were changed or removed; exits with 1 if there are any",
    async ({ db }, id) => {
      const total = { conversations: 0, events: 0, broken: 0 };
      for await (const { conversationId, events, problem } of verifyEvents(db, id)) {
        total.conversations += 1;
        total.events += events;
        if (problem === undefined) continue;
        total.broken += 1;
        console.log(visible(`${conversationId}: ${problem}`));
      }
      const verdict = total.broken === 0 ? "Every chain holds." : `${counted(total.broken, "chain")} broken.`;
      console.log(
        `Checked ${counted(total.events, "event")} in ${counted(total.conversations, "conversation")}. ${verdict}`,
      );
      if (total.broken > 0) process.exitCode = 1;
    },
  );

  subcommand(
    "export",
    "print a trace that `checkrein replay` reads: one event a line, with its hash",
    async ({ db }, id) => {
      for await (const line of exportEvents(db, id)) {
        if (process.stdout.destroyed) return;
        if (!process.stdout.write(`${line}\n`)) await once(process.stdout, "drain").catch(() => {});
      }
    },
  );
}
