import type { JSX } from "preact";
import { path } from "../lib/api.js";
import { cost, duration } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import type { Run } from "../lib/types.js";
import { personName, RUN_STATUSES, runVerdict, SERVICE } from "../lib/words.js";
import { policiesOf } from "../policy/links.js";
import { current } from "../shell/session.js";
import { Choice, Filters, Typed, useFilter } from "../ui/filters.js";
import { type Column, Listing } from "../ui/listing.js";
import { PageHead } from "../ui/page.js";
import { Badge, When } from "../ui/parts.js";
import { Text } from "../ui/text.js";

const STATUSES = new Map([...RUN_STATUSES].map(([status, { label }]) => [status, label]));

const COLUMNS: readonly Column<Run>[] = [
  {
    name: "Question",
    kind: "question",
    cell: ({ id, query }) => (
      <a class="clip" href={path`/runs/${id}`}>
        <Text>{query}</Text>
      </a>
    ),
  },
  { name: "Status", kind: "status", cell: ({ status }) => <Badge {...runVerdict(status)} /> },
  { name: "Agent", kind: "agent", cell: ({ agent }) => <Text>{agent}</Text> },
  { name: "User", kind: "user", cell: ({ user }) => <Text>{personName(user)}</Text> },
  {
    name: "Took",
    kind: "figure",
    cell: ({ created_at, ended_at }) => (ended_at ? duration(Date.parse(ended_at) - Date.parse(created_at)) : "–"),
  },
  {
    name: "Cost",
    kind: "figure",
    cell: ({ usage }) =>
      typeof usage?.cost === "number" ? `${usage.estimated ? "est. " : ""}${cost(usage.cost)}` : "–",
  },
  { name: "Started", kind: "started", cell: ({ created_at }) => <When time={created_at} /> },
];

export function RunsPage(): JSX.Element {
  const { agents, staff } = current();
  const filter = useFilter("/runs", ["agent", "user", "status", "rule", "thread_id"]);
  const { agent, thread_id } = filter.values;
  const names = agents.map(({ name }) => name);
  const rules = useLoad(staff ? agent : undefined, { fetch: () => rulesOf(agent ? [agent] : names) });
  return (
    <>
      <PageHead title="Runs">
        {thread_id
          ? "The questions of one conversation"
          : staff
            ? "Every question that this service's agents were asked"
            : "The questions that you asked"}
        , newest first.
      </PageHead>
      <Filters of={filter}>
        <Choice label="Agent" {...filter.control("agent")} options={new Map(names.map((name) => [name, name]))} />
        {staff && <Typed label="User" {...filter.control("user")} />}
        <Choice label="Status" {...filter.control("status")} options={STATUSES} />
        {staff ? (
          <Choice label="Rule" {...filter.control("rule")} options={rules.data ?? new Map()} />
        ) : (
          <Typed label="Rule" {...filter.control("rule")} />
        )}
      </Filters>
      <Listing noun="run" source="/v1/runs" filter={filter} columns={COLUMNS}>
        <a href="/ask">Ask an agent something</a>, and it will be listed here.
      </Listing>
    </>
  );
}

async function rulesOf(agents: readonly string[]): Promise<Map<string, string>> {
  const policies = await policiesOf(agents.map((agent) => ({ host: SERVICE, agent })));
  const checks = policies.flatMap(({ rules, limits }) => [...rules, ...limits]);
  return new Map(checks.map(({ id, says }) => [id, `${id}: ${says.length > 70 ? `${says.slice(0, 69)}…` : says}`]));
}
