import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { ApiError, api } from "../lib/api.js";
import { Cell, useCell } from "../lib/cell.js";
import { number } from "../lib/format.js";
import { useAction } from "../lib/load.js";
import type { AcceptedRun, Agent } from "../lib/types.js";
import { session } from "../shell/session.js";
import { useArrival } from "../ui/page.js";
import { ErrorLine } from "../ui/parts.js";
import { Text } from "../ui/text.js";

/** The question being typed. It outlives the page, so a change of agent or conversation keeps it, but not the session. */
const draft = new Cell("");
session.listen(() => draft.set(""));

interface Props {
  readonly agent: Agent;
  readonly thread?: { readonly id: string; readonly busy: boolean; readonly anew: string; readonly focused: boolean };
  readonly asked: (run: AcceptedRun) => Promise<void>;
}

export function Composer({ agent, thread, asked }: Props): JSX.Element {
  const text = useCell(draft);
  const asking = useRef("");
  const action = useAction();
  const box = useArrival<HTMLTextAreaElement>(thread?.focused ?? false);
  const attempt = useRef({ body: "", key: "" });
  const length = [...text].length;
  const tooLong = length > agent.input.max_length;

  function submit(event: Event): void {
    event.preventDefault();
    const query = text;
    action.run(async () => {
      asking.current = query;
      if (thread?.busy) throw new ApiError(409, "busy", "Wait for the last question to finish, or stop it.");
      const body = { agent: agent.name, query, thread_id: thread?.id };
      // When a reply is lost, asking again must give the same run and not a second refund.
      if (attempt.current.body !== JSON.stringify(body))
        attempt.current = { body: JSON.stringify(body), key: newKey() };
      await asked(await api<AcceptedRun>("/v1/runs", { body, headers: { "Idempotency-Key": attempt.current.key } }));
      attempt.current.body = "";
      if (draft.value === query) draft.set("");
    });
  }

  // An error is no longer true once the run that was in the way has ended, or the question at fault is edited.
  const isPast =
    action.error?.code === "busy" ? !thread?.busy : action.error?.status === 422 && text !== asking.current;
  const error = isPast ? undefined : action.error;
  return (
    <form class="stack" onSubmit={submit}>
      <div class="field">
        <label for="question">{thread ? "Follow-up" : "Your question"}</label>
        <div class="composer">
          <textarea
            id="question"
            ref={box}
            rows={thread ? 2 : 3}
            dir="auto"
            enterkeyhint="send"
            aria-describedby="length"
            aria-invalid={tooLong}
            value={text}
            onInput={(event) => draft.set(event.currentTarget.value)}
            onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event)}
          />
          <div class="composer-foot">
            <span id="length" class={tooLong ? "small over" : "small muted"}>
              {number(length)} of {number(agent.input.max_length)} characters
            </span>
            <button type="submit" class="button primary" aria-disabled={action.busy || thread?.busy}>
              Ask
            </button>
          </div>
        </div>
      </div>
      <ErrorLine error={error}>
        {thread && error?.status === 409 && error.code !== "busy" && (
          <a href={thread.anew}>Take this question to a new conversation</a>
        )}
      </ErrorLine>
      {!thread && agent.examples.length > 0 && (
        <fieldset class="examples">
          <legend>Or start from an example</legend>
          {agent.examples.map((example) => (
            <button
              key={example}
              type="button"
              onClick={() => {
                draft.set(example);
                box.current?.focus();
              }}
            >
              <Text>{example}</Text>
            </button>
          ))}
        </fieldset>
      )}
    </form>
  );
}

/** `crypto.randomUUID` is missing on pages that are served without TLS. */
function newKey(): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function Notice({ agent }: { agent: Agent | undefined }): JSX.Element | null {
  if (!agent?.notice) return null;
  return (
    <p class="muted small">
      <Text>{agent.notice}</Text>
    </p>
  );
}
