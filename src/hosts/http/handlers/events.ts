import type { Context } from "hono";
import { stream } from "hono/streaming";
import { messageOf, type TraceEvent } from "../../../core/index.js";
import { type EventQuery, type RunRow, readEvents } from "../../../store/index.js";
import { eventForUser, runView } from "../contract/index.js";
import { type Api, type Caller, type Handlers, isStaff } from "./handler.js";
import { seenBy } from "./ownership.js";
import { HttpProblem } from "./problems.js";
import { RunWatcher } from "./run-watcher.js";

/** What one caller may see of some events. */
interface EventSource extends EventQuery {
  readonly caller: Caller;
  readonly agent: string;
}

interface Page {
  readonly events: TraceEvent[];
  readonly last: number;
  /** More may follow `last`. */
  readonly more: boolean;
}

const KEEP_ALIVE_MS = 15_000;
const MAX_STREAMS_EACH = 200;

export function eventHandlers(api: Api): Handlers<"getEvents" | "getTrace"> {
  const { runs, keys } = api.store;
  const watcher = new RunWatcher(runs);
  const streams = new Map<string, Set<AbortController>>();
  api.closing.addEventListener("abort", () => {
    for (const own of streams.values()) for (const stop of own) stop.abort();
  });

  async function* follow(
    c: Context,
    id: string,
    caller: Caller,
    from: number,
    stop: AbortSignal,
  ): AsyncGenerator<string> {
    let [after, told, mark, verified] = [from, "", undefined as string | undefined, Date.now()];
    while (!stop.aborted) {
      // The run is read before its events, so a final status is never sent ahead of a step.
      const run = await runs.get(id);
      if (!run) return;
      const { events, last, more } = await read(api, sourceOf(run, caller), after);
      after = last;
      yield events.map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join("") || ":\n\n";
      if (more) continue;
      const status = `${run.status} ${run.stopped_by}`;
      if (status !== told)
        yield `event: status\ndata: ${JSON.stringify(runView(run, { forStaff: isStaff(caller) }))}\n\n`;
      if (run.ended_at !== null) return;
      told = status;
      mark = await watcher.next(id, mark, KEEP_ALIVE_MS, stop);
      if (caller.role !== "anonymous" && Date.now() - verified >= KEEP_ALIVE_MS) {
        if (!(await keys.verify(c.get("key")))) return;
        verified = Date.now();
      }
    }
  }

  return {
    async getEvents({ c, caller, id, query }) {
      const run = seenBy(api, caller, await runs.get(id), "run");
      const after = lastEventId(c.req.header("Last-Event-ID")) ?? query.after ?? -1;
      const accept = c.req.header("Accept") ?? "";
      if (accept.includes("application/json") && !accept.includes("text/event-stream")) {
        return eventPage(api, c, sourceOf(run, caller), after);
      }
      const own = streams.get(caller.user) ?? new Set();
      if (own.size >= MAX_STREAMS_EACH) {
        throw new HttpProblem(429, "too_many_streams", `One user may watch ${MAX_STREAMS_EACH} runs at once.`, 5);
      }
      c.header("Content-Type", "text/event-stream");
      c.header("X-Accel-Buffering", "no");
      if (c.req.raw.method === "HEAD") return c.body(null);
      const stop = new AbortController();
      streams.set(caller.user, own.add(stop));
      return stream(c, async (out) => {
        out.onAbort(() => stop.abort());
        if (api.closing.aborted || c.req.raw.signal.aborted) stop.abort();
        try {
          for await (const text of follow(c, id, caller, after, stop.signal)) await out.write(text);
        } catch (error) {
          // The client reconnects with Last-Event-ID.
          api.log(`A stream of events broke off: ${messageOf(error)}`);
        } finally {
          own.delete(stop);
          if (own.size === 0) streams.delete(caller.user);
        }
      });
    },

    async getTrace({ c, caller, id }) {
      const run = seenBy(api, caller, await runs.get(id), "run");
      return trace(api, c, { ...sourceOf(run, caller), runId: undefined, lastTurn: run.turn }, run.id);
    },
  };
}

function sourceOf({ id, thread_id, agent }: RunRow, caller: Caller): EventSource {
  return { conversationId: thread_id, runId: id, agent, caller };
}

async function read({ store, agents }: Api, source: EventSource, after: number): Promise<Page> {
  const { stored, more } = await readEvents(store.db, source, after);
  const agent = agents.get(source.agent);
  const events = stored.flatMap((one) => (isStaff(source.caller) ? one.event : (eventForUser(one, agent) ?? [])));
  return { events, last: stored.at(-1)?.event.seq ?? after, more };
}

export async function eventPage(api: Api, c: Context, source: EventSource, after: number): Promise<Response> {
  const { events, last, more } = await read(api, source, after);
  return c.json({ data: events, next_after: more ? last : null });
}

/** A failed read errors the body, so that a trace which is cut short never looks whole. */
export function trace(api: Api, c: Context, source: EventSource, name: string): Response {
  let page: Page | undefined;
  const body = new ReadableStream({
    async pull(controller) {
      page = await read(api, source, page?.last ?? -1);
      controller.enqueue(Buffer.from(page.events.map((event) => `${JSON.stringify(event)}\n`).join("")));
      if (!page.more) controller.close();
    },
  });
  c.header("Content-Disposition", `attachment; filename="${name.replace(/[^\w.-]/g, "_")}.jsonl"`);
  return c.body(body, 200, { "Content-Type": "application/x-ndjson" });
}

function lastEventId(header: string | undefined): number | undefined {
  if (!header) return undefined;
  if (/^\d{1,15}$/.test(header)) return Number(header);
  throw new HttpProblem(400, "bad_last_event_id", "Last-Event-ID must be the id of an event of this stream.");
}
