import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import type { Tool, ToolContext } from "../../core/index.js";
import { isObject } from "../../core/index.js";

const running = new AsyncLocalStorage<ToolContext>();

/** Inside a guarded tool: its idempotency key, its signal and the conversation's context. Elsewhere, undefined. */
export function currentCall(): ToolContext | undefined {
  return running.getStore();
}

/** Prepares a framework's tool to be run by the guard, which may do so from another call's asynchronous context. */
export function asExecute(run: Tool["execute"]): Tool["execute"] {
  return AsyncResource.bind((args: unknown, context: ToolContext) => running.run(context, run, thaw(args), context));
}

/** Checked arguments are frozen, and a tool written for a framework may expect to change its own. */
function thaw(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(thaw);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, thaw(item)]));
}
