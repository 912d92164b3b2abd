import { Tool } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { interopSafeParseAsync, isInteropZodSchema } from "@langchain/core/utils/types";
import type { CreateAgentParams } from "langchain";
import type { JsonSchema } from "../../core/index.js";
import { ConfigError } from "../../core/index.js";
import { cannotGuard, checkOptions, createAdapter, type ToolReading } from "../adapter/adapter.js";
import { isStandard, issuesOf, withValidator } from "../adapter/schemas.js";
import type { AdapterConversation, AdapterGuard, AdapterOptions, WrapOptions } from "../adapter/types.js";
import { guardMiddleware, type Thread } from "./middleware.js";
import { isRunnable, nameOf, standIn } from "./tool.js";

export { currentCall } from "../adapter/current-call.js";
export type { AdapterGuard, AdapterOptions, WrapOptions } from "../adapter/types.js";

type Tools = NonNullable<CreateAgentParams["tools"]>;

export interface LangChainConversation extends AdapterConversation {
  /** The same parameters for `createAgent`, with the guard as their last middleware. */
  wrap<const Params extends { readonly tools: Tools; readonly middleware?: readonly object[] | undefined }>(
    params: Params,
    options?: WrapOptions,
  ): Params;
}

const NOT_RUNNABLE = "it was not made with `tool()` or `StructuredTool`";

/** Checks the policy against LangChain tools. Throws `ConfigError` with every problem. */
export function guardTools(options: AdapterOptions<Readonly<Tools>>): AdapterGuard<LangChainConversation> {
  checkOptions(options);
  const open = createAdapter<object>("the LangChain adapter", options, nameOf, readTool);
  return {
    open(opening) {
      const session = open(opening);
      const thread: Thread = { id: undefined };
      const wrap: LangChainConversation["wrap"] = (params, { approver } = {}) => {
        const tools = params.tools.flatMap((tool): object[] => {
          const treatment = session.treatmentOf(nameOf(tool));
          if (treatment !== "guard") return treatment === "pass" ? [tool] : [];
          if (!isRunnable(tool)) throw new ConfigError([cannotGuard(nameOf(tool), NOT_RUNNABLE)]);
          return [standIn(tool)];
        });
        const middleware = [...(params.middleware ?? []), guardMiddleware(session, thread, approver)];
        return { ...params, tools, middleware };
      };
      return { ...session.conversation, wrap };
    },
  };
}

function readTool(tool: object): ToolReading {
  const name = nameOf(tool);
  if (!isRunnable(tool)) return { name, obstacle: NOT_RUNNABLE };
  const { schema } = tool;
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
