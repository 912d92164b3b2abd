import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { path } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { Approval, ApprovalWithTurns, UnknownWrite } from "../lib/types.js";
import { agentName, failureOf, personName } from "../lib/words.js";
import { current } from "../shell/session.js";
import { Problems } from "../timeline/problems.js";
import { Meter } from "../ui/meter.js";
import { Await, useArrival } from "../ui/page.js";
import { Badge, Fact, Fold, When } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { ClippedJson } from "../ui/value.js";
import { Arguments } from "./arguments.js";
import { Decision } from "./decision.js";
import { reviewVerdict } from "./verdict.js";
import { isHeld, POLL_MS, type Review, SOURCES } from "./waiting.js";

interface Props {
  readonly source: string;
  /** The call's id, if the reader asked for it by its link. */
  readonly chosen?: string | undefined;
  /** The link to another call that is waiting. */
  readonly next?: string | undefined;
  readonly changed?: (review: Review) => void;
}

/** Everything that a person needs to decide one call. */
export function ReviewPane({ source, chosen, next, changed }: Props): JSX.Element {
  const loaded = useLoad<ApprovalWithTurns | UnknownWrite>(source, { everyMs: POLL_MS });
  const { data } = loaded;
  const label = data && reviewVerdict(data).label;
  useEffect(() => void (data && data.status !== "pending" && changed?.(data)), [label]);
  return (
    <Await for={loaded}>
      {(review) => (
        <article class="card review" aria-labelledby="review">
          <Head review={review} chosen={chosen} />
          <div class="review-body">{isHeld(review) ? <Held approval={review} /> : <Unknown write={review} />}</div>
          {/* The reply to a decision has no turns, so it is laid over what is loaded. */}
          <Decision
            review={review}
            source={source}
            next={next}
            reload={(known) => loaded.reload(known && ({ ...review, ...known } as typeof review))}
          />
        </article>
      )}
    </Await>
  );
}

/** A held call in its own user's conversation, where they confirm or reject it. */
export function OwnCall({ id }: { id: string }): JSX.Element {
  const source = SOURCES.held + path`/${id}`;
  const loaded = useLoad<Approval>(source);
  return (
    <Await for={loaded}>
      {(approval) => (
        <div class="own-call">
          <Arguments title={`What will be sent to ${approval.tool}`} of={approval.args} origins={approval.origins} />
          <Decision review={approval} source={source} reload={(known) => loaded.reload(known as Approval)} />
        </div>
      )}
    </Await>
  );
}

function Head({ review, chosen }: { review: Review; chosen: string | undefined }): JSX.Element {
  const heading = useArrival<HTMLHeadingElement>(usePlace().moved && chosen !== undefined, chosen);
  return (
    <div class="review-head">
      <div class="row-head">
        <h2 id="review" ref={heading} tabIndex={-1}>
          <Text exact>{review.tool}</Text>
        </h2>
        <Badge {...reviewVerdict(review)} />
      </div>
      <dl class="facts across">
        <Fact name="For">
          <Text exact>{personName(review.user)}</Text>
        </Fact>
        <Fact name="Agent">
          <Text>{agentName(review)}</Text>
        </Fact>
        <Fact name="Made">
          <When time={review.created_at} />
        </Fact>
        {isHeld(review) && review.status === "pending" && (
          <Fact name="Expires">
            <When time={review.expires_at} deadline />
          </Fact>
        )}
      </dl>
    </div>
  );
}

function Held({ approval }: { approval: ApprovalWithTurns }): JSX.Element {
  const { host, agent, policy_hash: hash, status, otherwise, changed_args, limits } = approval;
  const title = status === "pending" ? "Exactly what will be sent" : "The exact arguments";
  return (
    <>
      <Turns of={approval} />
      <section>
        <h3>Why it was held {otherwise === "confirm" && <span class="hint">its user may confirm it too</span>}</h3>
        <Problems of={approval.problems} policy={{ host, agent, hash }} tone="wait" />
      </section>
      {changed_args !== null && <Arguments title="The approver's arguments" of={changed_args} />}
      <Arguments
        title={changed_args === null ? title : "What the model had asked for"}
        of={approval.args}
        origins={approval.origins}
      />
      <Facts of={approval} />
      {limits.length > 0 && (
        <section aria-label="Limits">
          <h3>
            Limits <span class="hint">when it was held, with this call added</span>
          </h3>
          {limits.map(({ id, says, used, amount, max }) => (
            <Meter key={id} name={says} used={used} adds={amount} max={max} />
          ))}
        </section>
      )}
    </>
  );
}

/** The user's last message, and behind a fold what was said before it. */
function Turns({ of: approval }: { of: ApprovalWithTurns }): JSX.Element {
  const { turns } = approval;
  const last = Math.max(
    0,
    turns.findLastIndex(({ role }) => role === "user"),
  );
  return (
    <section>
      <div class="row-head">
        <h3>What was asked</h3>
        <WholeStory of={approval} />
      </div>
      {last > 0 && (
        <Fold summary={count(last, "earlier message")}>
          <Messages of={turns.slice(0, last)} />
        </Fold>
      )}
      {turns.length > 0 ? (
        <Messages of={turns.slice(last)} />
      ) : (
        <p class="muted small">No message of the user's is stored.</p>
      )}
    </section>
  );
}

function Messages({ of }: { of: ApprovalWithTurns["turns"] }): JSX.Element {
  return (
    <dl class="messages">
      {of.map(({ role, text }, index) => (
        <Fact key={index} name={role === "user" ? "User" : "Agent"}>
          <Text>{text}</Text>
        </Fact>
      ))}
    </dl>
  );
}

function WholeStory({ of: { run_id, conversation_id } }: { of: Review }): JSX.Element | null {
  if (run_id === null && !current().staff) return null;
  return (
    <a class="action" href={run_id === null ? path`/conversations/${conversation_id}` : path`/runs/${run_id}`}>
      See the {run_id === null ? "conversation" : "run"}
    </a>
  );
}

/** The tool's facts, and whatever else its rules read. */
function Facts({ of: { facts, seen } }: { of: Approval }): JSX.Element | null {
  // The arguments are shown above, in full.
  const read = seen.filter(({ expression }) => !/^args(\.\w+)*$/.test(expression));
  const values = new Map([...facts, ...read].map(({ expression, value }) => [expression, value]));
  if (values.size === 0) return null;
  return (
    <section aria-label="Facts">
      <h3>
        Facts <span class="hint">as the rules saw them</span>
      </h3>
      <dl class="fields">
        {[...values].map(([expression, text]) => (
          <Fact key={expression} name={<Text exact>{expression}</Text>}>
            <ClippedJson text={text} />
          </Fact>
        ))}
      </dl>
    </section>
  );
}

function Unknown({ write }: { write: UnknownWrite }): JSX.Element {
  return (
    <>
      <Arguments title="The exact arguments" of={write.args} />
      <section>
        <div class="row-head">
          <h3>Why the outcome is unknown</h3>
          <WholeStory of={write} />
        </div>
        <p>
          {failureOf(write.code)}
          {write.status === "pending" &&
            " Look the action up in the system behind this tool, then record what you find. Until then, this conversation cannot repeat it."}
        </p>
        {/* An MCP server is never told the key, so a search for it would wrongly find nothing. */}
        {write.host !== "mcp" && (
          <dl class="fields">
            <Fact name="Reference given to the tool">
              <Code>{write.idempotency_key}</Code>
            </Fact>
          </dl>
        )}
      </section>
    </>
  );
}
