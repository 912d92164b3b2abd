import type { JsonObject, Outcome, Problem } from "../../core/index.js";
import type { Ending } from "../messages/index.js";
import type { Fragment } from "../records/index.js";

/** Where something stands in a log. */
export interface Place {
  readonly file: string;
  readonly line: number;
}

/** A fragment with its place. `nth` counts the records of one line, from 1. */
export type Placed = Fragment & Place & { readonly nth: number; readonly position: number };

/** When a step happened, for putting the steps of different conversations in order. */
export interface Moment {
  readonly at: number | undefined;
  /** Rises through the logs, record by record. */
  readonly position: number;
}

export interface RecordedCall {
  tool: string;
  /** The text that the model sent, as nearly as the log keeps it. */
  arguments: string;
  readonly at: number | undefined;
  ending: Ending;
  /** It ends at a `result` step, and not with its turn. */
  endsLater?: boolean;
  /** It begins at an `approved` step, and not with its turn. */
  wasHeld?: boolean;
  /** What only checkrein's own trace knows. */
  readonly traced?: TracedCall;
}

export interface TracedCall {
  readonly callId: string;
  /** The outcome of each `fetch`, by its tool and arguments. */
  readonly lookUps: { readonly tool: string; readonly args: unknown; readonly outcome: Outcome }[];
  /** The verdict that the guard gave, if it stopped the call. */
  stopped?: {
    readonly code: string;
    readonly problems: readonly Problem[];
    /** No policy would have changed it, or the export lacks the arguments to judge it by. */
    readonly stands: boolean;
  };
}

export type Step = Moment &
  (
    | {
        readonly kind: "opened";
        readonly context: JsonObject;
        readonly facts?: JsonObject | undefined;
        readonly since?: unknown;
      }
    | { readonly kind: "user" | "assistant"; readonly text: string }
    /** Text reached the model without a guarded call. */
    | { readonly kind: "untrusted"; readonly source: string }
    /** Calls that the model made at once, before it saw any of their results. */
    | { readonly kind: "turn"; readonly calls: RecordedCall[] }
    /** A call starts to run with these arguments, and is not judged: it was held in an earlier turn, or erased. */
    | { readonly kind: "approved"; readonly call: RecordedCall; readonly arguments: string }
    | { readonly kind: "result"; readonly call: RecordedCall; readonly ending: Ending }
    /** The conversation was deleted, and its id begins afresh. */
    | { readonly kind: "deleted" }
    | { readonly kind: "reconciled"; readonly callId: string; readonly happened: boolean }
  );

/** One whole conversation of a log, in the plain form. */
export interface Recording extends Place {
  readonly kind: "conversation";
  readonly id: string;
  readonly format: string;
  readonly steps: readonly Step[];
}

export interface BrokenRecord extends Place {
  readonly kind: "broken";
  readonly message: string;
}

/** Something that was read and not judged, or judged on an assumption. A report names each kind with its first place. */
export interface Note extends Place {
  readonly kind: "note";
  readonly note:
    | "bookkeeping"
    | "repeat"
    | "morePages"
    | "unknownRole"
    | "providerCall"
    | "noArguments"
    | "strayResult"
    | "cutResult"
    | "erased"
    | "prefixRemoved"
    | "prefixAmbiguous";
  readonly detail?: string | undefined;
}

export type LogEntry = Recording | BrokenRecord | Note;

/** The steps of one conversation, and what else there is to say about its records. */
export interface ReadSteps {
  readonly steps: Step[];
  readonly format: string;
  readonly others: readonly (BrokenRecord | Note)[];
}
