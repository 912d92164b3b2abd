import type { JSONObject, SharedV3ProviderOptions as ProviderOptions } from "@ai-sdk/provider";
import { ModelError, stringify } from "../core/index.js";

export const MAX_CHARACTERS = 4 * 1024 * 1024;
const MAX_PARTS = 1024;

export interface DraftPart {
  readonly type: "text" | "reasoning" | "call";
  /** A call's arguments, or the part's text. */
  text: string;
  name?: string | undefined;
  id?: string | undefined;
  options?: ProviderOptions;
}

/** What `fromAiSdk` stores in a part's `provider`. Stored conversations hold it, so its keys are only ever added to. */
export type ProviderFields = {
  /** The provider that sent the part. No other is given its fields. */
  readonly from: string;
  readonly options?: ProviderOptions;
  /** Fields of a Chat Completions message as a whole. */
  readonly message?: JSONObject;
};

/** OpenAI's Responses marks as commentary what a model says while it works, which is no part of its answer. */
export function isCommentary(options: ProviderOptions = {}): boolean {
  return Object.values(options).some((fields) => fields.phase === "commentary");
}

/** Why nothing from a reply may run, whatever its finish reason says. */
export type Flaw = { readonly stop: "length" | "refusal" } | { readonly stop: "malformed"; readonly problem: string };

/** A reply while it streams in. Everything that it keeps is counted against one bound. */
export class Draft {
  readonly parts: DraftPart[] = [];
  /** Fields of the message as a whole that the provider wants back. */
  readonly message: JSONObject = {};
  flaw: Flaw | undefined;
  private characters = 0;

  add(type: DraftPart["type"], name?: string, id?: string): DraftPart {
    if (this.parts.length >= MAX_PARTS) throw tooLarge(`${MAX_PARTS} parts`);
    this.count((name?.length ?? 0) + (id?.length ?? 0));
    const part = { type, text: "", name, id };
    this.parts.push(part);
    return part;
  }

  append(part: DraftPart, text: string): void {
    this.count(text.length);
    part.text += text;
  }

  /** Merges provider fields into a part. A later value wins, unless it is null. */
  annotate(part: DraftPart, metadata: ProviderOptions | undefined): void {
    for (const [provider, fields] of Object.entries(metadata ?? {})) {
      const known = part.options?.[provider];
      const changed = Object.entries(fields).filter(([key, value]) => value != null && value !== known?.[key]);
      if (changed.length === 0) continue;
      this.count(stringify(changed).length);
      part.options = { ...part.options, [provider]: { ...known, ...Object.fromEntries(changed) } };
    }
  }

  malformed(problem: string): void {
    this.flaw ??= { stop: "malformed", problem };
  }

  count(characters: number): void {
    this.characters += characters;
    if (this.characters > MAX_CHARACTERS) throw tooLarge(`${MAX_CHARACTERS} characters`);
  }
}

export function tooLarge(bound: string): ModelError {
  return new ModelError(`The reply passed the limit of ${bound}, so it was dropped.`);
}
