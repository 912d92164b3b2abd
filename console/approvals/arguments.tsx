import type { JSX } from "preact";
import { hidesSomething } from "../lib/hidden.js";
import type { Approval } from "../lib/types.js";
import { Icon, type IconName } from "../ui/icon.js";
import { Callout, Fact, Fold } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Json, pathsIn, Value } from "../ui/value.js";

type Origin = Approval["origins"][number];

const ICONS: Readonly<Record<Origin["from"], IconName>> = {
  user: "person",
  trusted: "check",
  untrusted: "alert",
  nowhere: "dash",
};

export const isUntrusted = ({ from }: Origin): boolean => from === "untrusted";

interface Props {
  readonly title: string;
  readonly of: unknown;
  readonly origins?: readonly Origin[];
}

/** A call's arguments in full, each with where it came from. */
export function Arguments({ title, of: args, origins = [] }: Props): JSX.Element {
  const placed = new Set(pathsIn(args));
  const unplaced = new Set(origins.map(({ path }) => path).filter((path) => !placed.has(path)));
  const note = (path: string): JSX.Element[] =>
    origins.filter((origin) => origin.path === path).map((origin) => <OriginLine key={origin.says} {...origin} />);
  return (
    <section class="arguments" aria-label={title}>
      <h3>{title}</h3>
      {origins.some(isUntrusted) && (
        <Callout tone="bad">
          <strong>A value was seen only in untrusted text.</strong> It may have been planted.
        </Callout>
      )}
      {hidesSomething(args) && (
        <Callout tone="wait">
          These arguments hold characters that are invisible, or that move or cover other text. Each is spelled out.
        </Callout>
      )}
      <Value of={args} note={note} />
      {unplaced.size > 0 && (
        <dl class="fields">
          {[...unplaced].map((path) => (
            <Fact key={path} name={<Text exact>{path}</Text>}>
              {note(path)}
            </Fact>
          ))}
        </dl>
      )}
      <Fold summary="Show as JSON">
        <Json of={args} />
      </Fold>
    </section>
  );
}

function OriginLine({ from, says }: Origin): JSX.Element {
  return (
    <p class={`origin from-${from}`}>
      <Icon name={ICONS[from] ?? "dash"} />
      <Text exact>{says}</Text>
    </p>
  );
}
