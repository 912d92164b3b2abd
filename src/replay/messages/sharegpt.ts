import { z } from "zod";
import { isObject } from "../../core/index.js";
import { embedded, fromPython, textOf } from "./json.js";
import { Anything, call, type Fields, Id, idOf, listed, Name, type Part, shaped } from "./parts.js";
import { result } from "./results.js";

/** A tag opens a call if JSON follows it or it has a line to itself. Elsewhere the model only speaks of it. */
const OPENING = /<(?:tool_call|functioncall)>(?=\s*(?:[[{]|<function))|^<tool_call>$|^\[TOOL_CALLS\]/m;
const Call = z.object({ id: Id, name: Name, arguments: Anything, parameters: Anything });

/** A ShareGPT turn as a chat message. LLaMA-Factory and ms-swift give calls turns of their own. */
export function fromShareGpt(turn: Fields): Fields | undefined {
  const isShareGpt = typeof turn.from === "string" && "value" in turn;
  const [role, content] = isShareGpt ? [turn.from, turn.value] : [turn.role, turn.content];
  if (/^(function|tool)_call$/.test(idOf(role)) && content != null)
    return { role: "assistant", content: `<tool_call>\n${textOf(content)}\n</tool_call>` };
  return isShareGpt ? { ...turn, role, content } : undefined;
}

/** A model's text with its calls in `<tool_call>` tags, as Hermes and Qwen write them, or after Mistral's mark. */
export function taggedCalls(text: string): Part[] {
  const spoken = text.startsWith("<think>")
    ? text.slice(text.indexOf("</think>") + 1).replace(/^\/think>\s*/, "")
    : text;
  const [before = "", ...tagged] = spoken.split(OPENING);
  const calls = tagged.flatMap((rest) => listed(embedded(fromPython(upTo("</tool_call>", rest)))));
  return [
    { kind: "assistant", text: tagged.length > 0 ? before.trim() : before },
    ...calls.map((one) => {
      const { id, name, ...sent } = shaped(Call, one, "a <tool_call>");
      return call("ShareGPT", id, name, sent.arguments ?? sent.parameters ?? {});
    }),
  ];
}

/** The results in a text of `<tool_response>` tags. Undefined for any other content. */
export function taggedResults(content: unknown): Part[] | undefined {
  if (typeof content !== "string" || !/^\s*<tool_response>/.test(content)) return undefined;
  // A tag counts only at the start of a line or after another, since a result may quote one.
  const [, ...tagged] = content.trimStart().split(/(?<=^|\n|<\/tool_response>)<tool_response>/);
  return tagged.map((rest) => {
    const text = upTo("</tool_response>", rest);
    const value = embedded(fromPython(text));
    if (!isObject(value) || !("content" in value && ("name" in value || "tool_call_id" in value)))
      return result("", "", text);
    // The calls in these tags seldom have the id that their results give.
    return value.name ? result("", value.name, value.content) : result(idOf(value.tool_call_id), "", value.content);
  });
}

function upTo(tag: string, text: string): string {
  const end = text.lastIndexOf(tag);
  return (end < 0 ? text : text.slice(0, end)).trim();
}
