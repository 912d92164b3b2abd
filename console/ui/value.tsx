import { Fragment, type JSX } from "preact";
import { escaped } from "../lib/hidden.js";
import { InOrder, Text } from "./text.js";

// Past these, a table is harder to read than JSON, and slow to draw.
const MAX_VALUES = 500;
const MAX_DEPTH = 4;

const BRIEF_FIELDS = 6;
const BRIEF_LENGTH = 60;

/** Text that would pass for a number or a word of JSON, or whose ends could not be seen, is put in quotes. */
const AMBIGUOUS = /^$|^[\s"“]|\s$|\n| {2}|^(true|false|null|\[\]|\{\}|[-+]?[\d.,]+(e[-+]?\d+)?)$/i;

const isNested = (value: unknown): value is object =>
  typeof value === "object" && value !== null && Object.keys(value).length > 0;

/** All of a JSON value, with nothing cut, rounded or reworded. */
export function Value({ of }: { of: unknown }): JSX.Element {
  return sizeOf(of, 0) > MAX_VALUES ? <Json of={of} /> : <Tree of={of} />;
}

function sizeOf(value: unknown, depth: number): number {
  if (!isNested(value)) return 1;
  if (depth >= MAX_DEPTH) return Number.POSITIVE_INFINITY;
  return Object.values(value).reduce((size: number, item) => size + sizeOf(item, depth + 1), 1);
}

function Tree({ of }: { of: unknown }): JSX.Element {
  if (!isNested(of)) return <Scalar of={of} />;
  return (
    <dl class={Array.isArray(of) ? "fields numbered" : "fields"}>
      {Object.entries(of).map(([name, item], index) => (
        <div key={name} class={isNested(item) ? "nested" : undefined}>
          <dt>{Array.isArray(of) ? `${index + 1}.` : <Scalar of={name} />}</dt>
          <dd>
            <Tree of={item} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Scalar({ of }: { of: unknown }): JSX.Element {
  if (typeof of !== "string") return <span class="scalar">{JSON.stringify(of)}</span>;
  const quote = AMBIGUOUS.test(of) && <span class="quote">"</span>;
  return (
    <span class="scalar">
      {quote}
      <Text exact>{of}</Text>
      {quote}
    </span>
  );
}

export function Json({ of }: { of: unknown }): JSX.Element {
  return (
    <pre class="source">
      <InOrder>{escaped(JSON.stringify(of, null, 2) ?? "")}</InOrder>
    </pre>
  );
}

function briefOf(value: unknown): string {
  const text = typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  const kept = [...text.slice(0, 2 * BRIEF_LENGTH)].slice(0, BRIEF_LENGTH).join("");
  return `${kept.replaceAll("\n", " ")}${kept.length < text.length ? "…" : ""}`;
}

function fieldsOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? Object.entries(value) : [["", value]];
}

/** Whether `Brief` shows all of this value. */
export function fitsBrief(value: unknown): boolean {
  const fields = fieldsOf(value);
  const whole = (item: unknown): boolean => !isNested(item) && !briefOf(item).endsWith("…");
  return fields.length <= BRIEF_FIELDS && fields.flat().every(whole);
}

/** The beginning of a value, on a line or two. */
export function Brief({ of }: { of: unknown }): JSX.Element {
  const fields = fieldsOf(of);
  return (
    <span class="brief">
      {fields.slice(0, BRIEF_FIELDS).map(([name, item]) => (
        <Fragment key={name}>
          <span>
            {name && (
              <span class="muted">
                <Text exact>{briefOf(name)}</Text>{" "}
              </span>
            )}
            <Text exact>{briefOf(item)}</Text>
          </span>{" "}
        </Fragment>
      ))}
      {fields.length > BRIEF_FIELDS && <span class="muted">and {fields.length - BRIEF_FIELDS} more</span>}
    </span>
  );
}
