import { z } from "zod";
import { isObject } from "../../core/index.js";
import { embedded } from "./json.js";
import {
  Anything,
  type CallPart,
  call,
  type Fields,
  Id,
  idOf,
  Name,
  type Part,
  providerCall,
  shaped,
} from "./parts.js";
import { result } from "./results.js";

const RESPONSES = "OpenAI Responses";

const Calls = z.array(z.looseObject({ id: Id }));
const ChatCall = z.object({ name: Name, arguments: Anything, args: Anything, input: Anything });
const ItemCall = z.object({ name: Name, namespace: z.string().nullish(), arguments: Anything, input: Anything });

/** The calls that a chat message lists beside its content. LangChain and Ollama leave out the `function` level. */
export function chatCalls({ tool_calls, toolCalls, function_call }: Fields): CallPart[] {
  // Mistral's and Cohere's JavaScript clients write the same list in camel case.
  const inCamelCase = Array.isArray(toolCalls) && isObject(toolCalls[0]?.function) && toolCalls;
  const listed = shaped(Calls, embedded(tool_calls || inCamelCase || []) ?? [], "`tool_calls`");
  const calls = listed.length === 0 && isObject(function_call) ? [{ id: "", function: function_call }] : listed;
  return calls.map((entry: Fields & { id: string }) => {
    const body = shaped(
      ChatCall,
      [entry.function, entry.custom].find(isObject) ?? { name: entry.toolName, ...entry },
      "a tool call",
    );
    return call(
      "OpenAI chat",
      entry.id || idOf(entry.toolCallId),
      body.name,
      body.arguments ?? body.args ?? body.input,
    );
  });
}

/** Items that have no role. */
export const ITEM_TYPE =
  /^(message|reasoning|(context_)?compaction|item_reference|tool_search_output|\w+_call(_output|_result)?|mcp_\w+)$/;

/** An item of the Responses API, as OpenAI and its Agents SDKs write it. */
export function responsesItem(item: Fields): Part[] | undefined {
  const { type } = item;
  if (typeof type !== "string" || type === "tool_call" || !ITEM_TYPE.test(type)) return undefined;
  const id = shaped(Id, item.call_id ?? item.callId ?? item.id, `the id of a ${type}`);
  if (type === "function_call" || type === "custom_tool_call") {
    const { name, namespace, ...sent } = shaped(ItemCall, item, `a ${type}`);
    const tool = namespace ? `${namespace.replace(/__$/, "")}__${name}` : name;
    return [call(RESPONSES, id, tool, sent.arguments ?? sent.input)];
  }
  // The provider defines these tools, and the application runs them.
  const [, builtIn] = /^(shell|local_shell|apply_patch|computer)_call$/.exec(type) ?? [];
  if (builtIn) return [call(RESPONSES, id, builtIn, item.action ?? item.actions ?? item.operation)];
  if (/^(function|custom_tool|shell|local_shell|apply_patch|computer)_call_(output|result)$/.test(type)) {
    return [result(id, item.name, item.output, { failed: item.status === "failed" })];
  }
  return type.endsWith("_call") ? [providerCall(item.name ?? type)] : [];
}
