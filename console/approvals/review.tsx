import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { api, asApiError, path } from "../lib/api.js";
import { hidesSomething } from "../lib/hidden.js";
import { useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { Approval, Run, UnknownWrite } from "../lib/types.js";
import { failureOf, personName } from "../lib/words.js";
import { Problems } from "../runs/timeline.js";
import { Await, useArrival } from "../ui/page.js";
import { Badge, Callout, Fact, Fold, When } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { Json, Value } from "../ui/value.js";
import { Decision, reviewVerdict } from "./decision.js";
import { POLL_MS, type Review, viaGateway } from "./waiting.js";

interface Props {
  readonly source: string;
  /** The call's id, if the reader asked for it by its link. */
  readonly chosen: string | undefined;
  /** The link to another call that is waiting. */
  readonly next: string | undefined;
  readonly changed: (review: Review) => void;
}

export function ReviewPane({ source, chosen, next, changed }: Props): JSX.Element {
  const question = useRef<string | null>();
  const loaded = useLoad(source, {
    everyMs: POLL_MS,
    // The question comes with the call, since drawing it later would move the buttons.
    async fetch() {
      const review = await api<Review>(source);
      if (question.current === undefined) question.current = await questionOf(review);
      return review;
    },
  });
  useEffect(
    () => void (loaded.data && loaded.data.status !== "pending" && changed(loaded.data)),
    [loaded.data?.status],
  );
  return (
    <Await for={loaded}>
      {(review) => (
        <article class="card review" aria-labelledby="review">
          <Head review={review} chosen={chosen} />
          <div class="review-body">
            {question.current && review.run_id && (
              <section>
                <h3>What was asked</h3>
                <p>
                  <Text>{question.current}</Text>{" "}
                  <a class="small aside-link" href={path`/runs/${review.run_id}`}>
                    See the run
                  </a>
                </p>
              </section>
            )}
            {"problems" in review ? <Held approval={review} /> : <Unknown write={review} />}
          </div>
          <Decision review={review} source={source} next={next} reload={loaded.reload} />
        </article>
      )}
    </Await>
  );
}

async function questionOf({ run_id }: Review): Promise<string | null> {
  if (run_id === null) return null;
  return api<Run>(path`/v1/runs/${run_id}`).then(
    ({ query }) => query,
    (error) => (asApiError(error).status === 404 ? null : Promise.reject(error)),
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
        <Fact name={viaGateway(review) ? "MCP gateway" : "Agent"}>
          <Text>{review.agent}</Text>
        </Fact>
        <Fact name="Made">
          <When time={review.created_at} />
        </Fact>
        {"expires_at" in review && review.status === "pending" && (
          <Fact name="Expires">
            <When time={review.expires_at} />
          </Fact>
        )}
      </dl>
    </div>
  );
}

function Arguments({ review }: { review: Review }): JSX.Element {
  const waits = "problems" in review && review.status === "pending";
  return (
    <section class="arguments" aria-labelledby="arguments">
      <h3 id="arguments">{waits ? "Exactly what will be sent" : "The exact arguments"}</h3>
      {hidesSomething(review.args) && (
        <Callout tone="wait">
          These arguments hold characters that are invisible, or that move or cover other text. Each is spelled out.
        </Callout>
      )}
      <Value of={review.args} />
      <Fold summary="Show as JSON">
        <Json of={review.args} />
      </Fold>
    </section>
  );
}

function Held({ approval }: { approval: Approval }): JSX.Element {
  const { problems, seen, agent } = approval;
  return (
    <>
      <section>
        <h3>Why it was held</h3>
        <Problems of={problems} agent={viaGateway(approval) ? undefined : agent} tone="wait" />
      </section>
      <Arguments review={approval} />
      {seen.length > 0 && (
        <section class="seen">
          <h3>What the rules looked at</h3>
          <dl class="fields">
            {seen.map(({ expression, value }) => (
              <Fact key={expression} name={<Text exact>{expression}</Text>}>
                <Text exact>{value}</Text>
              </Fact>
            ))}
          </dl>
        </section>
      )}
    </>
  );
}

function Unknown({ write }: { write: UnknownWrite }): JSX.Element {
  return (
    <>
      <Arguments review={write} />
      <section>
        <h3>Why the outcome is unknown</h3>
        <p>
          {failureOf(write.code)} Look the action up in the system behind this tool, then record what you find. Until
          then, {viaGateway(write) ? "the gateway denies the same call" : "this conversation cannot repeat it"}.
        </p>
        {/* An MCP server is never told the key, so a search for it would wrongly find nothing. */}
        {!viaGateway(write) && (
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
