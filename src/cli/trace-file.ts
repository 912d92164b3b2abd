import { appendFileSync, closeSync, openSync } from "node:fs";
import type { TraceEvent } from "../core/index.js";
import { ConfigError, messageOf, redactEvent, visible } from "../core/index.js";

export interface TraceFile {
  /** An `onEvent` listener. It never throws: the first failure is reported on standard error. */
  readonly write: (event: TraceEvent) => void;
  readonly close: () => void;
}

/**
 * Adds events to a JSON Lines file, with secrets hidden. A new file is readable by its owner alone.
 * Each event is written before `write` returns, so a crash loses none.
 */
export function openTraceFile(path: string): TraceFile {
  let file: number | undefined;
  try {
    file = openSync(path, "a", 0o600);
  } catch (error) {
    throw new ConfigError(`The trace file ${path} cannot be opened: ${messageOf(error)}`);
  }
  let warned = false;
  return {
    write(event) {
      if (file === undefined) return;
      try {
        appendFileSync(file, `${JSON.stringify(redactEvent(event))}\n`);
      } catch (error) {
        if (!warned) console.error(visible(`checkrein: the trace in ${path} is incomplete: ${messageOf(error)}`));
        warned = true;
      }
    },
    close() {
      if (file !== undefined) closeSync(file);
      file = undefined;
    },
  };
}
