import type { Attributes } from "@opentelemetry/api";
import type { TraceEvent } from "../core/index.js";
import { REDACTION_KINDS, redactEvent, redactor, stringify } from "../core/index.js";
import { finishReason } from "./attributes.js";

const MAX_TEXT = 8192;
const MAX_ATTRIBUTE = 65_536;
const redact = redactor(REDACTION_KINDS);

/** Someone else's text, with secrets, card numbers and emails hidden, and cut to `max`. */
export function safe(text: string, max = MAX_TEXT): string {
  return text.length > max ? `${redact(text, max)}…` : redact(text);
}

/** The attributes of an event that hold what users, models and tools wrote. */
export function contentOf(raw: TraceEvent): Attributes {
  const event = redactEvent(raw);
  switch (event.type) {
    case "run_started":
      return { "gen_ai.input.messages": json([{ role: "user", parts: textParts(event.input) }]) };
    case "model_replied": {
      const calls = event.calls.map(({ callId, ...call }) => ({ type: "tool_call", id: callId, ...call }));
      return output([...textParts(event.text), ...calls], finishReason(event));
    }
    case "model_failed":
      return { "checkrein.error": safe(event.error) };
    case "call_ended": {
      const { outcome } = event;
      return {
        "gen_ai.tool.call.arguments": event.args === undefined ? safe(event.arguments) : json(event.args),
        "gen_ai.tool.call.result": "result" in outcome ? json(outcome.result) : undefined,
        "checkrein.problems": "problems" in outcome ? outcome.problems.map(({ message }) => safe(message)) : undefined,
        "checkrein.notes": event.notes?.map((note) => safe(note)),
      };
    }
    case "approval_decided":
    case "reconciled":
    case "reloaded":
    case "paused":
    case "unpaused":
      return { "checkrein.by": event.by && safe(event.by) };
    case "run_ended":
      if (event.answer !== undefined) return output(textParts(event.answer), "stop");
      return { "checkrein.run.reason": event.reason && safe(event.reason) };
    default:
      return {};
  }
}

function textParts(content: string): object[] {
  return content === "" ? [] : [{ type: "text", content }];
}

function output(parts: readonly object[], reason: string): Attributes {
  return { "gen_ai.output.messages": json([{ role: "assistant", parts, finish_reason: reason }]) };
}

/** Texts are redacted before they are escaped, since an escape can hide a match; keys and numbers are after. */
function json(value: unknown): string {
  const plain: unknown = JSON.parse(stringify(value), (_, item) => (typeof item === "string" ? safe(item) : item));
  return safe(stringify(plain), MAX_ATTRIBUTE);
}
