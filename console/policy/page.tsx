import type { JSX } from "preact";
import { path, withQuery } from "../lib/api.js";
import { cost, number } from "../lib/format.js";
import { escaped } from "../lib/hidden.js";
import { useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { LimitList, Policy, PolicyList, RuleCounts } from "../lib/types.js";
import { agentName, SERVICE } from "../lib/words.js";
import { Meter } from "../ui/meter.js";
import { Await, Empty, PageHead } from "../ui/page.js";
import { Back, Callout, Fact, Fold, type Parent, Tab } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { Chart, SERIES, together, totalOf } from "./chart.js";
import { type Activity, LimitRow, Objections, REFRESH_MS, RuleRow } from "./checks.js";
import { policyLink, policySource, type Subject } from "./links.js";

const HOUR = new Intl.DateTimeFormat("en-GB", { weekday: "short", hour: "2-digit", minute: "2-digit" });
const UTC_DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const RANGES = [
  { days: "", label: "24 hours", query: { bucket: "hour", buckets: 24 }, format: HOUR },
  { days: "7", label: "7 days", query: { bucket: "day", buckets: 7 }, format: UTC_DAY },
  { days: "30", label: "30 days", query: { bucket: "day", buckets: 30 }, format: UTC_DAY },
] as const;

export function PolicyPage({ agent }: { agent: string | undefined }): JSX.Element {
  const all = useLoad<PolicyList>("/v1/policies", { everyMs: REFRESH_MS });
  const host = usePlace().query.get("host") ?? SERVICE;
  return (
    <>
      <PageHead title="Policy">What each agent may do, and how often a rule has stepped in.</PageHead>
      <Await for={all}>
        {({ data }) => {
          const subject = agent === undefined ? data[0] : { host, agent };
          if (!subject) return <Empty icon="list" title="No policy has judged a call yet" />;
          return <PresentPolicy host={subject.host} agent={subject.agent} all={data} />;
        }}
      </Await>
    </>
  );
}

function PresentPolicy({ host, agent, all }: Subject & { all: readonly Subject[] }): JSX.Element {
  const { query } = usePlace();
  const range = RANGES.find(({ days }) => days === query.get("days")) ?? RANGES[0];
  const policy = useLoad<Policy>(policySource({ host, agent }), { everyMs: REFRESH_MS });
  const counts = useLoad<RuleCounts>(withQuery(path`/v1/agents/${agent}/rule-counts`, { host, ...range.query }), {
    everyMs: REFRESH_MS,
  });
  const activity: Activity = {
    host,
    agent,
    constants: policy.data?.constants ?? {},
    labels: counts.data?.buckets.map((start) => range.format.format(new Date(start))) ?? [],
    counts: counts.data && new Map(counts.data.rules.map((rule) => [rule.id, rule])),
  };
  return (
    <>
      <div class="toolbar">
        <nav class="tabs" aria-label="Agent">
          {all.map((one) => {
            const href = policyLink({ host: one.host, agent: one.agent }, { days: range.days });
            return (
              <Tab key={href} href={href} current={one.host === host && one.agent === agent}>
                <Text>{agentName(one)}</Text>
              </Tab>
            );
          })}
        </nav>
        <nav class="segments" aria-label="Time">
          {RANGES.map(({ days, label }) => (
            <Tab key={days} href={policyLink({ host, agent }, { days })} current={days === range.days}>
              {label}
            </Tab>
          ))}
        </nav>
      </div>
      <Await for={policy}>
        {(data) => (
          <div class="sections" key={`${host} ${agent}`}>
            <section class="card overview" aria-label={`The last ${range.label}`}>
              <Await for={counts}>{(all) => <Overview all={all} labels={activity.labels} />}</Await>
            </section>
            <Checks policy={data} activity={activity} metered />
            {host === SERVICE && <Today agent={agent} />}
            <Tools policy={data} />
            {data.source !== null && (
              <Fold summary="Show the policy file">
                <Source text={data.source} />
              </Fold>
            )}
          </div>
        )}
      </Await>
    </>
  );
}

/** The policy that judged a run or a call, whether or not it is still in force. */
export function PolicyVersionPage({ agent, hash }: { agent: string; hash: string }): JSX.Element {
  const { query } = usePlace();
  const subject = { host: query.get("host") ?? SERVICE, agent };
  const version = useLoad<Policy>(path`/v1/policies/${hash}`);
  const present = useLoad<Policy>(policySource(subject), { everyMs: REFRESH_MS }).data;
  return (
    <>
      <Back href={policyLink(subject, { rule: query.get("rule") })}>The present policy</Back>
      <PageHead title="Policy version">
        {present &&
          (present.hash === hash ? "This version is still in force." : "This version has since been replaced.")}
      </PageHead>
      <Await for={version}>
        {(policy) => (
          <div class="sections">
            <Checks
              policy={policy}
              activity={{ ...subject, constants: policy.constants, labels: [], counts: undefined }}
            />
            <Part title="Policy file" about="As it was written.">
              <Source text={policy.source ?? ""} />
            </Part>
          </div>
        )}
      </Await>
    </>
  );
}

function Today({ agent }: { agent: string }): JSX.Element {
  const limits = useLoad<LimitList>(withQuery("/v1/limits", { host: SERVICE, agent, top: 1 }), { everyMs: REFRESH_MS });
  return (
    <Part title="Today's use" about="All of this service's agents together, since midnight UTC.">
      <div class="card padded">
        <Await for={limits}>
          {({ today }) => (
            <div class="counters">
              <Meter name="Tokens" {...today.tokens} />
              <Meter name="Cost" {...today.cost} format={cost} />
            </div>
          )}
        </Await>
      </div>
    </Part>
  );
}

function Part({ title, about, children }: Parent & { title: string; about: string }): JSX.Element {
  return (
    <section class="part" aria-label={title}>
      <h2>{title}</h2>
      <p class="muted small">{about}</p>
      {children}
    </section>
  );
}

function Overview({ all, labels }: { all: RuleCounts; labels: readonly string[] }): JSX.Element {
  const counts = together(all);
  return (
    <>
      <dl class="totals">
        {SERIES.map(({ name, label, tone }) => (
          <div key={name} class={tone}>
            <dt>Times a rule {label}</dt>
            <dd>{number(totalOf(counts, name))}</dd>
          </div>
        ))}
      </dl>
      <Chart counts={counts} labels={labels} />
    </>
  );
}

function Checks({
  policy,
  activity,
  metered = false,
}: {
  policy: Policy;
  activity: Activity;
  metered?: boolean;
}): JSX.Element {
  const ids = new Set([...policy.rules, ...policy.limits].map(({ id }) => id));
  const former = [...(activity.counts?.keys() ?? [])].filter((id) => !ids.has(id));
  return (
    <>
      {policy.mode === "shadow" && (
        <Callout tone="shadow" icon="eye">
          This whole policy is on trial (shadow mode). Its rules and limits stop nothing, and only record what they
          would have stopped.
        </Callout>
      )}
      {ids.size === 0 && (
        <Empty icon="list" title="This agent has no rules or limits">
          Its calls are only checked against the form that each tool expects.
        </Empty>
      )}
      {policy.rules.length > 0 && (
        <Part title="Rules" about="A call that breaks a rule is denied, unless the rule asks a person or is on trial.">
          <ul class="card">
            {policy.rules.map((rule, index) => (
              <RuleRow key={index} rule={rule} activity={activity} />
            ))}
          </ul>
        </Part>
      )}
      {policy.limits.length > 0 && (
        <Part title="Limits" about="Counts and totals that build up over many calls.">
          <ul class="card">
            {policy.limits.map((limit, index) => (
              <LimitRow key={index} limit={limit} metered={metered} activity={activity} />
            ))}
          </ul>
        </Part>
      )}
      {former.length > 0 && (
        <Part title="Other rules" about="These stepped in during this time, and are not in the present policy file.">
          <ul class="card">
            {former.map((id) => (
              <li key={id} class="rule">
                <Code>{id}</Code>
                <Objections id={id} activity={activity} />
              </li>
            ))}
          </ul>
        </Part>
      )}
    </>
  );
}

function Tools({ policy }: { policy: Policy }): JSX.Element {
  return (
    <Part title="Tools" about="The policy lets these run and no others.">
      <ul class="card">
        {policy.tools.map(({ name, description, effect, needs }) => (
          <li key={name} class="rule">
            <div class="rule-says">
              <h3>
                <Code>{name}</Code>
              </h3>
              <p class="muted small">
                <Text>{description}</Text>
              </p>
            </div>
            {needs.length > 0 && (
              <dl class="condition">
                {needs.map((need) => (
                  <Fact key={need.name} name="Needs">
                    <Code>{`${need.name}: ${need.source}`}</Code>
                  </Fact>
                ))}
              </dl>
            )}
            <p class="objections muted small">{effect === "read" ? "Only reads" : "Makes changes"}</p>
          </li>
        ))}
      </ul>
    </Part>
  );
}

function Source({ text }: { text: string }): JSX.Element {
  return <pre class="source">{escaped(text.replace(/^\ufeff|\r(?=\n)/g, ""))}</pre>;
}
