import { isObject, stringify } from "../core/index.js";
import { type RecordedCall, Unreadable } from "./recording.js";

type Fields = Record<string, unknown>;

/** What a message holds, in the terms that OpenAI's, Anthropic's and the AI SDK's forms share. */
export type Part =
  | { readonly kind: "user" | "assistant"; readonly text: string }
  | { readonly kind: "call"; readonly id: string; readonly tool: string; readonly args: unknown }
  | { readonly kind: "result"; readonly id: string; readonly tool: unknown; readonly ending: RecordedCall["ending"] }
  | { readonly kind: "gap"; readonly gap: "providerCalls" }
  /** The model is asked again. */
  | { readonly kind: "next_turn" };

const PROVIDER_CALL: Part = { kind: "gap", gap: "providerCalls" };
const CALL_NAME = /^(tool|function)[-_]?(calls?|use)$/i;

export function partsOf(message: Fields): Part[] {
  const body = message.parts ?? message.content;
  const blocks = (Array.isArray(body) ? body : [body]).filter(isObject);
  const parts = knownParts(message, body, blocks);
  // Passing over a call in silence would give its conversation a clean bill.
  if (!parts.some(({ kind }) => kind === "call" || kind === "gap") && !isResult(message)) {
    const name = [message, message.data, message.additional_kwargs, ...blocks].flatMap(callNamesIn)[0];
    if (name) throw new Unreadable(`a message holds a tool call (\`${name}\`) in a form that replay does not read.`);
  }
  return parts;
}

function isResult({ role }: Fields): boolean {
  return role === "tool" || role === "function";
}

function callNamesIn(holder: unknown): string[] {
  if (!isObject(holder)) return [];
  const filled = (value: unknown): boolean => isObject(value) || (Array.isArray(value) && value.length > 0);
  return [typeOf(holder), ...Object.keys(holder).filter((key) => filled(holder[key]))].filter((name) =>
    CALL_NAME.test(name),
  );
}

function knownParts(message: Fields, body: unknown, blocks: readonly Fields[]): Part[] {
  const { role } = message;
  if (role === undefined) return blockParts(message);
  if (role === "assistant") {
    const parts = assistantParts(body);
    // Some logs give each call twice: as a block, and in a list beside the blocks.
    const ids = new Set(parts.flatMap((part) => (part.kind === "call" ? part.id : [])));
    const listed = chatCalls(message).filter((part) => part.kind !== "call" || !ids.has(part.id));
    return [...parts, ...listed, ...(ids.size > 0 ? [] : invocationParts(message.toolInvocations))];
  }
  const results = blocks.flatMap(blockParts).filter((part) => part.kind === "result");
  if (role === "user") {
    const text = textIn(body);
    return results.length > 0 && text === "" ? results : [...results, { kind: "user", text }];
  }
  if (!isResult(message)) return [];
  if (message.tool_call_id === undefined && blocks.some((block) => typeOf(block).startsWith("tool"))) return results;
  return [result(message.tool_call_id, message.name, valueIn(body), message.status === "error")];
}

function assistantParts(body: unknown): Part[] {
  return (Array.isArray(body) ? body : [body]).flatMap((block): Part[] => {
    const text = textIn([block]);
    if (text !== "") return [{ kind: "assistant", text }];
    return isObject(block) ? blockParts(block) : [];
  });
}

function chatCalls({ tool_calls: calls, function_call: legacy }: Fields): Part[] {
  if (calls != null && !Array.isArray(calls)) throw new Unreadable("`tool_calls` is not a list.");
  return ((calls?.length ? calls : legacy == null ? [] : [legacy]) as unknown[]).map((entry) => {
    if (!isObject(entry)) throw new Unreadable("a tool call is not an object.");
    const body = [entry.function, entry.custom].find(isObject) ?? entry;
    return call(entry.id, body.name, body.arguments ?? body.args ?? body.input);
  });
}

/** The UI messages of AI SDK 4, which number the model's turns. */
function invocationParts(list: unknown): Part[] {
  return (Array.isArray(list) ? list.filter(isObject) : []).flatMap((one, at, all): Part[] =>
    at > 0 && one.step !== all[at - 1]?.step ? [{ kind: "next_turn" }, ...uiParts(one)] : uiParts(one),
  );
}

