import { type Command, InvalidArgumentError } from "commander";
import { prune, sweep } from "../../store/prune.js";
import { DAY, HOUR } from "../../store/tallies.js";
import { addStoreOption, type StoreOptions, withStore } from "../store-options.js";

const UNITS: Readonly<Record<string, number>> = { s: 1000, m: 60_000, h: HOUR, d: DAY };

export function define(command: Command): void {
  addStoreOption(command)
    .description(
      "Delete idle threads with their runs and events. Limits keep their totals. It is safe while the service runs.",
    )
    .requiredOption("--older-than <age>", "how long a thread must have been idle, such as 30d or 12h", age)
    .option("--dry-run", "count, and delete nothing")
    .action((options: StoreOptions & { olderThan: number; dryRun?: boolean }) =>
      withStore(options, async (store) => {
        const { threads, runs, kept } = await prune(store, Date.now() - options.olderThan, options);
        if (!options.dryRun) await sweep(store.db, Date.now());
        console.log(
          `${options.dryRun ? "Would delete" : "Deleted"} ${counted(runs, "run")} in ${counted(threads, "thread")}.`,
        );
        if (kept > 0) console.log(`Kept ${counted(kept, "old thread")} with an open run or an unknown write.`);
      }),
    );
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function age(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,6})([smhd])$/.exec(text) ?? [];
  if (amount === undefined)
    throw new InvalidArgumentError("Give a whole number and a unit (s, m, h or d), such as 30d.");
  return Number(amount) * (UNITS[unit] ?? 0);
}
