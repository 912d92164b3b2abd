import type { ComponentChildren, JSX } from "preact";
import { withQuery } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import { usePlace } from "../lib/router.js";
import type { Page } from "../lib/types.js";
import type { Filter } from "./filters.js";
import { Await, Empty, useArrival } from "./page.js";
import type { Parent } from "./parts.js";
import { useSteady } from "./steady.js";

export interface Column<Item> {
  readonly name: string;
  /** The class that gives it its width, and its place on a phone. */
  readonly kind: "question" | "status" | "agent" | "host" | "user" | "figure" | "started";
  readonly cell: (item: Item) => ComponentChildren;
}

/** Its children say how an item comes to be listed, for when there is none. */
interface Props<Item> extends Parent {
  readonly noun: string;
  readonly source: string;
  readonly filter: Filter;
  readonly columns: readonly Column<Item>[];
}

/** One page of a list that the API gives newest first. */
export function Listing<Item extends { id: string }>(props: Props<Item>): JSX.Element {
  const cursor = usePlace().query.get("cursor");
  const source = withQuery(props.source, { ...props.filter.values, cursor });
  const loaded = useLoad<Page<Item>>(source, { everyMs: 5000 });
  return <Await for={loaded}>{(page) => <Table key={source} {...props} page={page} later={cursor !== null} />}</Await>;
}

function Table<Item extends { id: string }>(props: Props<Item> & { page: Page<Item>; later: boolean }): JSX.Element {
  const { noun, filter, columns, page, later, children } = props;
  const [shown, underPointer] = useSteady(page);
  // The link to another page is gone once it is followed, and the focus with it.
  const table = useArrival<HTMLTableElement>(usePlace().moved && document.activeElement === document.body);
  if (page.data.length === 0) {
    return later || filter.isSet ? (
      <Empty icon="list" title={`No ${noun} matches`}>
        <a href={filter.home}>Show all {noun}s</a>
      </Empty>
    ) : (
      <Empty icon="list" title={`No ${noun}s yet`}>
        {children}
      </Empty>
    );
  }
  return (
    <>
      <div class="card" {...underPointer}>
        <table class="listing" ref={table} tabIndex={-1} aria-label={`${noun}s`}>
          <thead>
            <tr>
              {columns.map(({ name, kind }) => (
                <th key={name} scope="col" class={kind}>
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.data.map((item) => (
              <tr key={item.id}>
                {columns.map(({ name, kind, cell }) => (
                  <td key={name} class={kind}>
                    {cell(page.data.find(({ id }) => id === item.id) ?? item)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {(later || shown.next_cursor) && (
        <nav class="pager" aria-label="Pages">
          {later && (
            <a class="button" href={withQuery(filter.home, filter.values)}>
              Newest {noun}s
            </a>
          )}
          {shown.next_cursor && (
            <a class="button" href={withQuery(filter.home, { ...filter.values, cursor: shown.next_cursor })}>
              Older {noun}s
            </a>
          )}
        </nav>
      )}
    </>
  );
}
