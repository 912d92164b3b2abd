import type { ToolCall } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type StructuredTool, Tool } from "@langchain/core/tools";
import { ConfigError, isObject, quote } from "../../core/index.js";

/** `_call` is protected, and is the one place that sees a result before LangChain prints it. */
export type Runnable = Omit<StructuredTool, "_call"> & { _call(args: unknown, ...rest: unknown[]): unknown };

export function isRunnable(tool: object): tool is Runnable {
  return "_call" in tool && typeof tool._call === "function";
}

/** A provider's own tool may have only a type. */
export function nameOf(tool: object): string {
  const { name, type, function: declared } = tool as Record<string, unknown>;
  return String(name ?? (isObject(declared) ? declared.name : undefined) ?? type ?? Object.keys(tool)[0]);
}

const originals = new WeakMap<object, Runnable>();

/** Looks like the tool to a model and cannot run, so an agent that has lost the guard's middleware does nothing. */
export function standIn(given: Runnable): Runnable {
  const tool = originalOf(given);
  const copy: Runnable = Object.create(tool);
  copy._call = () => {
    const fix = "Give your other middleware to `wrap`, and its result to `createAgent`.";
    throw new ConfigError([{ message: `The tool ${quote(tool.name)} was called without its guard.`, fix }]);
  };
  originals.set(copy, tool);
  return copy;
}

export function originalOf(tool: Runnable): Runnable {
  return originals.get(tool) ?? tool;
}

export interface Invoked {
  /** What LangChain makes of the result: a message or a command. */
  readonly output: unknown;
  /** What the policy reads. */
  readonly result: unknown;
}

/** Invokes the tool, with its callbacks, on the checked value. Parsing that again would apply a transform twice. */
export async function invokeChecked(
  tool: Runnable,
  call: ToolCall,
  args: unknown,
  config: RunnableConfig,
): Promise<Invoked> {
  const unwraps = tool instanceof Tool;
  let returned: unknown;
  const direct: Runnable = Object.create(tool, unwraps ? {} : { schema: { value: {} } });
  direct._call = async (parsed, ...rest) => {
    returned = await tool._call(unwraps ? parsed : args, ...rest);
    return returned;
  };
  const output: unknown = await direct.invoke(unwraps ? { ...call, args: args as ToolCall["args"] } : call, config);
  const pair = tool.responseFormat === "content_and_artifact" && Array.isArray(returned) ? returned : undefined;
  return { output, result: resultOf(pair ? pair[0] : returned, output, call.id) };
}

/** A tool that returns a generator, a message or a command has its result in a message. */
function resultOf(returned: unknown, output: unknown, id: string | undefined): unknown {
  if (!isObject(returned) || !(Symbol.asyncIterator in returned || returned.lc_direct_tool_output)) return returned;
  const update = isObject(output) && isObject(output.update) ? output.update.messages : [output];
  const message = [update].flat().find((item) => isObject(item) && item.tool_call_id === id);
  if (!isObject(message)) return null;
  return message.status === "error" ? { error: "tool_error", message: message.content } : message.content;
}
