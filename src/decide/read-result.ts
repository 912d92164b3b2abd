import { clip, isObject, messageOf, parseJsonText, REDACTED, redactSecrets, waitFor } from "../core/index.js";
import { parseYamlResult } from "../policy/index.js";
import { CHECK_TIMEOUT_MS, type GuardedTool } from "./arguments.js";

/** What a tool returned, read in the one way that every host and replay share. */
export interface Returned {
  readonly kind: "returned";
  /** As the tool gave it. */
  readonly result: unknown;
  /** As the policy reads it: out of its MCP envelope, and parsed if it is text. */
  readonly value: unknown;
  /** The text that `value` was parsed from. */
  readonly text?: string | undefined;
  /** The protocol itself marks it as an error. */
  readonly isError: boolean;
  /** Why it does not fit the tool's `output`. */
  readonly fault?: string | undefined;
}

const MCP_KEYS = new Set(["content", "structuredContent", "isError", "_meta", "resultType"]);

/** Never rejects. */
export async function readResult({ schemas, policy }: GuardedTool, result: unknown): Promise<Returned> {
  try {
    const { envelope, body, inner } = unwrap(result);
    const text = typeof inner === "string" ? inner : undefined;
    const keepsText = policy.parse === "json" && text !== undefined && schemas.signature.output?.type === "string";
    const value = text === undefined || keepsText ? inner : readText(text, policy.parse);
    const returned = { kind: "returned", result, value, text, isError: envelope?.isError === true } as const;
    if (!schemas.checkResult) return returned;

    // To its schema, an integer that the policy reads as text is still an integer.
    const parsed =
      typeof body === "string" && value !== body ? (policy.parse === "json" ? JSON.parse(body) : value) : body;
    const described = schemas.signature.output?.type === "string" ? body : parsed;
    const ending = await waitFor(schemas.checkResult(described), CHECK_TIMEOUT_MS);
    return { ...returned, fault: ending.kind === "returned" ? ending.value : "it could not be checked" };
  } catch (error) {
    return {
      kind: "returned",
      result,
      value: undefined,
      isError: false,
      fault: clip(redactSecrets(messageOf(error)), 400),
    };
  }
}

/** The `value` of what `result.redact` has left of a result. */
export function readRedacted({ result, value }: Returned, redacted: unknown, form: "json" | "yaml"): unknown {
  if (redacted === result) return value;
  const { inner } = unwrap(redacted);
  if (typeof inner !== "string" || typeof value === "string") return inner;
  // YAML would read the marker's brackets as a list.
  return readText(inner.replaceAll(REDACTED, "…"), form);
}

export function unwrap(result: unknown): { envelope: McpResult | undefined; body: unknown; inner: unknown } {
  const envelope = isMcpResult(result) ? result : undefined;
  const body = envelope ? (envelope.structuredContent ?? textOf(envelope.content)) : result;
  return { envelope, body, inner: envelope?.structuredContent && isWrappedText(body) ? body.result : body };
}

interface McpResult {
  readonly content?: readonly Record<string, unknown>[];
  readonly structuredContent?: unknown;
  readonly isError?: unknown;
}

export function isMcpResult(result: unknown): result is McpResult {
  if (!isObject(result)) return false;
  const { content } = result;
  if (!Array.isArray(content)) return content === undefined && "structuredContent" in result;
  const areBlocks = content.every((block) => isObject(block) && typeof block.type === "string");
  const isMarked = "structuredContent" in result || "isError" in result;
  return areBlocks && (isMarked || Object.keys(result).every((key) => MCP_KEYS.has(key)));
}

function textOf(content: McpResult["content"] = []): string | undefined {
  const texts = content.flatMap(({ type, text }) => (type === "text" && typeof text === "string" ? [text] : []));
  return texts.length > 0 ? texts.join("\n") : undefined;
}

/** Python's MCP servers send a returned string as `{ result: text }`. */
function isWrappedText(value: unknown): value is { result: string } {
  return isObject(value) && typeof value.result === "string" && Object.keys(value).length === 1;
}

export function readText(text: string, form: "json" | "yaml"): unknown {
  if (form === "yaml") return parseYamlResult(text);
  if (!/^\s*(?:[[{]|(?:null|false)\s*$)/.test(text)) return text;
  try {
    return parseJsonText(text);
  } catch {
    return text;
  }
}
