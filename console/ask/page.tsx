import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { path, withQuery } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import { navigate, usePlace } from "../lib/router.js";
import type { ThreadWithRuns } from "../lib/types.js";
import { current } from "../shell/session.js";
import { SignInPage } from "../shell/sign-in.js";
import { Icon } from "../ui/icon.js";
import { Await, Empty, PageHead } from "../ui/page.js";
import { Text } from "../ui/text.js";
import { Composer, Notice } from "./composer.js";
import { Conversation } from "./conversation.js";
import { Recent } from "./recent.js";

// Another tab may ask in the same conversation.
const REFRESH_MS = 4000;

export function AskPage({ threadId }: { threadId: string | undefined }): JSX.Element {
  const { me } = current();
  const thread = useLoad<ThreadWithRuns>(threadId && path`/v1/threads/${threadId}`, { everyMs: REFRESH_MS });
  const [justAsked, setJustAsked] = useState<string>();
  const anew = withQuery("/ask", { agent: thread.data?.agent });

  function started(id: string): void {
    setJustAsked(id);
    navigate(path`/ask/${id}`);
  }

  // The service does not tell a visitor whether a conversation exists, so it may well be theirs once they sign in.
  if (thread.error?.status === 401) return <SignInPage />;
  return (
    <div class={me ? "with-aside" : "narrow"}>
      {threadId ? (
        <div>
          <PageHead
            title="Conversation"
            aside={
              <a class="button" href={anew}>
                <Icon name="plus" /> New conversation
              </a>
            }
          >
            {thread.data && <Text>{`With the ${thread.data.agent} agent.`}</Text>}
          </PageHead>
          <Await for={thread}>
            {(data) => <Conversation key={data.id} thread={data} anew={anew} focused={justAsked === data.id} />}
          </Await>
        </div>
      ) : (
        <Start started={started} />
      )}
      {me && <Recent user={me.user} open={threadId} />}
    </div>
  );
}

function Start({ started }: { started: (threadId: string) => void }): JSX.Element {
  const { agents } = current();
  const wanted = usePlace().query.get("agent");
  const agent = agents.find(({ name }) => name === wanted) ?? agents[0];
  return (
    <div>
      <PageHead title="Ask">
        {(agents.length === 1 && agent?.description) || "Each step that the agent takes is checked before it runs."}
      </PageHead>
      <div class="stack">
        {agents.length > 1 && (
          <fieldset class="agents">
            <legend>Agent</legend>
            {agents.map(({ name, description }) => (
              <label key={name}>
                <input
                  type="radio"
                  name="agent"
                  checked={name === agent?.name}
                  onChange={() => navigate(withQuery("/ask", { agent: name }), { replace: true })}
                />
                <strong>
                  <Text>{name}</Text>
                </strong>
                <span class="muted small">
                  <Text>{description ?? ""}</Text>
                </span>
              </label>
            ))}
          </fieldset>
        )}
        {agent ? (
          <Composer agent={agent} asked={async (run) => started(run.thread_id)} />
        ) : (
          <Empty icon="inbox" title="This service has no agent to ask" />
        )}
        <Notice agent={agent} />
      </div>
    </div>
  );
}
