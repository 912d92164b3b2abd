import { EVENT_VERSION, isObject } from "../../core/index.js";
import { isMessage, Unreadable } from "../messages/index.js";
import { claudeCode, codex, geminiCli } from "./coding-agents.js";
import { readContainer } from "./containers.js";
import { readMessages } from "./exchange.js";
import { conversationIn, type FileState, type Fragment, type Inner, inner, type RecordReader } from "./fragment.js";
import { openTelemetry } from "./opentelemetry.js";
import { langfuse, langGraph, langSmith, openAiTracing } from "./tracing.js";

export const TRACE_FORMAT = "checkrein trace";

/** Ends the reading of its file, since every later line would say the same. */
export class NewerTrace extends Unreadable {}

const checkreinEvent: RecordReader = (event) => {
  const { conversationId, type, version, at } = event;
  if (typeof conversationId !== "string" || typeof type !== "string" || !("version" in event) || isMessage(event))
    return undefined;
  if (typeof version === "number" && version > EVENT_VERSION) {
    throw new NewerTrace(
      `this trace is version ${version}, and this checkrein reads up to ${EVENT_VERSION}. Upgrade checkrein.`,
    );
  }
  if (typeof version !== "number" || version < 1) throw new Unreadable("this trace event has no known version.");
  return [
    {
      kind: "event",
      event,
      format: TRACE_FORMAT,
      conversation: conversationId,
      at: typeof at === "number" ? at : undefined,
    },
  ];
};

const READERS = [
  checkreinEvent,
  langSmith,
  langfuse,
  openAiTracing,
  openTelemetry,
  langGraph,
  claudeCode,
  codex,
  geminiCli,
];

/** What a value of a log holds, or why it cannot be read. One bad record in it spoils no other. */
export function* readRecord(value: unknown, file: FileState): Generator<Fragment | Unreadable> {
  let found: readonly (Fragment | Inner)[];
  try {
    found = contentsOf(value, file);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    yield error;
    return;
  }
  for (const one of found) {
    if (one.kind === "inner") yield* readRecord(one.value, file);
    else yield one;
  }
}

function contentsOf(value: unknown, file: FileState): readonly (Fragment | Inner)[] {
  if (Array.isArray(value)) {
    const isHistory = value.some(isMessage) && !value.some((item) => conversationIn(item));
    return isHistory ? [{ kind: "history", messages: readMessages(value) }] : value.map(inner);
  }
  if (!isObject(value)) throw new Unreadable("a list holds something that is neither a conversation nor a message.");
  for (const read of READERS) {
    const found = read(value, file);
    if (found) return found;
  }
  return readContainer(value);
}
