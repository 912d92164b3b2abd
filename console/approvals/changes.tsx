import type { JSX } from "preact";
import type { Approval } from "../lib/types.js";
import { Callout } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Arguments } from "./arguments.js";

/** What an approver has typed, by the argument's name. */
export type Edits = ReadonlyMap<string, string>;

export type Changed =
  { readonly args: object; readonly fault?: undefined } | { readonly args?: undefined; readonly fault: string };

/** Changed arguments pass the tool's schema again, so they start from the model's and not from what it made of them. */
export function editable({ sent_args, args }: Approval): object {
  return sent_args ?? args ?? {};
}

/** The arguments with the edits made. One that was not edited is passed on exactly, whatever it holds. */
export function changed(args: object, edits: Edits): Changed {
  const entries: [string, unknown][] = [];
  for (const [name, value] of Object.entries(args)) {
    const text = edits.get(name);
    if (text === "") continue;
    try {
      entries.push([name, text === undefined ? value : typeof value === "string" ? text : JSON.parse(text, exactly)]);
    } catch (error) {
      const expected = typeof value === "number" ? "a number, such as 1250.5" : "valid JSON";
      return { fault: error instanceof RangeError ? `${name} ${error.message}` : `${name} is not ${expected}.` };
    }
  }
  return { args: Object.fromEntries(entries) };
}

function exactly(_: string, value: unknown): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new RangeError("holds a number that is too long to send exactly.");
}

interface Props {
  readonly of: Approval;
  readonly edits: Edits;
  readonly set: (edits: Edits) => void;
}

export function Changes({ of, edits, set }: Props): JSX.Element {
  const args = editable(of);
  const title = of.sent_args === null ? "What will be sent instead" : "What the tool's schema will convert and send";
  const result = changed(args, edits);
  return (
    <fieldset class="changes">
      <legend>
        Change the arguments <span class="hint">an empty field is left out; every rule is checked again</span>
      </legend>
      {Object.entries(args).map(([name, value]) => {
        const original = typeof value === "string" ? value : JSON.stringify(value, null, 2);
        return (
          <label key={name} class="field">
            <Text exact>{name}</Text>
            <textarea
              rows={Math.min(8, Math.max(original.split("\n").length, Math.ceil(original.length / 60)))}
              spellcheck={false}
              autocapitalize="off"
              value={edits.get(name) ?? original}
              onInput={(event) => set(new Map(edits).set(name, event.currentTarget.value))}
            />
          </label>
        );
      })}
      {result.args ? (
        <Arguments title={title} of={result.args} />
      ) : (
        <Callout tone="bad">
          <Text>{result.fault}</Text>
        </Callout>
      )}
    </fieldset>
  );
}
