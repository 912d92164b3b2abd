import { api, asApiError, path, send } from "./api.js";
import type { EventPage, Run, TraceEvent } from "./types.js";

// The service writes something every 15 seconds, so a longer silence is a dead connection.
const SILENCE_MS = 40_000;
const MAX_BACKOFF_MS = 8000;

export interface Follower {
  events(events: readonly TraceEvent[]): void;
  status(run: Run): void;
  connected(connected: boolean): void;
}

/** The stored events whose `seq` is above `from` and at most `to`. */
export async function storedEvents(source: string, from = -1, to = Infinity): Promise<TraceEvent[]> {
  const all: TraceEvent[] = [];
  for (let after: number | null = from; after !== null && after < to; ) {
    const page: EventPage = await api(`${source}?after=${after}`);
    all.push(...page.data.filter(({ seq }) => seq <= to));
    after = page.next_after;
  }
  return all;
}

/**
 * Gives each step of a run once and in order, until the run ends or `stop` fires. It rejects only when trying again
 * cannot help. EventSource cannot send a key, so the stream is read through fetch.
 */
export async function followRun(id: string, follower: Follower, stop: AbortSignal): Promise<void> {
  let [after, failures] = [-1, 0];
  while (!stop.aborted) {
    await tabShown(stop);
    try {
      for await (const messages of connect(id, after, stop)) {
        failures = 0;
        follower.connected(true);
        const steps = messages.flatMap(({ event, data }) => (event ? [] : (JSON.parse(data) as TraceEvent)));
        const fresh = steps.filter(({ seq }) => seq > after);
        after = fresh.at(-1)?.seq ?? after;
        if (fresh.length > 0) follower.events(fresh);
        const status = messages.findLast(({ event }) => event === "status");
        const run = status && (JSON.parse(status.data) as Run);
        if (run) follower.status(run);
        if (run?.ended_at) return;
      }
    } catch (error) {
      if (!asApiError(error).passing) throw error;
    }
    if (stop.aborted || document.hidden) continue;
    follower.connected(false);
    await new Promise((resolve) => setTimeout(resolve, Math.min(MAX_BACKOFF_MS, 500 * 2 ** failures++)));
  }
}

interface Message {
  readonly event: string | undefined;
  readonly data: string;
}

/** The whole messages of each chunk. One that the connection cuts short is dropped, and comes again with the next. */
async function* connect(id: string, after: number, stop: AbortSignal): AsyncGenerator<Message[]> {
  if (stop.aborted) return;
  const connection = new AbortController();
  const { signal } = connection;
  const close = (): void => connection.abort();
  stop.addEventListener("abort", close, { signal });
  // A browser has six connections to a host for all of its tabs, and a held run can keep one for a day.
  document.addEventListener("visibilitychange", close, { signal });
  let silence = setTimeout(close, SILENCE_MS);
  try {
    const headers = { Accept: "text/event-stream", ...(after >= 0 && { "Last-Event-ID": `${after}` }) };
    const { body } = await send(path`/v1/runs/${id}/events`, { headers, signal });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
      clearTimeout(silence);
      silence = setTimeout(close, SILENCE_MS);
      const blocks = (rest + chunk.value).split("\n\n");
      rest = blocks.pop() ?? "";
      yield blocks.flatMap(messageOf);
    }
  } finally {
    clearTimeout(silence);
    close();
  }
}

function messageOf(block: string): Message | [] {
  // Not a pattern: JSON may hold U+2028, at which a pattern's line would end.
  const lines = block.split("\n");
  const field = (name: string): string | undefined => lines.find((line) => line.startsWith(name))?.slice(name.length);
  const data = field("data: ");
  return data === undefined ? [] : { event: field("event: "), data };
}

function tabShown(stop: AbortSignal): Promise<unknown> | undefined {
  if (!document.hidden) return undefined;
  return new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal: stop }));
}
