import { type ComponentChildren, Fragment, type JSX } from "preact";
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

interface Props {
  readonly of: unknown;
  /** What to draw under the value at a path such as `items[0].account`. It is asked for each of `pathsIn(of)`. */
  readonly note?: ((path: string) => ComponentChildren) | undefined;
}

/** All of a JSON value, with nothing cut, rounded or reworded. */
export function Value({ of, note }: Props): JSX.Element {
  return sizeOf(of, 0) > MAX_VALUES ? <Json of={of} /> : <Tree of={of} note={note} path="" />;
}

/** The paths at which `Value` draws a note. */
export function pathsIn(value: unknown): string[] {
  const within = (item: unknown, path: string | undefined): string[] => {
    if (path === undefined) return [];
    if (!isNested(item)) return [path];
    return Object.entries(item).flatMap(([name, member]) => within(member, pathTo(item, name, path)));
  };
  return sizeOf(value, 0) > MAX_VALUES ? [] : within(value, "");
}

/** A name such as "a.b" has no path, so that it cannot take the note of another value. */
function pathTo(parent: object, name: string, path: string | undefined): string | undefined {
  if (path === undefined || !/^[\w$-]+$/.test(name)) return undefined;
  return Array.isArray(parent) ? `${path}[${name}]` : `${path}${path && "."}${name}`;
}

function sizeOf(value: unknown, depth: number): number {
  if (!isNested(value)) return 1;
  if (depth >= MAX_DEPTH) return Number.POSITIVE_INFINITY;
  return Object.values(value).reduce((size: number, item) => size + sizeOf(item, depth + 1), 1);
}

function Tree({ of, note, path }: Props & { path: string | undefined }): JSX.Element {
  if (!isNested(of)) {
    return (
      <>
        <Scalar of={of} />
        {path !== undefined && note?.(path)}
      </>
    );
  }
  return (
    <dl class={Array.isArray(of) ? "fields numbered" : "fields"}>
      {Object.entries(of).map(([name, item], index) => (
        <div key={name} class={isNested(item) ? "nested" : undefined}>
          <dt>{Array.isArray(of) ? `${index + 1}.` : <Scalar of={name} />}</dt>
          <dd>
            <Tree of={item} note={note} path={pathTo(of, name, path)} />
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

/** JSON text that may have been cut short. A small record is drawn by its fields, and anything else as it is. */
export function ClippedJson({ text }: { text: string }): JSX.Element {
  try {
    const value: unknown = JSON.parse(text);
    if (isNested(value) && fitsBrief(value)) return <Brief of={value} />;
  } catch {}
  return <Text exact>{text}</Text>;
}
