import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { api, path, withQuery } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import type { Page, Thread } from "../lib/types.js";
import { Tab, When } from "../ui/parts.js";
import { Text } from "../ui/text.js";

const FIRST = 12;
const MORE = 50;

/** A user's own conversations, as far back as they ask for. */
export function Recent({ user, open }: { user: string; open: string | undefined }): JSX.Element {
  const [olderPages, setOlderPages] = useState(0);
  const { data, reload } = useLoad(user, { everyMs: 10_000, fetch: () => threadsOf(user, olderPages) });
  useLayoutEffect(() => reload(), [olderPages, open]);
  return (
    <nav class="recent" aria-labelledby="recent">
      <h2 id="recent">Your conversations</h2>
      {data?.data.length === 0 && <p class="muted small">None yet.</p>}
      {data?.data.map(({ id, title, agent, updated_at }) => (
        <Tab key={id} href={path`/ask/${id}`} current={id === open}>
          <span class="clip">
            <Text>{title}</Text>
          </span>
          <span class="muted small clip">
            <Text>{agent}</Text> · <When time={updated_at} />
          </span>
        </Tab>
      ))}
      {data?.next_cursor && (
        <button type="button" class="action" onClick={() => setOlderPages(olderPages + 1)}>
          Show older conversations
        </button>
      )}
    </nav>
  );
}

async function threadsOf(user: string, olderPages: number): Promise<Page<Thread>> {
  let all = await api<Page<Thread>>(withQuery("/v1/threads", { user, limit: FIRST }));
  for (let page = 0; page < olderPages && all.next_cursor; page += 1) {
    const older = await api<Page<Thread>>(withQuery("/v1/threads", { user, limit: MORE, cursor: all.next_cursor }));
    all = { data: [...all.data, ...older.data], next_cursor: older.next_cursor };
  }
  return all;
}
