import type { JSX } from "preact";
import { Notice } from "../ask/composer.js";
import { path, send, withQuery } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { useAction, useLoad } from "../lib/load.js";
import type { Run } from "../lib/types.js";
import { personName } from "../lib/words.js";
import { current } from "../shell/session.js";
import { Icon } from "../ui/icon.js";
import { Await, PageHead } from "../ui/page.js";
import { ErrorLine, Fact } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Ending, spendOf } from "./ending.js";
import { Timeline } from "./timeline.js";
import { useRun } from "./use-run.js";

export function RunPage({ id }: { id: string }): JSX.Element {
  const run = useLoad<Run>(path`/v1/runs/${id}`);
  return (
    <>
      <a class="back" href="/runs">
        <Icon name="back" /> All runs
      </a>
      <PageHead title="Run" />
      <Await for={run}>{(first) => <RunDetail first={first} />}</Await>
    </>
  );
}

function RunDetail({ first }: { first: Run }): JSX.Element {
  const live = useRun(first);
  const { run } = live;
  const { me, staff, agents } = current();
  const exporting = useAction();
  return (
    <div class="with-aside">
      <section class="card" aria-label="Timeline">
        <h2 class="question">
          <Text>{run.query}</Text>
        </h2>
        <Await for={live.events}>{(events) => <Timeline run={run} events={events} full />}</Await>
        <Ending {...live} />
      </section>
      <section class="stack" aria-label="About this run">
        <dl class="facts">
          <Fact name="Agent">
            <a href={withQuery("/runs", { agent: run.agent })}>
              <Text>{run.agent}</Text>
            </a>
          </Fact>
          <Fact name="Asked by">
            <a href={withQuery("/runs", { user: run.user })}>
              <Text>{personName(run.user)}</Text>
            </a>
          </Fact>
          <Fact name="Started">{moment(run.created_at)}</Fact>
          {spendOf(run) && <Fact name="Took">{spendOf(run)}</Fact>}
          <Fact name="Conversation">
            <a
              href={
                me?.user === run.user ? path`/ask/${run.thread_id}` : withQuery("/runs", { thread_id: run.thread_id })
              }
            >
              Question {run.turn} of its conversation
            </a>
          </Fact>
          {staff && run.policy?.hash && (
            <Fact name="Policy">
              <a href={path`/policy/${run.agent}/${run.policy.hash}`}>As it was for this run</a>
            </Fact>
          )}
        </dl>
        <div>
          <button
            type="button"
            class="button"
            aria-disabled={exporting.busy}
            onClick={() => exporting.run(() => download(run))}
          >
            <Icon name="download" /> Export for replay
          </button>
        </div>
        <ErrorLine error={exporting.error} />
        <Notice agent={agents.find(({ name }) => name === run.agent)} />
      </section>
    </div>
  );
}

/** A plain link could not send the key. */
async function download({ id }: Run): Promise<void> {
  const trace = await (await send(path`/v1/runs/${id}/trace`)).blob();
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(trace),
    download: `${id}.jsonl`,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
