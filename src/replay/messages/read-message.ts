import { isObject, quote } from "../../core/index.js";
import { aiSdkPart, toolInvocations } from "./ai-sdk.js";
import { anthropicBlock } from "./anthropic.js";
import { bedrockBlock } from "./bedrock.js";
import { geminiPart, isAdkEvent } from "./gemini.js";
import { genAiPart } from "./gen-ai.js";
import { embedded } from "./json.js";
import { fromLangChain } from "./langchain.js";
import { chatCalls, ITEM_TYPE, responsesItem } from "./openai.js";
import {
  blockText,
  type Fields,
  idOf,
  listed,
  type Message,
  type Part,
  refuseCallInText,
  refuseUnreadCall,
  textIn,
  typeOf,
  Unreadable,
} from "./parts.js";
import { isPydanticMessage, pydanticParts } from "./pydantic-ai.js";
import { result } from "./results.js";
import { fromShareGpt, taggedCalls, taggedResults } from "./sharegpt.js";
import { timeOf } from "./time.js";

const BLOCK_READERS = [anthropicBlock, aiSdkPart, genAiPart, responsesItem, bedrockBlock, geminiPart];

const USER = /^(user|human|customer)$/i;
const MODEL = /^(assistant|model|ai|gpt|bot|chatbot|agent)$/i;
const TOOL = /^(tool|function|ipython|observation|(tool|function)[-_]?(result|response))$/i;
const INSTRUCTIONS = /^(system|developer)$/i;
/** A table of messages keeps a whole message, or its content blocks, as JSON text. */
const PACKED =
  /^\s*(\{.*"(role"|format": ?2)|\[\s*\{.*"(type": ?"(text|tool[-_]\w+|reasoning|thinking)|tool(Call|Use)Id|function_?(Call|Response))")/is;

export function isMessage(value: unknown): value is Fields {
  if (!isObject(value) || "messages" in value) return false;
  if (typeof value.role === "string" || ITEM_TYPE.test(typeOf(value)) || Array.isArray(value.parts)) return true;
  return isAdkEvent(value) || (fromLangChain(value) ?? fromShareGpt(value)) !== undefined;
}

/** A message of any family, in the plain form. Throws `Unreadable`. */
export function readMessage(value: Fields): Message {
  const at = timeOf(value);
  if (isPydanticMessage(value)) {
    return { id: "", at: at ?? timeOf(listed(value.parts)[0]), parts: pydanticParts(value) };
  }
  const [message, format] = asChatMessage(value);
  const parts = partsOf(message)
    .filter((part) => part.kind !== "assistant" || part.text.trim() !== "")
    .map((part) => (format && part.kind === "call" ? { ...part, format } : part));
  return { id: idOf(message.id), at, parts };
}

/** The message with a `role` and its content, and its format if the wrapper gives that away. */
function asChatMessage(value: Fields): [message: Fields, format?: string] {
  const langChain = fromLangChain(value);
  if (langChain) return [langChain, "LangChain"];
  if (isAdkEvent(value)) {
    const content = embedded(value.content);
    // A partial event is a piece of a stream, which a whole event repeats.
    const parts = isObject(content) && value.partial !== true ? content.parts : [];
    return [{ id: value.id, role: value.author === "user" ? "user" : "model", parts }, "Google ADK"];
  }
  const isPacked = typeof value.content === "string" && PACKED.test(value.content);
  const content = isPacked ? embedded(value.content) : value.content;
  if (isObject(content) && content.role === value.role && "role" in value)
    return asChatMessage({ ...value, content: undefined, ...content });
  // A tool's result may look like content blocks, and has a reader of its own.
  if (value.tool_call_id || value.toolCallId) return [value];
  if (isObject(content) && Array.isArray(content.parts))
    return [{ ...content, id: value.id, role: value.role }, "Mastra"];
  return [fromShareGpt(value) ?? (isPacked && Array.isArray(content) ? { ...value, content } : value)];
}

function partsOf(message: Fields): Part[] {
  const body = embedded(message.parts) ?? message.content;
  // Gemini lets a message leave out its role.
  const role = idOf(message.role).trim() || (body != null && message.type === undefined ? "user" : "");
  if (role === "" && isKnownBlock(message)) return blockParts(message);
  if (MODEL.test(role)) return modelParts(message, body);
  const callId = idOf(message.tool_call_id ?? message.toolCallId);
  if (TOOL.test(role) || callId !== "") return toolParts(message, body, callId);
  const isUnknown = role !== "" && !USER.test(role) && !INSTRUCTIONS.test(role);
  if (isUnknown && (listed(embedded(message.tool_calls)).some(isObject) || textIn(body).includes("<tool_call>"))) {
    throw new Unreadable(`a message with the role ${quote(role)} holds tool calls. A model's role is "assistant".`);
  }
  refuseUnreadCall({ ...message, content: undefined, parts: undefined }, role === "" ? 5 : 2);
  if (INSTRUCTIONS.test(role)) return [];
  const parts = taggedResults(body) ?? listed(body).flatMap(blockParts);
  if (!USER.test(role)) return [...parts, { kind: "note", note: "unknownRole", detail: role || typeOf(message) }];
  const text = taggedResults(body) ? "" : textIn(body);
  const answersOnly = text === "" && listed(body).some((block) => !isObject(block) || isKnownBlock(block));
  return answersOnly ? parts : [...parts, { kind: "user", text }];
}

function isKnownBlock(block: Fields): boolean {
  return BLOCK_READERS.some((read) => read(block) !== undefined);
}

function modelParts(message: Fields, body: unknown): Part[] {
  const calls =
    [message, message.additional_kwargs]
      .filter(isObject)
      .map(chatCalls)
      .find((some) => some.length > 0) ?? [];
  const ids = new Set(calls.map(({ id }) => id));
  const inBody = listed(body).flatMap((block): Part[] => {
    const text = blockText(block);
    if (text === undefined) return blockParts(block);
    // A model that has blocks for its calls may still write about the tags.
    const mayBeTagged = typeof body === "string" || /^\s*<(think|tool_call)>/.test(text);
    return mayBeTagged && calls.length === 0 ? taggedCalls(text) : [{ kind: "assistant", text }];
  });
  // Some logs give each call twice: as a block, and in a list beside the blocks.
  const parts = [
    ...inBody.filter((part) => part.kind !== "call" || !(ids.has(part.id) || (ids.size > 0 && part.id === ""))),
    ...calls,
  ];
  if (parts.some(({ kind }) => kind === "call" || kind === "note")) return parts;
  const { toolInvocations: invocations, content: _, parts: __, ...rest } = message;
  refuseUnreadCall(rest, 2);
  refuseCallInText(body);
  return [...toolInvocations(embedded(invocations)), ...parts];
}

function toolParts(message: Fields, body: unknown, callId: string): Part[] {
  // Langfuse lists the tools that a model was offered among its messages.
  if (typeOf(body) === "function" && callId === "") return [];
  const blocks = listed(body).filter(isObject);
  if (callId === "" && blocks.some(isKnownBlock)) return blocks.flatMap(blockParts);
  const failed = message.status === "error" || message.is_error === true || message.isError === true;
  const tool = message.name ?? message.tool_name ?? message.toolName;
  return taggedResults(body) ?? [result(callId, tool, body, { failed })];
}

function blockParts(block: unknown): Part[] {
  if (!isObject(block)) return [];
  for (const read of BLOCK_READERS) {
    const parts = read(block);
    if (parts) return parts;
  }
  // An application's own `data-` parts may describe calls that have parts of their own.
  refuseUnreadCall(block, typeOf(block).startsWith("data-") ? 1 : 4);
  return [];
}
