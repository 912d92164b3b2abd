import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { announce } from "../lib/announce.js";
import { api } from "../lib/api.js";
import { moment } from "../lib/format.js";
import { useAction } from "../lib/load.js";
import type { Approval } from "../lib/types.js";
import { callVerdict, spelled, type Verdict } from "../lib/words.js";
import { current } from "../shell/session.js";
import { Icon, TONE_ICONS } from "../ui/icon.js";
import { Callout, ErrorLine } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { type Review, viaGateway } from "./waiting.js";

const VERDICTS: Readonly<Record<Review["status"], Verdict>> = {
  pending: { label: "Waiting", tone: "wait" },
  approved: { label: "Approved", tone: "good", means: "approved" },
  rejected: { label: "Rejected", tone: "bad", means: "rejected" },
  happened: { label: "Happened", tone: "good", means: "recorded as having happened" },
  not_happened: { label: "Did not happen", tone: "plain", means: "recorded as not having happened" },
  expired: { label: "Expired", tone: "plain", means: "Nobody decided this call in time, so it did not run." },
  cancelled: { label: "Cancelled", tone: "plain", means: "Its run was stopped, so this call did not run." },
};

export function reviewVerdict({ status }: Review): Verdict {
  return VERDICTS[status] ?? { label: spelled(status), tone: "plain" };
}

/** `others` marks the choices that nobody may make on a call of their own. */
const CHOICES = {
  held: [
    { label: "Approve", route: "approve", look: "primary", icon: "check", body: {}, others: true },
    { label: "Reject", route: "reject", look: "danger", icon: "cross", body: {}, others: false },
  ],
  unknown: [
    { label: "It happened", route: "reconcile", look: "", icon: "check", body: { happened: true }, others: false },
    {
      label: "It did not happen",
      route: "reconcile",
      look: "",
      icon: "cross",
      body: { happened: false },
      others: true,
    },
  ],
} as const;

type Choice = (typeof CHOICES)[keyof typeof CHOICES][number];

interface Props {
  readonly review: Review;
  readonly source: string;
  readonly next: string | undefined;
  readonly reload: (known?: Review) => void;
}

export function Decision({ review, source, next, reload }: Props): JSX.Element {
  const { me } = current();
  const [reason, setReason] = useState("");
  const action = useAction();
  const held = "problems" in review;
  const own = review.user === me?.user && !me.self_approval;
  const waits = review.status === "pending";

  const result = useRef<HTMLDivElement>(null);
  const [waited] = useState(waits);
  useLayoutEffect(() => {
    if (!waited || waits) return;
    // The buttons are gone, and the focus with them if it was there.
    if (document.activeElement === document.body) result.current?.focus();
    else announce(sentenceOf(review));
  }, [waits]);

  function decide(event: MouseEvent, { route, body, others }: Choice): void {
    // The second half of a double click may land on a button that has only just appeared.
    if (event.detail > 1 || (own && others)) return;
    action.run(() =>
      api<Review>(`${source}/${route}`, { body: { ...body, reason: reason.trim() || undefined } }).then(
        reload,
        (error) => {
          reload();
          throw error;
        },
      ),
    );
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
          {review.reason && (
            <p>
              “<Text>{review.reason}</Text>”
            </p>
          )}
          {held && review.status === "approved" && <p role="status">{aftermath(review)}</p>}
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
  return (
    <div key="form" class="decision">
      <label class="field">
        <span>
          {held ? "Reason" : "What you found"}{" "}
          <span class="hint">{held ? "optional; if you reject, whoever asked reads it" : "optional"}</span>
        </span>
        <input
          type="text"
          maxLength={2000}
          dir="auto"
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
      </label>
      <div class="actions">
        {CHOICES[held ? "held" : "unknown"].map((choice) => (
          <button
            key={choice.label}
            type="button"
            class={`button ${choice.look}`}
            aria-disabled={action.busy || (own && choice.others)}
            aria-describedby={own && choice.others ? "own" : undefined}
            onClick={(event) => decide(event, choice)}
          >
            <Icon name={choice.icon} /> {choice.label}
          </button>
        ))}
      </div>
      {own && (
        <p id="own" class="muted small">
          This call is your own, so someone else has to {held ? "approve it" : "confirm that it did not happen"}.
        </p>
      )}
      <ErrorLine error={action.error} />
    </div>
  );
}

function sentenceOf(review: Review): string {
  const { label, means = label } = reviewVerdict(review);
  const by = review.decided_by;
  if (by === null || review.status === "expired" || review.status === "cancelled") return means;
  return by === current().me?.user ? `This call was ${means} by you.` : `This call was already ${means} by ${by}.`;
}

function aftermath(approval: Approval): string {
  const { outcome, expires_at } = approval;
  if (outcome === null && viaGateway(approval)) {
    return `It runs only if its MCP client asks for it before ${moment(expires_at)}, and has not run so far.`;
  }
  if (outcome === null) return "It has not run yet.";
  if (outcome.status === "ok") return "It ran and succeeded.";
  if (outcome.status === "held") return "It was checked again, and another rule now asks for approval.";
  const { means = "" } = callVerdict(outcome);
  return outcome.status === "denied" ? `It was checked again and denied, so it did not run. ${means}` : means;
}
