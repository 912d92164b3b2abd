import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, path } from "../lib/api.js";
import type { AcceptedRun, Run, ThreadWithRuns } from "../lib/types.js";
import { Ending, RunTimeline, spendOf } from "../runs/ending.js";
import { announceEnd, useRun } from "../runs/use-run.js";
import { current, isMine } from "../shell/session.js";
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
  const { agents } = current();
  // What this tab asked, or saw end, is known before the thread is next loaded.
  const [seen, setSeen] = useState<readonly Run[]>([]);
  const runs = [...new Map([...thread.runs, ...seen].map((run) => [run.id, run])).values()].sort(
    (a, b) => a.turn - b.turn,
  );
  const see = (run: Run): void => setSeen((before) => [...before, run]);
  const [turnsAtFirst] = useState(thread.runs.at(-1)?.turn);
  const agent = agents.find(({ name }) => name === thread.agent);
  const open = runs.find(({ ended_at }) => ended_at === null);

  async function asked({ id }: AcceptedRun): Promise<void> {
    const run = await api<Run>(path`/v1/runs/${id}`);
    setSeen((before) => [run, ...before]);
  }

  return (
    <div class="stack">
      {runs.map((run) => (
        <Turn
          key={run.id}
          first={run}
          // Runs of a thread take turns, so one stream is enough.
          due={run === (open ?? runs.at(-1))}
          resumed={run.turn > 1 && run.turn === turnsAtFirst}
          isNew={run.turn > (turnsAtFirst ?? 0) || (focused && runs.length === 1)}
          ended={see}
        />
      ))}
      {agent && isMine(thread) ? (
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

interface TurnProps {
  readonly first: Run;
  readonly due: boolean;
  /** It ends a longer conversation that has just been opened, so the page goes to it. */
  readonly resumed: boolean;
  /** It was asked while this page was open. */
  readonly isNew: boolean;
  readonly ended: (run: Run) => void;
}

function Turn({ first, due, resumed, isNew, ended }: TurnProps): JSX.Element {
  const [shown, setShown] = useState(due);
  // The ending of a stopped run says which of its writes went through.
  const wanted = useRef(first.stopped_by !== null);
  wanted.current ||= shown;
  useLayoutEffect(() => void (due && setShown(true)), [due]);
  const live = useRun(first, wanted.current);
  const { run, events } = live;
  // A quick run has ended before there is anything to follow.
  useEffect(() => void (isNew && first.ended_at && announceEnd(first)), []);
  useEffect(() => void (run.ended_at && ended(run)), [run.ended_at]);

  // Whoever is typing below the steps stays in view as they arrive, unless they have scrolled away.
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const typing = document.activeElement?.closest("form");
    const bottom = card.current?.getBoundingClientRect().bottom ?? 0;
    if (due && bottom < 1.25 * innerHeight) typing?.scrollIntoView({ block: "nearest" });
  }, [events.data, run]);
  useLayoutEffect(() => {
    if (resumed && events.data?.length) card.current?.parentElement?.scrollIntoView({ block: "end" });
  }, [!events.data?.length]);

  return (
    <article class="card" ref={card}>
      <h2 class="question">
        <Text>{run.query}</Text>
      </h2>
      {shown && <RunTimeline {...live} />}
      <Ending {...live} />
      {run.ended_at && (
        <p class="turn-foot">
          <span class="muted">{spendOf(run)}</span>
          <button type="button" class="action" aria-expanded={shown} onClick={() => setShown(!shown)}>
            {shown ? "Hide steps" : "Show steps"}
          </button>
          {current().me && (
            <a class="action" href={path`/runs/${run.id}`}>
              Full timeline
            </a>
          )}
        </p>
      )}
    </article>
  );
}
