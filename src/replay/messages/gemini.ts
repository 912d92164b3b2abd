import { z } from "zod";
import { isObject } from "../../core/index.js";
import { Anything, call, type Fields, Id, Name, type Part, providerCall, shaped } from "./parts.js";
import { result } from "./results.js";

const FunctionCall = z.object({ id: Id, name: Name, args: Anything });
const FunctionResponse = z.object({ id: Id, name: Id, response: Anything });

/** ADK asks the user for a confirmation or a credential by a call that no model made. */
const ADK_REQUEST = /^adk_request_/;
const CLI_FENCE = /^<untrusted_context>\n(.*)\n<\/untrusted_context>$/s;

/** A part of Gemini's `contents`, in JavaScript's spelling or Python's. */
export function geminiPart(part: Fields): Part[] | undefined {
  const [asked, answered] = [part.functionCall ?? part.function_call, part.functionResponse ?? part.function_response];
  if (asked != null) {
    const { id, name, args } = shaped(FunctionCall, asked, "a functionCall part");
    return ADK_REQUEST.test(name) ? [] : [call("Gemini", id, name, args ?? {})];
  }
  if (answered != null) {
    const { id, name, response } = shaped(FunctionResponse, answered, "a functionResponse part");
    return ADK_REQUEST.test(name) ? [] : [result(id, name, inside(response, name))];
  }
  return (part.executableCode ?? part.executable_code) ? [providerCall("code execution")] : undefined;
}

/** A response must be an object, so clients put other values under `output`, `result` or `content`. */
function inside(response: unknown, tool: string): unknown {
  if (!isObject(response)) return response;
  const [key = "", ...others] = Object.keys(response).filter((one) => one !== "name" || response.name !== tool);
  const wraps = key === "output" || key === "result" || (key === "content" && "name" in response);
  if (!wraps || others.length > 0) return response;
  const value = response[key];
  return typeof value === "string" ? (CLI_FENCE.exec(value)?.[1] ?? value) : value;
}

export function isAdkEvent(value: Fields): boolean {
  return (
    typeof value.author === "string" && ("invocationId" in value || "invocation_id" in value || "actions" in value)
  );
}
