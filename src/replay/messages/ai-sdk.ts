import { z } from "zod";
import { isObject } from "../../core/index.js";
import { Anything, call, type Fields, Id, listed, Name, type Part, providerCall, shaped, typeOf } from "./parts.js";
import { neverRan, result } from "./results.js";

const FORMAT = "AI SDK";

const Call = z.object({ toolCallId: Id, toolName: Name, input: Anything, rawInput: Anything, args: Anything });
const Result = z.object({ toolCallId: Id, toolName: Id, output: Anything, result: Anything, isError: Anything });
const Progress = z.object({
  state: z.enum([
    "input-streaming",
    "input-available",
    "approval-requested",
    "approval-responded",
    "output-available",
    "output-error",
    "output-denied",
    "partial-call",
    "call",
    "result",
  ]),
});

/** A part of the AI SDK's model messages or UI messages, from version 4 on. Mastra stores the same parts. */
export function aiSdkPart(part: Fields): Part[] | undefined {
  // The SDK's telemetry leaves out a call's type.
  const type =
    typeOf(part) ||
    ("toolName" in part && ("input" in part || "args" in part) && !("state" in part) ? "tool-call" : "");
  if (type === "step-start") return [{ kind: "next_turn" }];
  if (!type.startsWith("tool-") && type !== "dynamic-tool") return undefined;
  if (part.providerExecuted === true) return type === "tool-result" ? [] : [providerCall(part.toolName ?? type)];
  if (isObject(part.toolInvocation)) return uiPart(part.toolInvocation);
  if (typeof part.state === "string") return uiPart({ toolName: type.slice("tool-".length), ...part });
  if (type === "tool-call") return [callOf(part)];
  if (type === "tool-error") return [resultOf({ ...part, output: part.error, isError: true })];
  if (type === "tool-result") return [resultOf(part)];
  return type.startsWith("tool-approval-") ? [] : undefined;
}

/** The `toolInvocations` of AI SDK 4, which number the model's turns. */
export function toolInvocations(list: unknown): Part[] {
  const all = listed(list).filter(isObject);
  return all.flatMap((one, at): Part[] =>
    at > 0 && one.step !== all[at - 1]?.step ? [{ kind: "next_turn" }, ...uiPart(one)] : uiPart(one),
  );
}

function callOf(part: Fields): Extract<Part, { kind: "call" }> {
  const { toolCallId, toolName, input, rawInput, args } = shaped(Call, part, "a tool call");
  return call(FORMAT, toolCallId, toolName, input ?? rawInput ?? args);
}

function resultOf(part: Fields): Part {
  const { toolCallId: id, toolName: tool, output, result: older, isError } = shaped(Result, part, "a tool result");
  const type = typeOf(output);
  if (type === "execution-denied") return neverRan(id, tool);
  const typed = isObject(output) && "value" in output && /^((error-)?(text|json)|content)$/.test(type);
  const failed = isError === true || (typed && type.startsWith("error"));
  return result(id, tool, typed ? output.value : (output ?? older), { failed });
}

/** A UI message keeps a call and its result in one part. */
function uiPart(part: Fields): Part[] {
  const { state } = shaped(Progress, part, "a tool part");
  if (state === "input-streaming" || state === "partial-call") return [];
  const made = callOf(part);
  if (state === "output-error") return [made, result(made.id, made.tool, part.errorText, { failed: true })];
  if ((state === "output-available" || state === "result") && part.preliminary !== true) {
    return [made, result(made.id, made.tool, part.output ?? part.result, { failed: part.isError === true })];
  }
  const refused = state === "output-denied" || (isObject(part.approval) && part.approval.approved === false);
  return refused || state === "approval-requested" ? [made, neverRan(made.id, made.tool)] : [made];
}