/** A content block, or an item of the Responses API. Tools that the provider runs never pass the guard. */
function blockParts(block: Fields): Part[] {
  if (block.providerExecuted === true) return block.type === "tool-result" ? [] : [PROVIDER_CALL];
  switch (block.type) {
    case "function_call":
    case "custom_tool_call":
      return [call(block.call_id ?? block.callId, block.name, block.arguments ?? block.input)];
    case "shell_call":
    case "local_shell_call":
    case "apply_patch_call":
    case "computer_call":
      return [
        call(block.call_id ?? block.callId, block.type.slice(0, -"_call".length), block.action ?? block.operation),
      ];
    case "shell_call_output":
    case "local_shell_call_output":
    case "apply_patch_call_output":
    case "computer_call_output":
      return [result(block.call_id ?? block.callId ?? block.id, undefined, block.output, block.status === "failed")];
    case "function_call_output":
    case "function_call_result":
    case "custom_tool_call_output":
      return [result(block.call_id ?? block.callId, block.name, valueIn(block.output))];
    case "tool_use":
      return [call(block.id, block.name, block.input)];
    case "tool_result": {
      if (block.status === "running") return [];
      const failed = block.is_error === true || block.status === "failed";
      return [result(block.tool_use_id, undefined, valueIn(block.content), failed)];
    }
    case "tool-call":
      return [call(block.toolCallId, block.toolName, block.input ?? block.args)];
    case "tool-result":
      return [sdkResult(block)];
    case "tool-error":
      return [result(block.toolCallId, block.toolName, block.error, true)];
    case "step-start":
      return [{ kind: "next_turn" }];
    case "tool-invocation":
      return isObject(block.toolInvocation) ? uiParts(block.toolInvocation) : [];
    default:
      if (/^(?!tool_call$)\w+_(call|tool_use)$/.test(typeOf(block))) return [PROVIDER_CALL];
      return typeof block.state === "string" && /^(tool-|dynamic-tool$)/.test(typeOf(block)) ? uiParts(block) : [];
  }
}

function sdkResult({ toolCallId: id, toolName: tool, output, result: older, isError }: Fields): Part {
  const type = typeOf(output);
  if (type === "execution-denied") return { kind: "result", id: idOf(id), tool, ending: { kind: "never_ran" } };
  if (!isObject(output) || !/^((error-)?(text|json)|content)$/.test(type)) {
    return result(id, tool, output ?? older, isError === true);
  }
  return result(id, tool, type === "content" ? valueIn(output.value) : output.value, type.startsWith("error"));
}

/** The AI SDK's UI messages keep a call and its result in one part. */
function uiParts(part: Fields): Part[] {
  const { toolCallId: id, state } = part;
  if (state === "input-streaming" || state === "partial-call") return [];
  const refused = state === "output-denied" || (isObject(part.approval) && part.approval.approved === false);
  const tool = part.toolName ?? typeOf(part).slice("tool-".length);
  const made = call(id, tool, part.input ?? part.rawInput ?? part.args);
  if (state === "output-available" || state === "result") return [made, result(id, tool, part.output ?? part.result)];
  if (state === "output-error") return [made, result(id, tool, part.errorText, true)];
  if (!refused && state !== "approval-requested") return [made];
  return [made, { kind: "result", id: idOf(id), tool, ending: { kind: "never_ran" } }];
}

function call(id: unknown, tool: unknown, args: unknown): Part {
  if (typeof tool !== "string") throw new Unreadable("a tool call has no name.");
  return { kind: "call", id: idOf(id), tool, args };
}

/** How the guard tells a model that a call was denied or held, or that its outcome is unknown. */
const NOT_RUN = /^\{"error":"\w+","message":"The call (did not run|waits for a person's approval, and has not run)\."/;
const IN_DOUBT = '{"error":"outcome_unknown",';

function result(id: unknown, tool: unknown, value: unknown, failed = false): Part {
  const text = typeof value === "string" ? value : isObject(value) && "error" in value ? stringify(value) : "";
  let ending: RecordedCall["ending"] = { kind: failed ? "failed" : "returned", result: value ?? null };
  if (NOT_RUN.test(text)) ending = { kind: "never_ran" };
  else if (text.startsWith(IN_DOUBT)) ending = { kind: "unknown" };
  return { kind: "result", id: idOf(id), tool, ending };
}

function typeOf(block: unknown): string {
  return isObject(block) && typeof block.type === "string" ? block.type : "";
}

export function idOf(id: unknown): string {
  return typeof id === "string" || typeof id === "number" ? String(id) : "";
}

const TEXT_TYPES: readonly unknown[] = ["text", "input_text", "output_text"];
const MEDIA = /^(input_)?(image|file|document|media|audio)/;

function isText(block: unknown): block is { text: string } {
  return isObject(block) && TEXT_TYPES.includes(block.type) && typeof block.text === "string";
}

function textIn(content: unknown): string {
  return (Array.isArray(content) ? content : [content])
    .flatMap((block) => (typeof block === "string" ? [block] : isText(block) ? [block.text] : []))
    .join("\n");
}

/** A result that is wrapped in content blocks is their text. Any other is itself. */
function valueIn(content: unknown): unknown {
  const blocks = Array.isArray(content) ? content : [content];
  const wrapped = blocks.every((block) => isText(block) || MEDIA.test(typeOf(block)));
  return wrapped && blocks.some(isText) ? textIn(content) : content;
}
