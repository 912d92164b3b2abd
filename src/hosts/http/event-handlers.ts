import type { Context } from "hono";
import { stream } from "hono/streaming";
import type { TraceEvent } from "../../core/index.js";
import { messageOf } from "../../core/index.js";
import type { RunRow } from "../../store/runs.js";
import { type Api, type Caller, type Handlers, isStaff } from "./handler.js";
import { seenBy } from "./ownership.js";
import { HttpProblem } from "./problems.js";
import { RunWatcher } from "./run-watcher.js";
import { eventForUser } from "./user-events.js";
import { runView } from "./views.js";

const PAGE = 500;
const KEEP_ALIVE_MS = 15_000;
const MAX_STREAMS_EACH = 200;

export function eventHandlers(api: Api): Handlers<"getEvents" | "getTrace"> {
  const { runs, keys } = api.store;
  const watcher = new RunWatcher(runs);
  const streams = new Map<string, Set<AbortController>>();
  api.closing.addEventListener("abort", () => {
    for (const own of streams.values()) for (const stop of own) stop.abort();
  });

  async function read(run: RunRow, caller: Caller, after: number, withEarlier = false): Promise<Events> {
    const stored = await runs.events(run, after, PAGE, withEarlier);
    const agent = api.agents.get(run.agent);
    const events = stored.flatMap((one) => (isStaff(caller) ? one.event : (eventForUser(one, agent) ?? [])));
    return { events, last: stored.at(-1)?.event.seq ?? after, full: stored.length === PAGE };
  }

  async function* follow(
    c: Context,
    id: string,
    caller: Caller,
    from: number,
    stop: AbortSignal,
  ): AsyncGenerator<string> {
    let [after, status, mark, verified] = [from, "", undefined as string | undefined, Date.now()];
    while (!stop.aborted) {
      // The run is read before its events, so a final status is never sent ahead of a step.
      const run = await runs.get(id);
      if (!run) return;
      const { events, last, full } = await read(run, caller, after);
      after = last;
      yield events.map((event) => `id: ${event.seq}\ndata: ${JSON.stringify(event)}\n\n`).join("") || ":\n\n";
      if (full) continue;
      if (run.status !== status) yield `event: status\ndata: ${JSON.stringify(runView(run, isStaff(caller)))}\n\n`;
      if (run.ended_at !== null) return;
      status = run.status;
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
        const { events, last, full } = await read(run, caller, after);
        return c.json({ data: events, next_after: full ? last : null });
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
      let page: Events | undefined;
      // A failed read errors the body, so that a trace which is cut short never looks whole.
      const body = new ReadableStream({
        async pull(controller) {
          page = await read(run, caller, page?.last ?? -1, true);
          controller.enqueue(Buffer.from(page.events.map((event) => `${JSON.stringify(event)}\n`).join("")));
          if (!page.full) controller.close();
        },
      });
      c.header("Content-Disposition", `attachment; filename="${run.id}.jsonl"`);
      return c.body(body, 200, { "Content-Type": "application/x-ndjson" });
    },
  };
}

interface Events {
  readonly events: TraceEvent[];
  readonly last: number;
  /** More may follow `last`. */
  readonly full: boolean;
}

function lastEventId(header: string | undefined): number | undefined {
  if (!header) return undefined;
  if (/^\d{1,15}$/.test(header)) return Number(header);
  throw new HttpProblem(400, "bad_last_event_id", "Last-Event-ID must be the id of an event of this stream.");
}
