import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { api, path, withQuery } from "../lib/api.js";
import { useLoad } from "../lib/load.js";
import { navigate } from "../lib/router.js";
import type { Policy } from "../lib/types.js";
import { RUN_STATUSES } from "../lib/words.js";
import { current } from "../shell/session.js";

const NAMES = ["agent", "user", "status", "rule", "thread_id"] as const;

export type Filter = Readonly<Record<(typeof NAMES)[number], string>>;

export function filterOf(query: URLSearchParams): Filter {
  return Object.fromEntries(NAMES.map((name) => [name, query.get(name) ?? ""])) as Filter;
}

/** The filters live in the address, so a filtered list can be sent to someone. */
export function Filters({ filter }: { filter: Filter }): JSX.Element {
  const { agents, staff } = current();
  const names = agents.map(({ name }) => name);
  const rules = useLoad(staff ? filter.agent : undefined, {
    fetch: () => rulesOf(names.filter((name) => !filter.agent || name === filter.agent)),
  });
  const set = (change: Partial<Filter>): void => navigate(withQuery("/runs", { ...filter, ...change }));
  return (
    <search class="filters">
      <Choice
        label="Agent"
        value={filter.agent}
        options={new Map(names.map((name) => [name, name]))}
        set={(agent) => set({ agent })}
      />
      {staff && <Typed label="User" value={filter.user} set={(user) => set({ user })} />}
      <Choice
        label="Status"
        value={filter.status}
        options={new Map([...RUN_STATUSES].map(([status, { label }]) => [status, label]))}
        set={(status) => set({ status })}
      />
      {staff ? (
        <Choice label="Rule" value={filter.rule} options={rules.data ?? new Map()} set={(rule) => set({ rule })} />
      ) : (
        <Typed label="Rule" value={filter.rule} set={(rule) => set({ rule })} />
      )}
      {Object.values(filter).some(Boolean) && (
        <p class="small">
          {filter.thread_id && <span class="muted">One conversation. </span>}
          <a href="/runs">Clear filters</a>
        </p>
      )}
    </search>
  );
}

async function rulesOf(agents: readonly string[]): Promise<Map<string, string>> {
  const policies = await Promise.all(agents.map((name) => api<Policy>(path`/v1/agents/${name}/policy`)));
  const checks = policies.flatMap(({ rules, limits }) => [...rules, ...limits]);
  return new Map(checks.map(({ id, says }) => [id, `${id}: ${says.length > 70 ? `${says.slice(0, 69)}…` : says}`]));
}

interface Control {
  readonly label: string;
  readonly value: string;
  readonly set: (value: string) => void;
}

function Choice({ label, value, set, options }: Control & { options: ReadonlyMap<string, string> }): JSX.Element {
  // An address may name an agent or a rule that is gone, and the list is still filtered by it.
  const all = [["", "Any"], ...options, ...(value && !options.has(value) ? [[value, value]] : [])];
  return (
    <label class="field">
      {label}
      <select value={value} onChange={(event) => set(event.currentTarget.value)}>
        {all.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

function Typed({ label, value, set }: Control): JSX.Element {
  const [draft, setDraft] = useState(value);
  useLayoutEffect(() => setDraft(value), [value]);
  return (
    <label class="field">
      {label}
      <input
        type="text"
        placeholder="Exact name"
        maxLength={256}
        autocapitalize="off"
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onChange={(event) => set(event.currentTarget.value.trim())}
      />
    </label>
  );
}
