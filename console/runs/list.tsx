import type { JSX } from "preact";
import { path, withQuery } from "../lib/api.js";
import { cost, duration } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { Page, Run } from "../lib/types.js";
import { personName, runVerdict } from "../lib/words.js";
import { current } from "../shell/session.js";
import { Await, Empty, PageHead, useArrival } from "../ui/page.js";
import { Badge, When } from "../ui/parts.js";
import { useSteady } from "../ui/steady.js";
import { Text } from "../ui/text.js";
import { type Filter, Filters, filterOf } from "./filters.js";

export function RunsPage(): JSX.Element {
  const { query } = usePlace();
  const filter = filterOf(query);
  const cursor = query.get("cursor");
  const source = withQuery("/v1/runs", { ...filter, cursor });
  const runs = useLoad<Page<Run>>(source, { everyMs: 5000 });
  return (
    <>
      <PageHead title="Runs">
        {current().staff ? "Every question that an agent was asked" : "The questions that you asked"}, newest first.
      </PageHead>
      <Filters filter={filter} />
      <Await for={runs}>
        {(page) => <RunTable key={source} page={page} filter={filter} later={cursor !== null} />}
      </Await>
    </>
  );
}

function RunTable({ page, filter, later }: { page: Page<Run>; filter: Filter; later: boolean }): JSX.Element {
  const [shown, underPointer] = useSteady(page);
  // The link to another page is gone once it is followed, and the focus with it.
  const table = useArrival<HTMLTableElement>(usePlace().moved && document.activeElement === document.body);
  if (page.data.length === 0) {
    return later || Object.values(filter).some(Boolean) ? (
      <Empty icon="list" title="No run matches">
        <a href="/runs">Show all runs</a>
      </Empty>
    ) : (
      <Empty icon="list" title="No runs yet">
        <a href="/ask">Ask an agent something</a>, and it will be listed here.
      </Empty>
    );
  }
  return (
    <>
      <div class="card" {...underPointer}>
        <table class="runs" ref={table} tabIndex={-1} aria-label="Runs">
          <thead>
            <tr>
              {["Question", "Status", "Agent", "User", "Took", "Cost", "Started"].map((name) => (
                <th key={name} scope="col" class={name.toLowerCase()}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.data.map((run) => (
              <RunRow key={run.id} run={page.data.find(({ id }) => id === run.id) ?? run} />
            ))}
          </tbody>
        </table>
      </div>
      {(later || shown.next_cursor) && (
        <nav class="pager" aria-label="Pages">
          {later && (
            <a class="button" href={withQuery("/runs", filter)}>
              Newest runs
            </a>
          )}
          {shown.next_cursor && (
            <a class="button" href={withQuery("/runs", { ...filter, cursor: shown.next_cursor })}>
              Older runs
            </a>
          )}
        </nav>
      )}
    </>
  );
}

function RunRow({ run }: { run: Run }): JSX.Element {
  return (
    <tr>
      <td class="question">
        <a class="clip" href={path`/runs/${run.id}`}>
          <Text>{run.query}</Text>
        </a>
      </td>
      <td class="status">
        <Badge {...runVerdict(run.status)} />
      </td>
      <td class="agent clip">
        <Text>{run.agent}</Text>
      </td>
      <td class="user clip">
        <Text>{personName(run.user)}</Text>
      </td>
      <td class="took">{run.ended_at ? duration(Date.parse(run.ended_at) - Date.parse(run.created_at)) : "–"}</td>
      <td class="cost">{typeof run.usage?.cost === "number" ? cost(run.usage.cost) : "–"}</td>
      <td class="started">
        <When time={run.created_at} />
      </td>
    </tr>
  );
}
