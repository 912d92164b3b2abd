import { counted } from "../../core/index.js";
import type { Logs } from "./sources.js";

const QUIET_MS = 500;
const REDRAW_MS = 100;
const CELLS = 24;
const ERASE_LINE = "\r\x1b[K";

export interface Progress {
  draw(calls: number): void;
  clear(): void;
}

/** A bar on one line of a terminal. It stays away from pipes, and from a replay that is over at once. */
export function progressBar(
  logs: Pick<Logs, "bytesRead" | "totalBytes">,
  stream: { readonly isTTY?: boolean; write(text: string): unknown },
  clock: () => number = Date.now,
): Progress {
  let due = clock() + QUIET_MS;
  let shown = false;
  return {
    draw(calls) {
      if (!stream.isTTY || clock() < due) return;
      [due, shown] = [clock() + REDRAW_MS, true];
      const share = logs.bytesRead / logs.totalBytes;
      const bar = "█".repeat(Math.round(share * CELLS)).padEnd(CELLS, "░");
      stream.write(`${ERASE_LINE}${bar} ${Math.floor(share * 100)}%  ${counted(calls, "call")}`);
    },
    clear() {
      if (shown) stream.write(ERASE_LINE);
      shown = false;
    },
  };
}
