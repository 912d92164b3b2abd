import { isObject, quote, rawMembers } from "../../../core/index.js";
import { isTooDeep, TOO_DEEP } from "../protocol/index.js";

/** The `_meta` key under which a call's argument text crosses the SDK. A client's own value is overwritten. */
export const RAW_ARGUMENTS = "checkrein/arguments";

export interface Refusal {
  readonly jsonrpc: "2.0";
  readonly id: string | number | null;
  readonly error: { readonly code: number; readonly message: string };
}

export type Inbound = { readonly message: Record<string, unknown> } | { readonly refusal: Refusal };

export function refusal(id: unknown, code: number, message: string): Refusal {
  return { jsonrpc: "2.0", id: typeof id === "string" || typeof id === "number" ? id : null, error: { code, message } };
}

/** Reads one message of a client, keeping the text of a tool call's arguments for the guard. */
export function readInbound(text: string): Inbound {
  let message: unknown;
  try {
    message = JSON.parse(text);
  } catch {
    return { refusal: refusal(null, -32700, "The message is not valid JSON.") };
  }
  if (!isObject(message)) {
    return { refusal: refusal(null, -32600, "Send one JSON-RPC object at a time: the gateway takes no batches.") };
  }

  const envelope = membersOf(text);
  const inner = envelope instanceof Map ? membersOf(envelope.get("params") ?? "{}") : envelope;
  if (!(inner instanceof Map)) {
    return { refusal: refusal(message.id, -32600, `The message has the key ${quote(inner.repeated)} twice.`) };
  }

  const { params } = message;
  if (message.method === "tools/call" && isObject(params)) {
    const sent = params.arguments === null ? undefined : inner.get("arguments");
    params._meta = { ...(isObject(params._meta) && params._meta), [RAW_ARGUMENTS]: sent ?? "" };
    // The SDK would turn other arguments down as a protocol error, which a model never gets to read.
    if (!isObject(params.arguments) || isTooDeep(params.arguments, 100)) delete params.arguments;
  }
  if (isTooDeep(message)) return { refusal: refusal(message.id, -32600, `The message is ${TOO_DEEP}.`) };
  return { message };
}

/** The source text of each member. Readers differ on which of a repeated key counts, so none does. */
function membersOf(text: string): Map<string | number, string> | { readonly repeated: string } {
  const members = new Map<string | number, string>();
  for (const [key, source] of rawMembers(text)) {
    if (typeof key === "number") break;
    if (members.has(key)) return { repeated: key };
    members.set(key, source);
  }
  return members;
}
