import type { JSX } from "preact";
import { withQuery } from "../lib/api.js";
import { exactSpan, number } from "../lib/format.js";
import { usePlace } from "../lib/router.js";
import type { Limit, LimitUsage, Rule } from "../lib/types.js";
import { useArrival } from "../ui/page.js";
import { Badge, Fact, Fold, type Parent } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { Bars, type Counts, inWords } from "./chart.js";

/** What the rules of one agent share: the policy's constants, and their counts in the chosen time. */
export interface Activity {
  readonly agent: string;
  readonly constants: Readonly<Record<string, unknown>>;
  readonly labels: readonly string[];
  /** Absent until the counts are loaded. */
  readonly counts: ReadonlyMap<string, Counts> | undefined;
}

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
  usage,
  activity,
}: {
  limit: Limit;
  usage?: LimitUsage;
  activity: Activity;
}): JSX.Element {
  const window = limit.within_ms === null ? "" : `, in any ${exactSpan(limit.within_ms)}`;
  return (
    <CheckRow check={limit} activity={activity} below={usage && <Counters usage={usage} />}>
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
          {check.mode === "shadow" && <Badge tone="shadow" label="On trial" />}
          <span class="muted small">
            <Text>{check.id}</Text> · on <Text>{check.tools.join(", ") || "the answer"}</Text>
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
  activity: { agent, labels, counts },
}: {
  id: string;
  activity: Activity;
}): JSX.Element {
  const own = counts?.get(id);
  if (!own) return <p class="objections muted small">{counts && "Stopped nothing"}</p>;
  return (
    <div class="objections">
      <Bars counts={own} labels={labels} />
      <a class="small" href={withQuery("/runs", { agent, rule: id })}>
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

function Counters({ usage: { counters } }: { usage: LimitUsage }): JSX.Element {
  return (
    <div class="counters">
      <h4>{counters.length > 1 ? "How full it is, the fullest first" : "How full it is"}</h4>
      {counters.length === 0 && <p class="muted small">Nothing counts against it at present.</p>}
      {counters.map(({ per, used, max }) => {
        const name = per === null ? "In all" : typeof per === "string" ? per : JSON.stringify(per);
        return <Meter key={name} name={name} used={used} max={max} />;
      })}
    </div>
  );
}

interface MeterProps {
  readonly name: string;
  readonly used: number;
  readonly max: number | null;
  readonly format?: (amount: number) => string;
}

export function Meter({ name, used, max, format = number }: MeterProps): JSX.Element {
  const tone = max === null || used < 0.8 * max ? "busy" : used < max ? "wait" : "bad";
  return (
    <div class={`meter ${tone}`}>
      <span class="clip">
        <Text exact>{name}</Text>
      </span>
      <span class="muted">
        {format(used)}
        {max === null ? ", no cap" : ` of ${format(max)}`}
        {tone === "bad" && <strong> · full</strong>}
      </span>
      {max !== null && <meter aria-label={name} value={used} max={max} />}
    </div>
  );
}
