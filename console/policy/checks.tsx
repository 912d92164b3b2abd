import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { api, withQuery } from "../lib/api.js";
import { exactSpan, number } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { Limit, LimitList, LimitUsage, Rule } from "../lib/types.js";
import { SERVICE } from "../lib/words.js";
import { Meter } from "../ui/meter.js";
import { Await, useArrival } from "../ui/page.js";
import { Badge, Fact, Fold, type Parent } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { Bars, type Counts, inWords } from "./chart.js";
import type { Subject } from "./links.js";

/** What the rules of one agent share: the policy's constants, and their counts in the chosen time. */
export interface Activity extends Subject {
  readonly constants: Readonly<Record<string, unknown>>;
  readonly labels: readonly string[];
  /** Absent until the counts are loaded, and for a past version of the policy. */
  readonly counts: ReadonlyMap<string, Counts> | undefined;
}

export const REFRESH_MS = 10_000;
const FIRST_COUNTERS = 12;
const COUNTERS_A_REQUEST = 200;
const SHORT_CONSTANT = 60;
const SCOPES = { run: "for each question", conversation: "for each conversation", all: "across all conversations" };

export function RuleRow({ rule, activity }: { rule: Rule; activity: Activity }): JSX.Element {
  return (
    <CheckRow check={rule} activity={activity}>
      <Term name="Require" source={rule.require} />
    </CheckRow>
  );
}

export function LimitRow({
  limit,
  activity,
  metered,
}: {
  limit: Limit;
  activity: Activity;
  metered: boolean;
}): JSX.Element {
  const window = limit.within_ms === null ? "" : `, in any ${exactSpan(limit.within_ms)}`;
  const counters = metered && limit.across === "all" ? <Counters id={limit.id} of={activity} /> : undefined;
  return (
    <CheckRow check={limit} activity={activity} below={counters}>
      {limit.sum === null ? <Fact name="Count">calls</Fact> : <Term name="Add up" source={limit.sum} />}
      <Term name="Per" source={limit.per} />
      <Term name="At most" source={limit.max} />
      <Fact name="Kept">{SCOPES[limit.across] + window}</Fact>
    </CheckRow>
  );
}

interface RowProps extends Parent {
  readonly check: Rule | Limit;
  readonly activity: Activity;
  readonly below?: JSX.Element | undefined;
}

function CheckRow({ check, activity, below, children }: RowProps): JSX.Element {
  const wanted = usePlace().query.get("rule") === check.id;
  const row = useArrival<HTMLLIElement>(wanted);
  return (
    <li class={wanted ? "rule wanted" : "rule"} ref={row} tabIndex={-1}>
      <div class="rule-says">
        <h3>
          <Text>{check.says}</Text>
        </h3>
        <p class="rule-tags">
          {check.otherwise === "ask" && <Badge tone="wait" label="Asks a person" />}
          {check.otherwise === "confirm" && <Badge tone="wait" label="The user may confirm" />}
          {check.mode === "shadow" && <Badge tone="shadow" label="On trial" />}
          <span class="muted small">
            <Text>{check.id}</Text> · on {"on" in check && check.on === "result" && "the result of "}
            <Text>{check.tools.join(", ") || "the answer"}</Text>
          </span>
        </p>
      </div>
      <dl class="condition">
        <Term name="When" source={check.when} />
        {children}
        <Constants check={check} all={activity.constants} />
      </dl>
      <Objections id={check.id} activity={activity} />
      {below}
    </li>
  );
}

export function Objections({
  id,
  activity: { host, agent, labels, counts },
}: {
  id: string;
  activity: Activity;
}): JSX.Element {
  const own = counts?.get(id);
  if (!own) return <p class="objections muted small">{counts && "Stopped nothing"}</p>;
  const runs =
    host === SERVICE ? withQuery("/runs", { agent, rule: id }) : withQuery("/conversations", { host, agent });
  return (
    <div class="objections">
      <Bars counts={own} labels={labels} />
      <a class="action" href={runs}>
        {inWords(own)}
      </a>
    </div>
  );
}

/** The values of the constants that a check names, so that its sentence can be held against them. */
function Constants({ check, all }: { check: Rule | Limit; all: Activity["constants"] }): JSX.Element | null {
  const sources = "require" in check ? [check.when, check.require] : [check.when, check.sum, check.per, check.max];
  // Text in quotes and the fields after a dot are matched whole, so they never equal a name.
  const names = new Set(sources.join(" ").match(/"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\.\??)?\w+/g));
  const used = Object.entries(all).filter(([name]) => names.has(name));
  if (used.length === 0) return null;
  return (
    <Fact name="Where">
      {used.map(([name, value]) => {
        const text = JSON.stringify(value);
        return text.length > SHORT_CONSTANT ? (
          <Fold key={name} summary={<Code>{name}</Code>}>
            <Code>{text}</Code>
          </Fold>
        ) : (
          <p key={name}>
            <Code>{name}</Code> is <Code>{text}</Code>
          </p>
        );
      })}
    </Fact>
  );
}

function Term({ name, source }: { name: string; source: string | null }): JSX.Element | null {
  if (source === null) return null;
  return (
    <Fact name={name}>
      <Code>{source}</Code>
    </Fact>
  );
}

function Counters({ id, of: { host, agent } }: { id: string; of: Subject }): JSX.Element {
  const [wanted, setWanted] = useState(FIRST_COUNTERS);
  const usage = useLoad(withQuery("/v1/limits", { host, agent, id }), {
    everyMs: REFRESH_MS,
    fetch: (source) => fullest(source, wanted),
  });
  useLayoutEffect(() => usage.reload(), [wanted]);
  return (
    <div class="counters">
      <Await for={usage}>
        {({ counters, total }) => (
          <>
            <h4>{counters.length > 1 ? "How full it is, the fullest first" : "How full it is"}</h4>
            {counters.length === 0 && <p class="muted small">Nothing counts against it at present.</p>}
            {counters.map(({ per, used, max }) => {
              const name = per === null ? "In all" : typeof per === "string" ? per : JSON.stringify(per);
              return <Meter key={JSON.stringify(per)} name={name} used={used} max={max} />;
            })}
            {total > counters.length && (
              <p class="muted small">
                {number(counters.length)} of {number(total)} counters.{" "}
                <button type="button" class="action" onClick={() => setWanted(counters.length + COUNTERS_A_REQUEST)}>
                  Show more
                </button>
              </p>
            )}
          </>
        )}
      </Await>
    </div>
  );
}

async function fullest(source: string, wanted: number): Promise<Pick<LimitUsage, "counters" | "total">> {
  const counters: LimitUsage["counters"] = [];
  let total = wanted;
  for (let offset = 0; offset < Math.min(wanted, total); offset += COUNTERS_A_REQUEST) {
    const top = Math.min(COUNTERS_A_REQUEST, wanted - offset);
    const [page] = (await api<LimitList>(`${source}&top=${top}&offset=${offset}`)).data;
    counters.push(...(page?.counters ?? []));
    total = page?.total ?? 0;
  }
  return { counters, total };
}
