import { fromNode, isObject, once, type ToolContext } from "../../core/index.js";

// No web standard carries a value across an `await`. An import of Node's way would keep the adapters out of other runtimes.
const storage = once(() => {
  const hooks = fromNode(() => process.getBuiltinModule("node:async_hooks"));
  return hooks && new hooks.AsyncLocalStorage<ToolContext>();
});
let starting: ToolContext | undefined;

/**
 * Inside a guarded tool: its idempotency key, its signal and the conversation's context. Elsewhere, undefined.
 * In a runtime without `AsyncLocalStorage`, call it before the tool's first `await`.
 */
export function currentCall(): ToolContext | undefined {
  return storage()?.getStore() ?? starting;
}

/** Starts a framework's tool so that it can read `currentCall()`, with arguments that it may change. */
export function startTool<T>(args: unknown, context: ToolContext, run: (args: unknown) => T): T {
  const [outer, running] = [starting, storage()];
  starting = context;
  try {
    return running ? running.run(context, run, thaw(args)) : run(thaw(args));
  } finally {
    starting = outer;
  }
}

function thaw(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(thaw);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, thaw(item)]));
}
