import { useLayoutEffect } from "preact/hooks";
import { announce } from "../lib/announce.js";
import { api } from "../lib/api.js";
import { Cell, useCell } from "../lib/cell.js";
import { count } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import type { PauseList } from "../lib/types.js";
import { current } from "./session.js";

export type Pauses = PauseList["data"];

/** What is paused. It is undefined until that is known, and for all but staff. */
export const pauses = new Cell<Pauses | undefined>(undefined);
const changed = new Cell<PauseList | undefined>(undefined);

/** Keeps `pauses` up to date. */
export function useWatchedPauses(): void {
  const { data, reload } = useLoad<PauseList>(current().staff ? "/v1/pauses" : undefined, { everyMs: 2000 });
  useLayoutEffect(() => changed.listen(reload), []);
  useLayoutEffect(() => {
    const before = pauses.value;
    pauses.set(data?.data);
    if (!data || pauseLabel(data.data) === pauseLabel(before ?? [])) return;
    announce(data.data.length > 0 ? pauseLabel(data.data) : "Writes are no longer paused.");
  }, [data]);
}

/** Without a tool, it concerns every write. */
export async function changePause(change: "pause" | "unpause", tool: string | null): Promise<void> {
  changed.set(await api<PauseList>(`/v1/${change}`, { body: { tool: tool || undefined } }));
}

export function useIsPaused(tool: string): boolean {
  return useCell(pauses)?.some((pause) => (pause.tool ?? tool) === tool) ?? false;
}

export function pauseLabel(all: Pauses): string {
  if (all.length === 0) return "Pause";
  return all.some(({ tool }) => tool === null) ? "Writes are paused" : `${count(all.length, "tool")} paused`;
}
