import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { path, withQuery } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useAction, useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { Page } from "../lib/types.js";
import { agentName, personName } from "../lib/words.js";
import { Await, Empty, PageHead, useArrival } from "../ui/page.js";
import { Back, Badge, Count, ErrorLine, Tab, When } from "../ui/parts.js";
import { useSteady } from "../ui/steady.js";
import { Text } from "../ui/text.js";
import { Brief } from "../ui/value.js";
import { isUntrusted } from "./arguments.js";
import { ReviewPane } from "./review.js";
import { useRows } from "./rows.js";
import { reviewVerdict } from "./verdict.js";
import { isHeld, POLL_MS, type Review, SOURCES, type Waiting, waitingCount } from "./waiting.js";

const HOMES = { held: "/approvals", unknown: "/approvals/unknown" };
const NOTHING = {
  held: "When a rule asks for a person, the call appears here. It does not run until it is approved.",
  unknown: "When an action breaks off and may or may not have happened, it appears here to be checked.",
};

interface View {
  readonly kind: keyof Waiting;
  readonly status: "all" | "";
  /** The call that the address names. */
  readonly id: string | undefined;
}

const linkTo = ({ kind, status, id }: View): string => withQuery(HOMES[kind] + (id ? path`/${id}` : ""), { status });

export function ApprovalsPage({ waiting }: { waiting: Waiting }): JSX.Element {
  const { parts, query } = usePlace();
  const kind = parts[1] === "unknown" ? "unknown" : "held";
  const status = query.get("status") === "all" ? "all" : "";
  const view: View = { kind, status, id: parts[kind === "held" ? 1 : 2] };
  const history = useLoad<Page<Review>>(status ? withQuery(SOURCES[kind], { status }) : undefined, {
    everyMs: POLL_MS,
  });
  const tab = (change: Partial<View>): string => linkTo({ ...view, id: undefined, ...change });
  return (
    <div class={view.id ? "approvals opened" : "approvals"}>
      <PageHead title="Approvals">Calls that wait for a person.</PageHead>
      <div class="toolbar">
        <nav class="tabs" aria-label="Kind of call">
          <Tab href={tab({ kind: "held" })} current={kind === "held"}>
            Held calls <Count of={waitingCount(waiting.held)} />
          </Tab>
          <Tab href={tab({ kind: "unknown" })} current={kind === "unknown"}>
            Unknown outcomes <Count of={waitingCount(waiting.unknown)} />
          </Tab>
        </nav>
        <nav class="segments" aria-label="Which calls">
          <Tab href={tab({ status: "" })} current={!status}>
            Waiting
          </Tab>
          <Tab href={tab({ status: "all" })} current={status === "all"}>
            History
          </Tab>
        </nav>
      </div>
      <Await for={status ? history : waiting[kind]}>
        {(newest) => <Inbox key={kind + status} view={view} newest={newest} decided={() => waiting[kind].reload()} />}
      </Await>
    </div>
  );
}

/** A notice's link, opened by someone who is not an approver. The service gives them only a call of their own. */
export function OwnApprovalPage({ id }: { id: string }): JSX.Element {
  return (
    <div class="narrow">
      <PageHead title="Your held call" />
      <ReviewPane key={id} source={SOURCES.held + path`/${id}`} />
    </div>
  );
}

function Inbox({ view, newest, decided }: { view: View; newest: Page<Review>; decided: () => void }): JSX.Element {
  const rows = useRows(SOURCES[view.kind], view.status, newest);
  const [steady, underPointer] = useSteady(rows.all);
  const paging = useAction();
  // On a narrow screen the way back is hidden once it is taken, and the focus with it.
  const list = useArrival<HTMLElement>(document.activeElement?.matches(".back") ?? false, view.id);
  // Only the reader changes which call is open. Nothing that arrives can put another under the Approve button.
  const first = useRef<string>();
  first.current ??= rows.all[0]?.id;
  const open = view.id ?? first.current;
  if (open === undefined) {
    return (
      <Empty icon="inbox" title={view.status ? "Nothing has needed a person yet" : "Nothing is waiting"}>
        {NOTHING[view.kind]}
      </Empty>
    );
  }

  const latest = new Map(rows.all.map((review) => [review.id, review]));
  const arrived = rows.all.length - steady.length;
  const next = rows.all.findLast(({ id, status }) => status === "pending" && id !== open);
  return (
    <div class="inbox">
      <nav class="inbox-list" aria-label="Calls" ref={list} tabIndex={-1}>
        {steady.length === 0 ? (
          <p class="muted small">Nothing else is waiting.</p>
        ) : (
          <ul class="card" {...underPointer}>
            {steady.map((review) => (
              <li key={review.id}>
                <Tab href={linkTo({ ...view, id: review.id })} current={review.id === open}>
                  <Row review={latest.get(review.id) ?? review} />
                </Tab>
              </li>
            ))}
          </ul>
        )}
        {arrived > 0 && <p class="arrived">{count(arrived, "more call")}</p>}
        {rows.loadOlder && (
          <button type="button" class="button" onClick={() => rows.loadOlder && paging.run(rows.loadOlder)}>
            Show older calls
          </button>
        )}
        <ErrorLine error={paging.error} />
      </nav>
      <div class="inbox-pane">
        <Back href={linkTo({ ...view, id: undefined })}>All calls</Back>
        <ReviewPane
          key={open}
          source={SOURCES[view.kind] + path`/${open}`}
          chosen={view.id}
          next={next && linkTo({ ...view, id: next.id })}
          changed={(review) => {
            rows.update(review);
            decided();
          }}
        />
      </div>
    </div>
  );
}

function Row({ review }: { review: Review }): JSX.Element {
  const untrusted = isHeld(review) && review.origins.some(isUntrusted);
  return (
    <>
      <span class="row-head">
        <strong class="clip">
          <Text exact>{review.tool}</Text>
        </strong>
        {review.status !== "pending" ? (
          <Badge {...reviewVerdict(review)} />
        ) : (
          untrusted && <Badge tone="bad" icon="alert" label="Untrusted value" />
        )}
      </span>
      <span class="clip small">
        <Brief of={(isHeld(review) && review.changed_args) || review.args} />
      </span>
      <span class="clip small muted">
        <Text>{personName(review.user)}</Text> · <Text>{agentName(review)}</Text> · <When time={review.created_at} />
      </span>
    </>
  );
}
