import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type StructuredTool, Tool } from "@langchain/core/tools";
import { NotSentError } from "../../conversation/index.js";
import { ConfigError, isObject, quote, type ToolContext } from "../../core/index.js";

export function isRunnable(tool: object): tool is StructuredTool {
  return "responseFormat" in tool && "schema" in tool && "invoke" in tool;
}

/** A provider's own tool may have only a type. */
export function nameOf(tool: object): string {
  const { name, type, function: declared } = tool as Record<string, unknown>;
  return String(name ?? (isObject(declared) ? declared.name : undefined) ?? type ?? Object.keys(tool)[0]);
}

const originals = new WeakMap<object, StructuredTool>();

/** Looks like the tool to a model and cannot run, so an agent that has lost the guard's middleware does nothing. */
export function standIn(given: StructuredTool): StructuredTool {
  const tool = originals.get(given) ?? given;
  const copy: StructuredTool = Object.create(tool);
  copy.invoke = async () => {
    const fix = "Give your other middleware to `wrap`, and its result to `createAgent`.";
    throw new ConfigError([{ message: `The tool ${quote(tool.name)} was called without its guard.`, fix }]);
  };
  originals.set(copy, tool);
  return copy;
}

/** LangGraph pauses, and hands over to a parent graph, by throwing. */
export function isSignalToGraph(error: unknown): boolean {
  return isObject(error) && error.is_bubble_up === true;
}

/** The graph's callbacks would stream a tool's own result, before the policy has withheld or redacted it. */
export const UNWATCHED: RunnableConfig = { callbacks: [] };

/** Runs a tool outside the graph's tool step. One that pauses has done nothing yet, as LangGraph requires. */
export async function runAlone(tool: object, args: unknown, { signal }: ToolContext, id: string): Promise<unknown> {
  try {
    return (await invokeChecked(tool as StructuredTool, id, args, { signal, ...UNWATCHED })).result;
  } catch (error) {
    throw isSignalToGraph(error) ? new NotSentError("The tool paused, where nobody could answer it.") : error;
  }
}

/** Invokes the tool on the checked value. Gives LangChain's `output`, a message or a command, and the policy's `result`. */
export async function invokeChecked(
  given: StructuredTool,
  id: string,
  args: unknown,
  config: RunnableConfig,
): Promise<{ output: unknown; result: unknown }> {
  const tool = originals.get(given) ?? given;
  const returned: unknown[] = [];
  const call: ToolCall = { type: "tool_call", id, name: tool.name, args: args as ToolCall["args"] };
  const output: unknown = await unparsing(tool, returned).invoke(call, config);
  const [value] = returned;
  const isPlain =
    tool.responseFormat === "content" && !(isObject(value) && (value === output || Symbol.asyncIterator in value));
  return { output, result: returned.length > 0 && isPlain ? value : resultIn(messageIn(output, id)) };
}

/** The tool with a schema that takes anything, since parsing again would apply a transform twice. */
function unparsing(tool: StructuredTool, returned: unknown[]): StructuredTool {
  // A plain `Tool` has its schema unwrap `{ input }` to a string.
  const schema = tool instanceof Tool ? tool.schema : {};
  if ("func" in tool && typeof tool.func === "function") {
    const { func } = tool;
    const noting = async (...args: unknown[]): Promise<unknown> => {
      returned.push(await func.apply(tool, args));
      return returned[0];
    };
    return Object.create(tool, { schema: { value: schema }, func: { value: noting } });
  }
  // A subclass may have private fields, which only the tool itself can reach.
  return new Proxy(tool, {
    get(target, key) {
      const value = key === "schema" ? schema : Reflect.get(target, key);
      return typeof value === "function" && !["invoke", "call", "constructor"].includes(String(key))
        ? value.bind(target)
        : value;
    },
  });
}

/** The message that answers a call, which may be inside a command. */
export function messageIn(output: unknown, id: string): Record<string, unknown> | undefined {
  const messages = isObject(output) && isObject(output.update) ? output.update.messages : output;
  return [messages].flat().find((item) => isObject(item) && item.tool_call_id === id) as
    | Record<string, unknown>
    | undefined;
}

/** LangChain's MCP tools spread a result over a message's status, content and artifact. This puts it together again. */
function resultIn(message: Record<string, unknown> | undefined): unknown {
  if (!message) return null;
  const { content, status, artifact } = message;
  const structured = [artifact].flat().find((item) => isObject(item) && item.type === "mcp_structured_content");
  if (typeof content === "string" && status !== "error" && !structured) return content;
  return {
    content: typeof content === "string" ? [{ type: "text", text: content }] : content,
    structuredContent: isObject(structured) ? structured.data : undefined,
    isError: status === "error",
  };
}

export function errorMessage({ name, id = "" }: Pick<ToolCall, "name" | "id">, content: string): ToolMessage {
  return new ToolMessage({ content, name, tool_call_id: id, status: "error" });
}
