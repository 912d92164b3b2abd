import type { JsonObject } from "../core/index.js";
import type { RecordedEnding } from "../guard/host.js";

/** One conversation of a log, whatever its form. */
export interface Recording {
  readonly id: string;
  readonly file: string;
  readonly line: number;
}

export interface RecordedCall {
  readonly tool: string;
  /** The text that the model sent, as nearly as the log keeps it. */
  readonly arguments: string;
  readonly at: number | undefined;
  /** With `running`, a `result` step follows. */
  ending: RecordedEnding | { readonly kind: "never_ran" } | { readonly kind: "running" };
}

/**
 * What a log shows and a replay cannot judge: a call that the provider ran, one whose arguments were left out of a
 * trace, or a result without its call.
 */
export type Gap = "providerCalls" | "withheldCalls" | "strayResults";

export type Step =
  | { readonly kind: "gap"; readonly gap: Gap }
  | { readonly kind: "opened"; readonly context: JsonObject; readonly facts?: JsonObject | undefined }
  | { readonly kind: "user" | "assistant"; readonly text: string }
  /** Calls that the model made at once, before it saw any of their results. */
  | { readonly kind: "turn"; readonly calls: readonly RecordedCall[] }
  /** A call of an earlier turn, which was held then, starts to run. */
  | { readonly kind: "approved"; readonly call: RecordedCall; readonly at: number }
  | { readonly kind: "result"; readonly call: RecordedCall; readonly ending: RecordedEnding }
  | { readonly kind: "reconciled"; readonly callId: string; readonly happened: boolean };

/** The next steps of one conversation. Stretches of different conversations may alternate. */
export interface Stretch {
  readonly recording: Recording;
  readonly steps: readonly Step[];
  readonly last: boolean;
}

export interface BrokenRecord {
  readonly file: string;
  readonly line: number;
  readonly message: string;
}

/** What the record around a message or an event knows about it. */
export interface Surroundings {
  readonly at: number | undefined;
  readonly context: JsonObject | undefined;
  /** The text that an object of the record was parsed from, with its duplicate keys and long integers. */
  textOf(value: object): string;
}

/** Turns one conversation's messages or events into steps, holding back those whose outcome is still to come. */
export interface StepReader {
  /** Throws `Unreadable`. */
  add(item: Record<string, unknown>, around: Surroundings): void;
  take(): Step[];
  close(): Step[];
}

/** A record that is JSON but not a log. The message completes "file:line: ". */
export class Unreadable extends Error {}
