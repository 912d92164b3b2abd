import { z } from "zod";
import { Anything, call, type Fields, Id, Name, type Part, shaped } from "./parts.js";
import { result } from "./results.js";

const Call = z.object({ id: Id, name: Name, arguments: Anything, args: Anything });
const Response = z.object({ id: Id, name: Id, response: Anything, result: Anything });

/** A part of OpenTelemetry's GenAI messages. LangChain's standard `tool_call` block differs only in `args`. */
export function genAiPart(part: Fields): Part[] | undefined {
  if (part.type === "tool_call" || part.type === "invalid_tool_call") {
    const { id, name, ...sent } = shaped(Call, part, "a tool_call part");
    return [call("OpenTelemetry", id, name, sent.arguments ?? sent.args)];
  }
  if (part.type !== "tool_call_response") return undefined;
  const { id, name, ...given } = shaped(Response, part, "a tool_call_response part");
  return [result(id, name, given.response ?? given.result)];
}
