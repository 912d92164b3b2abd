import { cut, redactSecrets } from "../../core/index.js";
import { fromFactKey } from "../fact-key.js";
import { LIST, MAP } from "./type.js";
import { kindOf, Optional, PartialList, Table } from "./values.js";

/** The start of a value's JSON text. It stops early, so a large table costs no more than a small one. */
export function preview(value: unknown, max = 200): string {
  // Reading past the cut lets a secret that straddles it be recognised.
  const enough = max + 200;
  let text = "";

  function write(one: unknown): void {
    if (one instanceof PartialList) return void write(one.present());
    const kind = kindOf(one);
    if (one instanceof Optional) write(one.value ?? null);
    else if (typeof one === "string") text += JSON.stringify(cut(one, enough));
    else if (kind !== LIST && kind !== MAP) text += kind ? JSON.stringify(one) : typeof one === "bigint" ? one : "null";
    else {
      text += kind === LIST ? "[" : "{";
      let separator = "";
      for (const [key, member] of entriesOf(one as object)) {
        if (text.length > enough) return;
        text += separator;
        separator = ",";
        if (kind === MAP) text += `${JSON.stringify(cut(String(key), enough))}:`;
        write(member);
      }
      text += kind === LIST ? "]" : "}";
    }
  }

  write(value);
  const end = cut(text, max).length;
  return end === text.length ? text : `${redactSecrets(text, cut(text, max - 1).length)}…`;
}

function* entriesOf(value: object): Iterable<[unknown, unknown]> {
  if (Array.isArray(value)) yield* value.entries();
  else if (value instanceof Table) for (const [key, entry] of value.present()) yield [fromFactKey(key), entry];
  else for (const [key, entry] of Object.entries(value)) if (entry !== undefined) yield [key, entry];
}
