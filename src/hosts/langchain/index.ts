import { type StructuredTool, Tool } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import type { CreateAgentParams } from "langchain";
import type { JsonSchema } from "../../core/index.js";
import {
  type AdapterConversation,
  type AdapterGuard,
  type AdapterOptions,
  createAdapter,
  isStandard,
  issuesOf,
  type Session,
  type ToolReading,
  Turn,
  type WrapOptions,
  withValidator,
} from "../adapter/index.js";
import { guardMiddleware, type Thread } from "./middleware.js";
import { isRunnable, nameOf, runAlone, standIn } from "./tool.js";

export {
  type AdapterGuard,
  type AdapterOptions,
  currentCall,
  RunStoppedError,
  type WrapOptions,
} from "../adapter/index.js";

type Tools = NonNullable<CreateAgentParams["tools"]>;

export interface LangChainConversation extends AdapterConversation {
  /** The same parameters for `createAgent`, with the guard as their last middleware. */
  wrap<const Params extends { readonly tools: Tools; readonly middleware?: readonly object[] | undefined }>(
    params: Params,
    options?: WrapOptions,
  ): Params;
}

/** Checks the policy against LangChain tools. Throws `ConfigError` with every problem. */
export function guardTools(options: AdapterOptions<Readonly<Tools>>): AdapterGuard<LangChainConversation> {
  return createAdapter<object, Pick<LangChainConversation, "wrap">>(options, {
    name: "langchain",
    nameOf,
    obstacleOf: (tool) => (isRunnable(tool) ? undefined : "it was not made with `tool()` or `StructuredTool`"),
    read: (tool) => readTool(tool as StructuredTool),
    run: runAlone,
    methods: (session) => ({ wrap: wrapper(session) }),
  });
}

function wrapper(session: Session<object>): LangChainConversation["wrap"] {
  const thread: Thread = { id: undefined };
  return (params, options) => {
    const turn = new Turn(session, options, (name, ...call) => {
      const tool = params.tools.find((one) => nameOf(one) === name);
      return tool ? runAlone(tool, ...call) : session.runGuardsTool(name, ...call);
    });
    const tools = session.guardAll(params.tools, (tool) => standIn(tool as StructuredTool));
    return { ...params, tools, middleware: [...(params.middleware ?? []), guardMiddleware(turn, thread)] };
  };
}

function readTool(tool: StructuredTool): ToolReading {
  const { name, schema } = tool;
  if (isStandard(schema)) return { name, input: schema };
  const json = toJsonSchema(schema) as JsonSchema;
  // A plain `Tool` takes `{ input }` and unwraps it to a string, which a rule could not name.
  if (tool instanceof Tool || !isInteropZodSchema(schema)) return { name, input: json };
  const input = withValidator(json, async (value) => {
    const result = await interopSafeParseAsync(schema, value);
    return result.success ? { value: result.data } : issuesOf(result.error);
  });
  return { name, input };
}
