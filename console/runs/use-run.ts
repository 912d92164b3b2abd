import { useEffect, useState } from "preact/hooks";
import { announce } from "../lib/announce.js";
import { type ApiError, asApiError, path } from "../lib/api.js";
import { followRun, storedEvents } from "../lib/follow.js";
import { type Loaded, useLoad } from "../lib/load.js";
import type { Run, TraceEvent } from "../lib/types.js";
import { callVerdict, runVerdict } from "../lib/words.js";

export interface LiveRun {
  readonly run: Run;
  readonly events: Loaded<readonly TraceEvent[]>;
  readonly connected: boolean;
}

/** A run and its steps, which keep arriving until it ends. Nothing is fetched until it is `wanted`. */
export function useRun(first: Run, wanted = true): LiveRun {
  const [live] = useState(first.ended_at === null);
  const [run, setRun] = useState(first);
  const [data, setData] = useState<readonly TraceEvent[]>([]);
  const [error, setError] = useState<ApiError>();
  const [connected, setConnected] = useState(true);
  const stored = useLoad(wanted && !live ? path`/v1/runs/${first.id}/events` : undefined, { fetch: storedEvents });

  useEffect(() => {
    if (!live || !wanted) return;
    const stop = new AbortController();
    followRun(
      first.id,
      {
        events(events) {
          setData((before) => [...before, ...events]);
          for (const event of events) {
            if (event.type === "call_ended") announce(`${event.tool}: ${callVerdict(event.outcome).label}`);
          }
        },
        status(next) {
          setRun(next);
          if (next.ended_at) announceEnd(next);
        },
        connected: setConnected,
      },
      stop.signal,
    ).catch((error) => setError(asApiError(error)));
    return () => stop.abort();
  }, [wanted]);

  return { run, connected, events: live ? { ...stored, data: error ? undefined : data, error } : stored };
}

export function announceEnd(run: Run): void {
  announce(`${runVerdict(run.status).label}. ${answerOf(run) ?? ""}`);
}

/** The answer without the marker of a refusal, which its status already gives. */
export function answerOf({ status, answer }: Run): string | undefined {
  if (status !== "refused") return answer ?? undefined;
  return answer?.replace(/^cannot:\s*(.?)/u, (_, first: string) => first.toUpperCase());
}
