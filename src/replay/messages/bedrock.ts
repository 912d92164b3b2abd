import { z } from "zod";
import { stringify } from "../../core/index.js";
import { Anything, call, type Fields, Id, Name, type Part, providerCall, shaped } from "./parts.js";
import { result } from "./results.js";

const ToolUse = z.object({ toolUseId: Id, name: Name, input: Anything, type: Anything });
const ToolResult = z.object({
  toolUseId: Id,
  content: z.array(z.object({ json: Anything, text: z.string().nullish() })),
  status: z.string().nullish(),
});

/** A content block of Bedrock's Converse API. */
export function bedrockBlock({ toolUse, toolResult }: Fields): Part[] | undefined {
  if (toolUse != null) {
    const { toolUseId, name, input, type } = shaped(ToolUse, toolUse, "a toolUse block");
    return [type === "server_tool_use" ? providerCall(name) : call("Bedrock", toolUseId, name, input)];
  }
  if (toolResult == null) return undefined;
  const { toolUseId, content, status } = shaped(ToolResult, toolResult, "a toolResult block");
  const texts = content.flatMap(({ json, text }) => (json == null ? (text ?? []) : stringify(json)));
  const blocks = texts.map((text) => ({ type: "text", text }));
  return [result(toolUseId, "", blocks, { failed: status === "error" })];
}
