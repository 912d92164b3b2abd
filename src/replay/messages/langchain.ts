import { isObject } from "../../core/index.js";
import { type Fields, listed, typeOf } from "./parts.js";

const CLASS = /^(human|ai|tool|system|function|chat|generic|remove)(message(chunk)?)?$/i;

/** A LangChain message as a chat message: from `dumpd`, `messages_to_dict`, or the plain form of LangGraph's state. */
export function fromLangChain(value: Fields): Fields | undefined {
  const serialised = value.lc === 1 && Array.isArray(value.id);
  const kind = CLASS.exec(
    serialised ? String(listed(value.id).findLast((name) => typeof name === "string")) : typeOf(value),
  );
  const fields = [value.kwargs, value.data, value].find(isObject) as Fields;
  if (!kind || !(serialised || "content" in fields || "tool_calls" in fields)) return undefined;
  const role = kind[1]?.toLowerCase() === "remove" ? "system" : (fields.role ?? kind[1]);
  const calls = [...listed(fields.tool_calls), ...listed(fields.invalid_tool_calls)];
  // LangChain's MCP adapter keeps `structuredContent` beside the text.
  const structuredContent = isObject(fields.artifact) ? fields.artifact.structured_content : undefined;
  const content = structuredContent == null ? fields.content : { content: [], structuredContent };
  return { ...fields, role, content, tool_calls: calls };
}
