import type { Conversation } from "../../guard/index.js";

export type SavedTurns = { readonly manual: boolean; readonly unanswered: readonly string[] };

/** Tells a conversation of each user message once, although a framework sends it with every step and every retry. */
export class UserTurns {
  readonly #user: Conversation["user"];
  #manual: boolean;
  #unanswered: readonly string[];

  constructor(user: Conversation["user"], saved: SavedTurns = { manual: false, unanswered: [] }) {
    this.#user = user;
    this.#manual = saved.manual;
    this.#unanswered = saved.unanswered;
  }

  /** The host's own word on what the user typed. */
  told(text: string): void {
    this.#manual = true;
    this.#user(text);
  }

  /** Takes the user messages that end a prompt. `textOf` gives undefined for a message in any other role. */
  heard<Message>(prompt: readonly Message[], textOf: (message: Message) => string | undefined): void {
    if (this.#manual) return;
    const start = prompt.findLastIndex((message) => textOf(message) === undefined) + 1;
    const texts = prompt.slice(start).map((message) => textOf(message) ?? "");
    const firstNew = texts.findIndex((text, at) => text !== this.#unanswered[at]);
    if (firstNew === -1) return;
    this.#unanswered = texts;
    for (const text of texts.slice(firstNew)) this.#user(text);
  }

  /** The model has replied, so the same words again are a new turn and not a retry. */
  replied(): void {
    this.#unanswered = [];
  }

  save(): SavedTurns {
    return { manual: this.#manual, unanswered: this.#unanswered };
  }
}

/** The text parts of a message, in the form that all three frameworks share. */
export function textOfContent(content: string | readonly object[]): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => ("text" in part && typeof part.text === "string" ? [part.text] : [])).join("\n");
}
