import { z } from "zod";
import { Anything, call, type Fields, Id, Name, type Part, providerCall, shaped, typeOf } from "./parts.js";
import { result } from "./results.js";

const ToolUse = z.object({ id: Id, name: Name, input: Anything });
const ToolResult = z.object({ tool_use_id: Id, content: Anything, is_error: z.boolean().nullish() });

/** A content block of Anthropic's Messages API. */
export function anthropicBlock(block: Fields): Part[] | undefined {
  if (block.type === "tool_use") {
    const { id, name, input } = shaped(ToolUse, block, "a tool_use block");
    return [call("Anthropic", id, name, input)];
  }
  if (block.type === "tool_result") {
    const { tool_use_id, content, is_error } = shaped(ToolResult, block, "a tool_result block");
    const failed = is_error === true || block.status === "failed";
    return block.status === "running" ? [] : [result(tool_use_id, "", content, { failed })];
  }
  return typeOf(block).endsWith("_tool_use") ? [providerCall(block.name)] : undefined;
}
