import type { JSX } from "preact";
import { Notice } from "../ask/composer.js";
import { path, withQuery } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { asLeft } from "../lib/router.js";
import type { Run } from "../lib/types.js";
import { personName, SERVICE } from "../lib/words.js";
import { policyLink } from "../policy/links.js";
import { current, isMine } from "../shell/session.js";
import { Await, PageHead } from "../ui/page.js";
import { Back, Export, Fact, LinkFact } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Ending, RunTimeline, spendOf } from "./ending.js";
import { useRun } from "./use-run.js";

export function RunPage({ id }: { id: string }): JSX.Element {
  const run = useLoad<Run>(path`/v1/runs/${id}`);
  return (
    <>
      <Back href={asLeft("/runs")}>Runs</Back>
      <PageHead title="Run" />
      <Await for={run}>{(first) => <RunDetail first={first} />}</Await>
    </>
  );
}

function RunDetail({ first }: { first: Run }): JSX.Element {
  const live = useRun(first);
  const { run } = live;
  const { agent, user, thread_id } = run;
  const { staff, agents } = current();
  return (
    <div class="with-aside">
      <section class="card" aria-label="Timeline">
        <h2 class="question">
          <Text>{run.query}</Text>
        </h2>
        <RunTimeline {...live} detail="run" />
        <Ending {...live} />
      </section>
      <section class="stack" aria-label="About this run">
        <dl class="facts">
          <LinkFact name="Agent" href={withQuery("/runs", { agent })} text={agent} />
          <LinkFact name="Asked by" href={withQuery("/runs", { user })} text={personName(user)} />
          <Fact name="Started">{moment(run.created_at)}</Fact>
          {spendOf(run) && <Fact name="Took">{spendOf(run)}</Fact>}
          <LinkFact
            name="Conversation"
            href={staff ? path`/conversations/${thread_id}` : withQuery("/runs", { thread_id })}
            text={`Question ${run.turn} of its conversation`}
          />
          {staff && run.policy?.hash && (
            <LinkFact
              name="Policy"
              href={policyLink({ host: SERVICE, agent, hash: run.policy.hash })}
              text="As it was for this run"
            />
          )}
        </dl>
        {isMine(run) && (
          <a class="button" href={path`/ask/${thread_id}`}>
            Continue this conversation
          </a>
        )}
        <Export from={path`/v1/runs/${run.id}/trace`} name={run.id} />
        <Notice agent={agents.find(({ name }) => name === agent)} />
      </section>
    </div>
  );
}
