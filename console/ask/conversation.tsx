import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, path } from "../lib/api.js";
import type { AcceptedRun, Run, ThreadWithRuns } from "../lib/types.js";
import { Ending, spendOf } from "../runs/ending.js";
import { Timeline } from "../runs/timeline.js";
import { useRun } from "../runs/use-run.js";
import { current } from "../shell/session.js";
import { Await } from "../ui/page.js";
import { Callout } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Composer, Notice } from "./composer.js";

interface Props {
  readonly thread: ThreadWithRuns;
  /** Where a new conversation with the same agent starts. */
  readonly anew: string;
  readonly focused: boolean;
}

export function Conversation({ thread, anew, focused }: Props): JSX.Element {
  const { me, agents } = current();
  const [runs, setRuns] = useState(thread.runs);
  const agent = agents.find(({ name }) => name === thread.agent);
  const open = runs.find(({ ended_at }) => ended_at === null);

  async function asked({ id }: AcceptedRun): Promise<void> {
    const run = await api<Run>(path`/v1/runs/${id}`);
    setRuns((before) => (before.some((one) => one.id === id) ? before : [...before, run]));
  }

  return (
    <div class="stack">
      {runs.map((run) => (
        <Turn
          key={run.id}
          first={run}
          // Runs of a thread take turns, so one stream is enough.
          due={run === (open ?? runs.at(-1))}
          ended={(last) => setRuns((before) => before.map((one) => (one.id === last.id ? last : one)))}
        />
      ))}
      {agent && (!me || me.user === thread.user) ? (
        <Composer agent={agent} thread={{ id: thread.id, busy: open !== undefined, anew, focused }} asked={asked} />
      ) : (
        <Callout tone="plain">
          {agent ? "Only the person who began this conversation can go on with it." : "This agent is no longer served."}
        </Callout>
      )}
      <Notice agent={agent} />
    </div>
  );
}

function Turn({ first, due, ended }: { first: Run; due: boolean; ended: (run: Run) => void }): JSX.Element {
  const [shown, setShown] = useState(due);
  const wanted = useRef(false);
  wanted.current ||= shown;
  useLayoutEffect(() => void (due && setShown(true)), [due]);
  const live = useRun(first, wanted.current);
  const { run, events } = live;
  useEffect(() => void (run !== first && run.ended_at && ended(run)), [run]);

  // Whoever is typing below the steps stays in view as they arrive, unless they have scrolled away.
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const typing = document.activeElement?.closest("form");
    const bottom = card.current?.getBoundingClientRect().bottom ?? 0;
    if (due && bottom < 1.25 * innerHeight) typing?.scrollIntoView({ block: "nearest" });
  }, [events.data, run]);

  return (
    <article class="card" ref={card}>
      <h2 class="question">
        <Text>{run.query}</Text>
      </h2>
      {shown && <Await for={events}>{(all) => <Timeline run={run} events={all} />}</Await>}
      <Ending {...live} />
      {run.ended_at && (
        <p class="turn-foot">
          <span class="muted">{spendOf(run)}</span>
          <button type="button" class="link" aria-expanded={shown} onClick={() => setShown(!shown)}>
            {shown ? "Hide steps" : "Show steps"}
          </button>
          {current().me && <a href={path`/runs/${run.id}`}>Full timeline</a>}
        </p>
      )}
    </article>
  );
}
