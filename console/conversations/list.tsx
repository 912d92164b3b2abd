import type { JSX } from "preact";
import { path } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useLoad } from "../lib/load.js";
import type { Conversation, PolicyList } from "../lib/types.js";
import { hostName, personName } from "../lib/words.js";
import { Choice, Filters, Typed, useFilter } from "../ui/filters.js";
import { type Column, Listing } from "../ui/listing.js";
import { PageHead } from "../ui/page.js";
import { Badge, When } from "../ui/parts.js";
import { Text } from "../ui/text.js";

const COLUMNS: readonly Column<Conversation>[] = [
  {
    name: "Conversation",
    kind: "question",
    cell: ({ id, title }) => (
      <a class="clip" href={path`/conversations/${id}`}>
        <Text>{title || id}</Text>
      </a>
    ),
  },
  { name: "Denials", kind: "status", cell: (conversation) => <Marks of={conversation} /> },
  { name: "Host", kind: "host", cell: ({ host }) => <Text>{hostName(host)}</Text> },
  { name: "Agent", kind: "agent", cell: ({ agent }) => <Text>{agent}</Text> },
  { name: "User", kind: "user", cell: ({ user }) => <Text>{personName(user)}</Text> },
  { name: "Last step", kind: "started", cell: ({ updated_at }) => <When time={updated_at} /> },
];

export function ConversationsPage(): JSX.Element {
  const filter = useFilter("/conversations", ["host", "agent", "user", "denied"]);
  const subjects = useLoad<PolicyList>("/v1/policies").data?.data ?? [];
  const hosts = new Map(subjects.map(({ host }) => [host, hostName(host)]));
  const agents = new Map(subjects.map(({ agent }) => [agent, agent]));
  return (
    <>
      <PageHead title="Conversations">Those of every host on this database, the latest to begin first.</PageHead>
      <Filters of={filter}>
        <Choice label="Host" {...filter.control("host")} options={hosts} />
        <Choice label="Agent" {...filter.control("agent")} options={agents} />
        <Typed label="User" {...filter.control("user")} />
        <Choice label="Denials" {...filter.control("denied")} options={new Map([["true", "With a denial"]])} />
      </Filters>
      <Listing noun="conversation" source="/v1/conversations" filter={filter} columns={COLUMNS}>
        A conversation is listed here once a host has stored a step of it in this database.
      </Listing>
    </>
  );
}

export function Marks({ of: { denials, deleted_at } }: { of: Conversation }): JSX.Element {
  return (
    <span class="marks">
      {denials > 0 && <Badge tone="bad" label={count(denials, "denial")} />}
      {deleted_at !== null && <Badge tone="plain" label="Deleted" />}
    </span>
  );
}
