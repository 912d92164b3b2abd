import { z } from "zod";
import { isObject, quote } from "../../core/index.js";
import { Anything, call, type Fields, Id, Name, type Part, providerCall, shaped, textIn, Unreadable } from "./parts.js";
import { neverRan, result } from "./results.js";

const Parts = z.array(z.looseObject({ part_kind: z.string() }));
const Call = z.object({ tool_name: Name, tool_call_id: Id, args: Anything });
const Return = z.object({ tool_name: Id, tool_call_id: Id, content: Anything, outcome: z.string().default("success") });

export function isPydanticMessage({ parts }: Fields): boolean {
  return Array.isArray(parts) && parts.some((part) => isObject(part) && "part_kind" in part);
}

/** A `ModelRequest` or a `ModelResponse` of Pydantic AI. */
export function pydanticParts(message: Fields): Part[] {
  return shaped(Parts, message.parts, "a Pydantic AI message").flatMap((part): Part | Part[] => {
    switch (part.part_kind) {
      case "user-prompt":
        return { kind: "user", text: textIn(part.content) };
      case "text":
        return { kind: "assistant", text: textIn(part.content) };
      case "tool-call": {
        const { tool_call_id, tool_name, args } = shaped(Call, part, "a tool-call part");
        return call("Pydantic AI", tool_call_id, tool_name, args ?? {});
      }
      case "tool-return":
      case "retry-prompt": {
        const { tool_call_id: id, tool_name: tool, content, outcome } = shaped(Return, part, "a tool's result");
        // A retry prompt without a tool asks for another answer, and an interrupted call may have run.
        if (tool === "" || outcome === "interrupted") return [];
        if (outcome === "denied") return neverRan(id, tool);
        return result(id, tool, content, { failed: part.part_kind === "retry-prompt" || outcome !== "success" });
      }
      case "builtin-tool-call":
        return providerCall(part.tool_name);
      default:
        if (!("tool_name" in part) || part.part_kind === "builtin-tool-return") return [];
        throw new Unreadable(`a part of the kind ${quote(part.part_kind)} names a tool, and replay does not read it.`);
    }
  });
}
