import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { withQuery } from "../lib/api.js";
import { navigate, usePlace } from "../lib/router.js";
import type { Parent } from "./parts.js";

export interface Filter<Name extends string = string> {
  /** The address of the list without filters. */
  readonly home: string;
  readonly values: Readonly<Record<Name, string>>;
  readonly isSet: boolean;
  control(name: Name): Omit<Control, "label">;
}

/** The filters live in the address, so a filtered list can be sent to someone. */
export function useFilter<Name extends string>(home: string, names: readonly Name[]): Filter<Name> {
  const { query } = usePlace();
  const values = Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""])) as Record<Name, string>;
  return {
    home,
    values,
    isSet: Object.values(values).some(Boolean),
    control: (name) => ({
      value: values[name],
      set: (value) => navigate(withQuery(home, { ...values, [name]: value })),
    }),
  };
}

export function Filters({ of, children }: Parent & { of: Filter }): JSX.Element {
  return (
    <search class="filters">
      {children}
      {of.isSet && (
        <a class="action" href={of.home}>
          Clear filters
        </a>
      )}
    </search>
  );
}

interface Control {
  readonly label: string;
  readonly value: string;
  readonly set: (value: string) => void;
}

interface ChoiceProps extends Control {
  readonly options: ReadonlyMap<string, string>;
  /** The name of the empty value. */
  readonly any?: string;
}

export function Choice({ label, value, set, options, any = "Any" }: ChoiceProps): JSX.Element {
  // An address may name an agent or a rule that is gone, and the list is still filtered by it.
  const all = [["", any], ...options, ...(value && !options.has(value) ? [[value, value]] : [])];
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

export function Typed({ label, value, set }: Control): JSX.Element {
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
