import { isObject, stringify } from "../../core/index.js";
import { embedded, fromPython, unquoted } from "./json.js";
import { blockText, type Ending, type Fields, idOf, listed, type ResultPart, typeOf } from "./parts.js";

/** How checkrein, Claude Code, Gemini CLI and ADK tell a model that a call was refused or waits for a person. */
const NOT_RUN = [
  /^\{"error": ?"\w+", ?"message": ?"The call (did not run|waits for a person's approval, and has not run)\./,
  /^The user doesn't want to proceed with this tool use/,
  /^\{"error":"(\[Operation Cancelled\] Reason: User |This tool call (requires confirmation|is rejected))/,
];
const IN_DOUBT = /^\{"error": ?"outcome_unknown",/;
const WITHHELD = /^\{"error": ?"withheld", ?"message": ?"The call ran,/;
const CHANGED = /^\[A person changed the arguments to .*\]\n/;
/** What the OpenAI Agents SDKs and Claude Code send in place of a result when a tool throws. */
const THREW = /^(An error occurred while (running the tool|parsing tool arguments)|<tool_use_error>)/;

const MEDIA = /^(input_)?(image|file|document|media|audio|resource)/;
const BLOCK_KEY = /^(type|text|annotations|_?meta|id|index|extras|cache_control|citations|provider\w+)$/;
const MCP_KEY = /^(content|structured_?content|is_?error|_?meta|result_?type)$/i;
/** Most results are no wrapper, and this spares parsing them. */
const MAY_BE_WRAPPER = /"(text|result|content)"\s*:/;

export function result(id: string, tool: unknown, value: unknown, { failed = false } = {}): ResultPart {
  return { kind: "result", id, tool: idOf(tool), ending: endingOf(value, { failed }) };
}

export function neverRan(id: string, tool: unknown): ResultPart {
  return { kind: "result", id, tool: idOf(tool), ending: { kind: "never_ran" } };
}

export function endingOf(logged: unknown, { failed }: { readonly failed: boolean }): Ending {
  const bare = unwrapped(logged) ?? null;
  const result = typeof bare === "string" ? bare.replace(CHANGED, "") : bare;
  const said = isMcpResult(result) ? blockText(listed(result.content)[0]) : result;
  const text = typeof said === "string" ? said : isObject(said) && "error" in said ? stringify(said) : "";
  if (NOT_RUN.some((pattern) => pattern.test(text))) return { kind: "never_ran" };
  if (WITHHELD.test(text)) return { kind: "withheld" };
  if (IN_DOUBT.test(text)) return { kind: "unknown" };
  return { kind: failed || THREW.test(text) ? "failed" : "returned", result };
}

/** A result without the wrappers that clients put around it. An MCP result stays whole, since the guard reads those. */
function unwrapped(written: unknown): unknown {
  // Python programs send `str()` of a result, and others put JSON text in quotes once more.
  const logged = fromPython(unquoted(written));
  const value = typeof logged === "string" && MAY_BE_WRAPPER.test(logged) ? embedded(logged) : logged;
  if (isObject(value) && value.jsonrpc === "2.0" && "result" in value) return unwrapped(value.result);
  if (isMcpResult(value)) {
    const structuredContent = value.structuredContent ?? value.structured_content ?? null;
    const isError = (value.isError ?? value.is_error) === true;
    const content = unwrapped(value.content);
    // Text alone may be one more wrapper, or the guard's own refusal.
    if (structuredContent === null && !isError && !Array.isArray(content)) return content;
    return { content: value.content, structuredContent, isError };
  }
  const blocks = listed(value);
  const texts = blocks.filter(isTextBlock).map(({ text }) => text);
  if (texts.length > 0 && blocks.every((block) => isTextBlock(block) || MEDIA.test(typeOf(block)))) {
    return texts.length === 1 ? unwrapped(texts[0]) : { content: texts.map((text) => ({ type: "text", text })) };
  }
  const inner = isObject(value) && Object.keys(value).length === 1 ? value.result : undefined;
  return isMcpResult(inner) || embedded(inner) !== inner ? unwrapped(inner) : logged;
}

function isTextBlock(block: unknown): block is { readonly text: string } {
  if (!isObject(block) || typeOf(block) === "" || typeof block.text !== "string") return false;
  return blockText(block) !== undefined && Object.keys(block).every((key) => BLOCK_KEY.test(key));
}

function isMcpResult(value: unknown): value is Fields {
  if (!isObject(value) || !Array.isArray(value.content)) return false;
  const isBlock = (block: unknown): boolean => typeOf(block) === "text" || MEDIA.test(typeOf(block));
  return value.content.every(isBlock) && Object.keys(value).every((key) => MCP_KEY.test(key));
}
