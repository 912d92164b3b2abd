import type { Command } from "commander";
import { addByOption, addStoreOption, operatorOf, withStore } from "../store-options.js";
import { type PauseOptions, showPauses } from "./pause.js";

export function define(command: Command): void {
  addByOption(addStoreOption(command))
    .description("Lift every pause on this database, and show what is still paused.")
    .option("--tool <name>", "lift only the pause of this tool")
    .action((options: PauseOptions) =>
      withStore(options, async ({ pauses }) => {
        await pauses.unpause({ tool: options.tool, by: operatorOf(options) });
        await showPauses(pauses);
      }),
    );
}
