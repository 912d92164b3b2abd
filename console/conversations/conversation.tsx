import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { path, withQuery } from "../lib/api.js";
import { storedEvents } from "../lib/follow.js";
import { moment } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { asLeft, usePlace } from "../lib/router.js";
import type { Conversation } from "../lib/types.js";
import { hostName, OPERATIONS, personName, SERVICE } from "../lib/words.js";
import { policyLink } from "../policy/links.js";
import { isMine } from "../shell/session.js";
import { Timeline } from "../timeline/timeline.js";
import { Await, PageHead } from "../ui/page.js";
import { Back, Export, Fact, LinkFact } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { Marks } from "./list.js";

/** A gateway's conversation never ends, so events are shown this many at a time. */
const EVENTS_A_PAGE = 500;

export function ConversationPage({ id }: { id: string }): JSX.Element {
  const loaded = useLoad<Conversation>(path`/v1/conversations/${id}`, { everyMs: 3000 });
  const to = Number(usePlace().query.get("to")) || undefined;
  if (id === OPERATIONS) {
    return (
      <div class="narrow">
        <Back href="/pause">Pause writes</Back>
        <PageHead title="Pauses and reloads" />
        <Await for={loaded}>
          {(conversation) => <Events key={to} of={conversation} to={to} heading="Who did what" />}
        </Await>
      </div>
    );
  }
  return (
    <>
      <Back href={asLeft("/conversations")}>Conversations</Back>
      <PageHead title="Conversation" />
      <Await for={loaded}>
        {(conversation) => (
          <div class="with-aside">
            <Events key={to} of={conversation} to={to} heading={conversation.title || id} />
            <About of={conversation} />
          </div>
        )}
      </Await>
    </>
  );
}

/** The events up to the `seq` that the address names, or else the latest. */
function Events({ of, to, heading }: { of: Conversation; to: number | undefined; heading: string }): JSX.Element {
  const { id, host, agent, last_seq, policy_hash } = of;
  const [from] = useState(Math.max(0, Math.floor(Math.min(to ?? last_seq, last_seq)) - EVENTS_A_PAGE));
  const events = useLoad(path`/v1/conversations/${id}/events`, {
    fetch: (source) => storedEvents(source, from || -1, to),
  });
  useLayoutEffect(() => void (to === undefined && events.reload()), [last_seq]);
  const page = (end: number): string => withQuery(path`/conversations/${id}`, { to: end < last_seq ? end : undefined });
  const policy = { host, agent, hash: to === undefined ? policy_hash : undefined };
  return (
    <section class="card" aria-label="Timeline">
      <div class="row-head question">
        <h2>
          <Text>{heading}</Text>
        </h2>
        <Marks of={of} />
      </div>
      {(from > 0 || to !== undefined) && (
        <nav class="turn-foot" aria-label="Pages">
          {from > 0 && (
            <a class="action" href={page(from)}>
              Earlier steps
            </a>
          )}
          {to !== undefined && (
            <a class="action" href={page(to + EVENTS_A_PAGE)}>
              Later steps
            </a>
          )}
        </nav>
      )}
      <Await for={events}>
        {(all) => <Timeline events={all} policy={policy} detail="conversation" ended={to !== undefined} />}
      </Await>
    </section>
  );
}

function About({ of }: { of: Conversation }): JSX.Element {
  const { id, host, agent, user, policy_hash: hash } = of;
  const isThread = host === SERVICE && of.deleted_at === null;
  return (
    <section class="stack" aria-label="About this conversation">
      <dl class="facts">
        <LinkFact name="Host" href={withQuery("/conversations", { host })} text={hostName(host)} />
        <LinkFact name="Agent" href={withQuery("/conversations", { host, agent })} text={agent} />
        {user && <LinkFact name="User" href={withQuery("/conversations", { user })} text={personName(user)} />}
        <Fact name="Id">
          <Code>{id}</Code>
        </Fact>
        <Fact name="Began">{moment(of.created_at)}</Fact>
        {isThread && <LinkFact name="Runs" href={withQuery("/runs", { thread_id: id })} text="One for each question" />}
        {hash && <LinkFact name="Policy" href={policyLink({ host, agent, hash })} text="As it was at the last step" />}
      </dl>
      {isThread && isMine(of) && (
        <a class="button" href={path`/ask/${id}`}>
          Continue this conversation
        </a>
      )}
      <Export from={path`/v1/conversations/${id}/trace`} name={id.replace(/[^\w.-]/g, "_")} />
    </section>
  );
}
