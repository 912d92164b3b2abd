import type { Command } from "commander";
import { quote, visible } from "../../core/index.js";
import type { Pauses } from "../../store/index.js";
import { addByOption, addStoreOption, operatorOf, type StoreOptions, withStore } from "../store-options.js";

export interface PauseOptions extends StoreOptions {
  readonly tool?: string;
  readonly by?: string;
}

export function define(command: Command): void {
  addByOption(addStoreOption(command))
    .description("Deny writes as `paused` in every process on this database, until `checkrein unpause`. Reads go on.")
    .option("--tool <name>", "pause this tool only")
    .action((options: PauseOptions) =>
      withStore(options, async ({ pauses }) => {
        const { tool } = options;
        await pauses.pause({ tool, by: operatorOf(options) });
        await showPauses(pauses);
        if (tool === undefined || (await pauses.isKnown(tool))) return;
        console.error(
          visible(`No policy on this database names ${quote(tool)}. If it is misspelt, the tool still runs.`),
        );
      }),
    );
}

export async function showPauses(pauses: Pauses): Promise<void> {
  const lines = (await pauses.list()).map(({ tool, by, at }) => {
    const what = tool === undefined ? "Every write" : `The tool ${quote(tool)}`;
    return visible(`${what} is paused, by ${by} since ${new Date(at).toISOString()}.`);
  });
  console.log(lines.join("\n") || "Nothing is paused.");
}
