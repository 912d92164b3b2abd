import { isObject, type JsonObject } from "../../core/index.js";
import { type Ending, type Fields, idOf, type Message } from "../messages/index.js";

/** A tool's run, as a tracing tool saw it. The model's own call is often in another record. */
export interface Execution {
  readonly id: string;
  readonly tool: string;
  /** Undefined if the log leaves them out. */
  readonly arguments: string | undefined;
  readonly ending: Ending;
}

export type Content =
  /** Messages in order, which may repeat those of earlier records. */
  | { readonly kind: "history"; readonly messages: readonly Message[] }
  /** Messages that follow those of earlier records. */
  | { readonly kind: "addition"; readonly messages: readonly Message[] }
  /** What went into and came out of a span around model requests. It is read only where those are missing. */
  | { readonly kind: "outline"; readonly messages: readonly Message[] }
  | { readonly kind: "execution"; readonly execution: Execution }
  | { readonly kind: "event"; readonly event: Fields }
  | { readonly kind: "bookkeeping" };

/** What one record says about one conversation. */
export type Fragment = Content & {
  readonly format?: string | undefined;
  /** The id of the conversation, thread, chat or session. */
  readonly conversation?: string | undefined;
  /** The id of the tracing tool's trace. */
  readonly trace?: string | undefined;
  /** The ids of the model's response, and of the response that it goes on from. */
  readonly response?: string | undefined;
  readonly previous?: string | undefined;
  /** Other ids that it shares with the records of its conversation. */
  readonly links?: readonly string[] | undefined;
  /** The record's own id, which may be a conversation's or a request's. */
  readonly label?: string | undefined;
  /** It is one request to a model, so its label says nothing about its conversation. */
  readonly isRequest?: boolean | undefined;
  /** It is one page of a list of messages. */
  readonly page?: "more" | "last" | undefined;
  readonly at?: number | undefined;
  readonly context?: JsonObject | undefined;
};

/** What the earlier lines of a file said about the later ones. */
export interface FileState {
  session?: string;
  claudeSession?: string;
  /** The kind of file, once a line has shown it. */
  format?: string;
}

/** A record that is part of another, to be read like any other record. */
export interface Inner {
  readonly kind: "inner";
  readonly value: unknown;
}

/** Gives undefined for a record of another family. Throws `Unreadable`. */
export type RecordReader = (record: Fields, file: FileState) => readonly (Fragment | Inner)[] | undefined;

export const inner = (value: unknown): Inner => ({ kind: "inner", value });

/** The narrowest come first, since one session may hold several chats. */
const CONVERSATION_WORDS = ["conversation", "conv", "thread", "chat", "dialog", "dialogue", "session"];
const RANKS = new Map(
  CONVERSATION_WORDS.flatMap((word, rank) => ["_id", "Id", "ID", "_uuid"].map((end) => [word + end, rank])),
);

/** The first id of a conversation that any of these objects gives. */
export function conversationIn(...holders: unknown[]): string | undefined {
  let best: { id: string; rank: number } | undefined;
  for (const holder of holders.filter(isObject)) {
    for (const key in holder) {
      const rank = RANKS.get(key) ?? Infinity;
      if (rank < (best?.rank ?? Infinity) && idOf(holder[key])) best = { id: idOf(holder[key]), rank };
    }
  }
  return best?.id;
}

/** The value at a path of keys, if every level is an object. */
export function dig(value: unknown, ...path: string[]): unknown {
  return path.reduce((holder, key) => (isObject(holder) ? holder[key] : undefined), value);
}
