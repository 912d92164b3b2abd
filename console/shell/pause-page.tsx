import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { api, path } from "../lib/api.js";
import { useCell } from "../lib/cell.js";
import { useAction, useLoad } from "../lib/load.js";
import type { PolicyList } from "../lib/types.js";
import { OPERATIONS } from "../lib/words.js";
import { policiesOf } from "../policy/links.js";
import { Choice } from "../ui/filters.js";
import { Icon } from "../ui/icon.js";
import { Loading, PageHead } from "../ui/page.js";
import { Callout, ErrorLine, When } from "../ui/parts.js";
import { Code, Text } from "../ui/text.js";
import { changePause, pauses } from "./pauses.js";

export function PausePage(): JSX.Element {
  const all = useCell(pauses);
  const tools = useLoad("/v1/policies", { fetch: writingTools }).data ?? [];
  const history = useLoad(all && `${all.length}`, { fetch: () => api(path`/v1/conversations/${OPERATIONS}`) });
  const [tool, setTool] = useState("");
  const action = useAction();
  const everything = all?.find((pause) => pause.tool === null);

  function change(event: MouseEvent, kind: "pause" | "unpause", name: string | null): void {
    // The second half of a double click must not lift the pause that the first half made.
    if (event.detail < 2) action.run(() => changePause(kind, name));
  }

  return (
    <div class="narrow">
      <PageHead title="Pause writes">
        A pause denies writes in every host on this database, until someone lifts it. Reads go on, and a write that has
        begun is not broken off.
      </PageHead>
      <div class="stack">
        <div class="card padded pause-form">
          <Choice
            label="What to pause"
            any="Every write"
            value={tool}
            set={setTool}
            options={new Map(tools.map((name) => [name, name]))}
          />
          <button
            type="button"
            class="button danger"
            aria-disabled={action.busy}
            onClick={(event) => change(event, "pause", tool)}
          >
            <Icon name="pause" /> Pause
          </button>
        </div>
        <ErrorLine error={action.error} />
        {all === undefined && <Loading />}
        {all?.length === 0 && (
          <Callout tone="good" icon="check">
            Nothing is paused.
          </Callout>
        )}
        {/* One tool's pause cannot be lifted while every write is paused. */}
        {(everything ? [everything] : all)?.map(({ tool, by, at }) => (
          <div key={tool} class="pause-row wait">
            <p>
              <strong>{tool === null ? "Every write" : <Code>{tool}</Code>} is paused</strong>
              <br />
              <span class="small">
                By <Text>{by}</Text>, <When time={at} />
              </span>
            </p>
            <button
              type="button"
              class="button"
              aria-disabled={action.busy}
              onClick={(event) => change(event, "unpause", tool)}
            >
              {tool === null ? "Unpause everything" : "Unpause"}
            </button>
          </div>
        ))}
        {history.data !== undefined && (
          <a class="action" href={path`/conversations/${OPERATIONS}`}>
            Who paused, unpaused and reloaded
          </a>
        )}
      </div>
    </div>
  );
}

/** A tool is chosen from a list, since a mistyped name would pause nothing. */
async function writingTools(source: string): Promise<string[]> {
  const policies = await policiesOf((await api<PolicyList>(source)).data);
  const writes = policies.flatMap(({ tools }) => tools.filter(({ effect }) => effect === "write"));
  return [...new Set(writes.map(({ name }) => name))].sort();
}
