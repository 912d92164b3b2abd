import { type Command, InvalidArgumentError, Option } from "commander";
import { recordOperation } from "../../conversation/index.js";
import { counted } from "../../core/index.js";
import { DAY, HOUR, type PruneOptions, prune, REASONS_TO_KEEP, type ReasonToKeep, sweep } from "../../store/index.js";
import { addByOption, addStoreOption, operatorOf, type StoreOptions, withStore } from "../store-options.js";

const UNITS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: HOUR, d: DAY };

const KEPT_FOR: Readonly<Record<ReasonToKeep, string>> = {
  run: "an open run",
  held: "a held call (--even-with held)",
  unknown: "an unknown write (--even-with unknown)",
  limits: "limits of its own that would start afresh (--even-with limits)",
};

export function define(command: Command): void {
  addByOption(addStoreOption(command))
    .description("Delete idle conversations with their events, approvals and runs. It is safe while hosts run.")
    .requiredOption("--older-than <age>", "how long a conversation must have been idle, such as 30d or 12h", age)
    .addOption(new Option("--even-with <what...>", "also delete those that have these").choices(REASONS_TO_KEEP))
    .option("--dry-run", "count, and delete nothing")
    .action((options: StoreOptions & Omit<PruneOptions, "before"> & { olderThan: number; by?: string }) =>
      withStore(options, async ({ db, ledger }) => {
        const [by, before] = [operatorOf(options), Date.now() - options.olderThan];
        const { conversations, runs, kept } = await prune(db, { ...options, before });
        if (!options.dryRun) await sweep(db, Date.now());
        if (!options.dryRun && conversations > 0)
          await recordOperation(ledger, { type: "pruned", by, conversations, before });
        const withRuns = runs > 0 ? `, with ${counted(runs, "run")}` : "";
        console.log(
          `${options.dryRun ? "Would delete" : "Deleted"} ${counted(conversations, "conversation")}${withRuns}.`,
        );
        for (const [reason, count] of Object.entries(kept)) {
          if (count > 0) console.log(`Kept ${count} with ${KEPT_FOR[reason as ReasonToKeep]}.`);
        }
      }),
    );
}

function age(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  if (amount === undefined)
    throw new InvalidArgumentError("Give a whole number and a unit (s, m, h or d), such as 30d.");
  return Number(amount) * (UNITS[unit] ?? 0);
}
