import type { JSX } from "preact";
import { api, path } from "../lib/api.js";
import { spend } from "../lib/format.js";
import { useAction } from "../lib/load.js";
import type { Run } from "../lib/types.js";
import { runVerdict } from "../lib/words.js";
import { current } from "../shell/session.js";
import { Badge, ErrorLine } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { answerOf, type LiveRun } from "./use-run.js";

/** What a run took, in time, tokens and cost. */
export function spendOf({ created_at, ended_at, usage }: Run): string {
  const ms = ended_at ? Date.parse(ended_at) - Date.parse(created_at) : undefined;
  return spend(ms, usage?.total_tokens, usage?.cost);
}

/** The answer, why there is none, or what the run is waiting for. */
export function Ending({ run, connected }: LiveRun): JSX.Element {
  const { me, staff } = current();
  const verdict = runVerdict(run.status);
  const answer = answerOf(run);
  const stopping = useAction();
  const mayStop = !run.ended_at && (!me || me.role === "admin" || me.user === run.user);
  return (
    <div class="ending">
      <div class="ending-head">
        <Badge {...verdict} />
        <span class="muted small" role="status">
          {!run.ended_at && (connected ? verdict.means : "The connection dropped. Reconnecting…")}
        </span>
        {mayStop && (
          <button
            type="button"
            class="button small"
            aria-disabled={stopping.busy}
            onClick={() => stopping.run(() => api(path`/v1/runs/${run.id}/cancel`, { body: {} }))}
          >
            Stop
          </button>
        )}
      </div>
      {run.ended_at && (
        <p class="answer">
          <Text>{answer ?? verdict.means ?? "The run ended without an answer."}</Text>
        </p>
      )}
      {run.ended_at && staff && run.reason && (
        <p class="muted small">
          <Text>{run.reason}</Text>
        </p>
      )}
      {!run.ended_at && <ErrorLine error={stopping.error} />}
    </div>
  );
}
