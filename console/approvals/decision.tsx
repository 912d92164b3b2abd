import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { announce } from "../lib/announce.js";
import { ApiError, api } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { useAction } from "../lib/load.js";
import type { Approval } from "../lib/types.js";
import { useIsPaused } from "../shell/pauses.js";
import { current, isMine } from "../shell/session.js";
import { Problems } from "../timeline/problems.js";
import { Icon, type IconName, TONE_ICONS } from "../ui/icon.js";
import { Callout, ErrorLine } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Changes, changed, type Edits, editable } from "./changes.js";
import { aftermath, reviewVerdict, sentenceOf } from "./verdict.js";
import { isHeld, type Review } from "./waiting.js";

interface Choice {
  readonly label: string;
  readonly route: "approve" | "reject" | "reconcile";
  readonly look?: string;
  readonly icon: IconName;
  readonly body?: object;
  /** Why this reader may not choose it. */
  readonly barred?: string | false;
}

function choicesFor(review: Review, { editing }: { editing: boolean }): Choice[] {
  const own = isMine(review);
  if (!isHeld(review)) {
    const barred = own && "This call is your own, so someone else has to confirm that it did not happen.";
    return [
      { label: "It happened", route: "reconcile", icon: "check", body: { happened: true } },
      { label: "It did not happen", route: "reconcile", icon: "cross", body: { happened: false }, barred },
    ];
  }
  const barred = own && review.otherwise === "ask" && "This call is your own, so someone else has to approve it.";
  const label = editing ? "Approve with changes" : own && !barred ? "Confirm" : "Approve";
  return [
    { label, route: "approve", look: "primary", icon: "check", barred },
    { label: "Reject", route: "reject", look: "danger", icon: "cross" },
  ];
}

interface Props {
  readonly review: Review;
  readonly source: string;
  /** The link to another call that is waiting. */
  readonly next?: string | undefined;
  readonly reload: (known?: Review) => void;
}

/** The buttons while a call waits, and afterwards what was decided. */
export function Decision({ review, source, next, reload }: Props): JSX.Element {
  const { staff } = current();
  const [reason, setReason] = useState("");
  const [edits, setEdits] = useState<Edits>();
  const action = useAction();
  const paused = useIsPaused(review.tool);
  const held = isHeld(review);
  const waits = review.status === "pending";

  const result = useRef<HTMLDivElement>(null);
  const [waited] = useState(waits);
  useLayoutEffect(() => {
    if (!waited || waits) return;
    // The buttons are gone, and the focus with them if it was there.
    if (document.activeElement === document.body) result.current?.focus();
    else announce(sentenceOf(review));
  }, [waits]);

  function decide(event: MouseEvent, { route, body, barred }: Choice): void {
    // The second half of a double click may land on a button that has only just appeared.
    if (event.detail > 1 || barred) return;
    action.run(async () => {
      const args = route === "approve" && edits ? changedArgs(review as Approval, edits) : undefined;
      try {
        reload(
          await api<Review>(`${source}/${route}`, { body: { ...body, args, reason: reason.trim() || undefined } }),
        );
      } catch (error) {
        reload();
        throw error;
      }
    });
  }

  if (!waits) {
    const { tone } = reviewVerdict(review);
    return (
      <div key="result" class="decision" ref={result} tabIndex={-1}>
        <Callout tone={tone} icon={TONE_ICONS[tone]}>
          <strong>
            <Text>{sentenceOf(review)}</Text>
          </strong>
          {action.error?.code === "already_decided" && <p>That came first, so your own decision was not recorded.</p>}
          {review.reason && review.status !== "cancelled" && (
            <p>
              “<Text>{review.reason}</Text>”
            </p>
          )}
          {held && review.status === "approved" && <Aftermath of={review} paused={paused} />}
          {review.decided_at && <p class="small">{moment(review.decided_at)}</p>}
        </Callout>
        {next && (
          <a class="button" href={next}>
            Next waiting call
          </a>
        )}
      </div>
    );
  }

  const choices = choicesFor(review, { editing: edits !== undefined });
  const barred = choices.find((choice) => choice.barred)?.barred;
  // A user can never approve such a call, so they are spared the button.
  const offered = choices.filter((choice) => staff || !choice.barred);
  const mayEdit = staff && held && !barred && Object.keys(editable(review as Approval)).length > 0;
  return (
    <div key="form" class="decision">
      {edits && <Changes of={review as Approval} edits={edits} set={setEdits} />}
      {staff && (
        <label class="field">
          <span>
            {held ? "Reason" : "What you found"}{" "}
            <span class="hint">{held ? "optional; the asker reads it if you reject" : "optional"}</span>
          </span>
          <input
            type="text"
            maxLength={2000}
            dir="auto"
            value={reason}
            onInput={(event) => setReason(event.currentTarget.value)}
          />
        </label>
      )}
      <div class="actions">
        {offered.map((choice) => (
          <button
            key={choice.icon}
            type="button"
            class={`button ${choice.look ?? ""}`}
            aria-disabled={action.busy || Boolean(choice.barred)}
            aria-describedby={choice.barred ? `barred-${review.id}` : undefined}
            onClick={(event) => decide(event, choice)}
          >
            <Icon name={choice.icon} /> {choice.label}
          </button>
        ))}
      </div>
      {mayEdit && (
        <button
          type="button"
          class="action"
          aria-expanded={edits !== undefined}
          onClick={() => setEdits(edits ? undefined : new Map())}
        >
          {edits ? "Discard the changes" : "Change the arguments"}
        </button>
      )}
      {barred && (
        <p id={`barred-${review.id}`} class="muted small">
          {barred}
        </p>
      )}
      {held && paused && (
        <Callout tone="wait" icon="pause">
          This tool is paused. If you approve the call, it waits until the pause is lifted.
        </Callout>
      )}
      <ErrorLine error={action.error} />
    </div>
  );
}

/** Undefined if the edits change nothing, so that the approval is not recorded as one with changes. */
function changedArgs(approval: Approval, edits: Edits): object | undefined {
  const { args, fault } = changed(editable(approval), edits);
  if (!args) throw new ApiError(422, "bad_args", `${fault} The call still waits.`);
  return JSON.stringify(args) === JSON.stringify(editable(approval)) ? undefined : args;
}

function Aftermath({ of, paused }: { of: Approval; paused: boolean }): JSX.Element {
  // The policy may have been edited since the call was held, so these rules get no link to a version.
  const policy = { host: of.host, agent: of.agent };
  return (
    <div role="status">
      <p>{aftermath(of, { paused })}</p>
      <Problems of={of.outcome?.problems ?? []} policy={policy} tone={reviewVerdict(of).tone} />
    </div>
  );
}
