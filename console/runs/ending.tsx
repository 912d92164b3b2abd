import type { JSX } from "preact";
import { OwnCall } from "../approvals/review.js";
import { api, path } from "../lib/api.js";
import { spend } from "../lib/format.js";
import { useAction } from "../lib/load.js";
import type { Run, TraceEvent } from "../lib/types.js";
import { personName, runVerdict, SERVICE, type Verdict } from "../lib/words.js";
import { current, isMine } from "../shell/session.js";
import { undecided, writesOf } from "../timeline/steps.js";
import { Timeline } from "../timeline/timeline.js";
import { Await } from "../ui/page.js";
import { Badge, Callout, ErrorLine } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { answerOf, type LiveRun } from "./use-run.js";

const STOPPING: Verdict = { label: "Stopping", tone: "busy", means: "Nothing more will be started." };
const WRITES: Readonly<Record<string, string>> = {
  running: "has begun, and may still go through",
  ok: "went through",
  withheld: "went through",
  unknown: "had begun, and may or may not have happened",
};

/** What a run took, in time, tokens and cost. */
export function spendOf({ created_at, ended_at, usage }: Run): string {
  const ms = ended_at ? Date.parse(ended_at) - Date.parse(created_at) : undefined;
  return spend({ ...usage, ms, tokens: usage?.total_tokens });
}

export function RunTimeline({ run, events, detail = "brief" }: LiveRun & { detail?: "brief" | "run" }): JSX.Element {
  const policy = { host: SERVICE, agent: run.agent, hash: run.policy?.hash };
  return (
    <Await for={events}>
      {(all) => <Timeline events={all} policy={policy} detail={detail} ended={run.ended_at !== null} />}
    </Await>
  );
}

/** The answer, why there is none, or what the run is waiting for. */
export function Ending({ run, connected, events: { data: events = [] } }: LiveRun): JSX.Element {
  const { me, staff } = current();
  const isOpen = run.ended_at === null;
  const verdict = isOpen && run.stopped_by !== null ? STOPPING : runVerdict(run.status);
  const stop = useAction();
  const mayStop = isOpen && run.stopped_by === null && (isMine(run) || me?.role === "admin");
  const ownCalls = mayStop && isMine(run) ? [...undecided(events)] : [];
  return (
    <div class="ending">
      <div class="ending-head">
        <Badge {...verdict} />
        <span class="muted small" role="status">
          {isOpen && (connected ? verdict.means : "The connection dropped. Reconnecting…")}
        </span>
        {mayStop && (
          <button
            type="button"
            class="button small"
            aria-disabled={stop.busy}
            onClick={() => stop.run(() => api(path`/v1/runs/${run.id}/cancel`, { body: {} }))}
          >
            Stop
          </button>
        )}
      </div>
      {ownCalls.map((id) => (
        <OwnCall key={id} id={id} />
      ))}
      {!isOpen && (
        <p class="answer">
          <Text>{answerOf(run) ?? stoppedBy(run) ?? verdict.means ?? "The run ended without an answer."}</Text>
        </p>
      )}
      {run.stopped_by !== null && <NotUndone events={events} />}
      {!isOpen && staff && run.reason && run.status !== "aborted" && (
        <p class="muted small">
          <Text>{run.reason}</Text>
        </p>
      )}
      {isOpen && <ErrorLine error={stop.error} />}
    </div>
  );
}

function stoppedBy({ status, stopped_by: user }: Run): string | undefined {
  if (status !== "aborted" || user === null) return undefined;
  const who = user === current().me?.user ? "You" : personName(user);
  return `${who} stopped the run before it had an answer.`;
}

/** Whoever stops a run may think that nothing has happened, so its writes are named. */
function NotUndone({ events }: { events: readonly TraceEvent[] }): JSX.Element | null {
  const sentences = writesOf(events).flatMap(({ tool, status = "running" }) =>
    WRITES[status] ? `${tool} ${WRITES[status]}.` : [],
  );
  if (sentences.length === 0) return null;
  return (
    <Callout tone="wait">
      <strong>Stopping does not undo a write.</strong> <Text>{sentences.join(" ")}</Text>
    </Callout>
  );
}
