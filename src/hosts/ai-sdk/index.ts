import {
  asSchema,
  type convertToModelMessages,
  type FlexibleSchema,
  gateway,
  type LanguageModel,
  type ModelMessage,
  type ToolSet,
  type UIMessage,
} from "ai";
import type { JsonSchema, Schema } from "../../core/index.js";
import {
  type AdapterConversation,
  type AdapterGuard,
  type AdapterOptions,
  checkAdapterOptions,
  createAdapter,
  isStandard,
  issuesOf,
  type Session,
  Turn,
  type WrapOptions,
  withValidator,
} from "../adapter/index.js";
import { guardModel, type Model, type Wrapped } from "../language-model/index.js";
import { prepareMessages } from "./messages.js";
import { guardTool, runAlone } from "./tool.js";

export {
  type AdapterGuard,
  type AdapterOptions,
  currentCall,
  RunStoppedError,
  type WrapOptions,
} from "../adapter/index.js";

export interface AiSdkConversation extends AdapterConversation {
  /** The model and the tools for one turn, to spread into `generateText`, `streamText` or `ToolLoopAgent`. */
  wrap<Tools extends ToolSet>(
    settings: { readonly model: LanguageModel; readonly tools: Tools },
    options?: WrapOptions,
  ): { model: Exclude<LanguageModel, string>; tools: Tools };
  /**
   * A history as the wrapped model takes it, in place of `convertToModelMessages`. It keeps the ids of the user's
   * messages, and lets a turn go on while a call has no result.
   */
  messages(
    history: readonly UIMessage[] | readonly ModelMessage[],
    options?: Parameters<typeof convertToModelMessages>[1],
  ): Promise<ModelMessage[]>;
}

type Named = [name: string, tool: ToolSet[string]];

/** Checks the policy against an AI SDK tool set. Throws `ConfigError` with every problem. */
export function guardTools(options: AdapterOptions<ToolSet>): AdapterGuard<AiSdkConversation> {
  checkAdapterOptions(options);
  return createAdapter<Named, Pick<AiSdkConversation, "wrap" | "messages">>(
    { ...options, tools: Object.entries(options.tools) },
    {
      name: "ai-sdk",
      nameOf: ([name]) => name,
      obstacleOf,
      read: ([name, { inputSchema, outputSchema }]) => ({
        name,
        input: schemaOf(inputSchema) as Schema,
        output: outputSchema && schemaOf(outputSchema),
      }),
      run: ([, tool], args, { signal }, toolCallId) => runAlone(tool, args, { toolCallId, abortSignal: signal }),
      methods: (session) => ({
        wrap: (settings, wrapping) => wrap(session, settings, wrapping),
        messages: (history, converting) => prepareMessages(session.conversation, history, converting),
      }),
    },
  );
}

function wrap<Tools extends ToolSet>(
  session: Session<Named>,
  settings: { readonly model: LanguageModel; readonly tools: Tools },
  options: WrapOptions | undefined,
): { model: Exclude<LanguageModel, string>; tools: Tools } {
  const given = new Map(Object.entries(settings.tools));
  const { experimental_context, toolsContext } = settings as { experimental_context?: unknown; toolsContext?: ToolSet };
  const turn = new Turn(session, options, (name, args, context, toolCallId) => {
    const tool = given.get(name);
    const known = { toolCallId, abortSignal: context.signal, experimental_context, context: toolsContext?.[name] };
    return tool?.execute ? runAlone(tool, args, known) : session.runGuardsTool(name, args, context, toolCallId);
  });
  const wrapped: Wrapped = { turn, tools: given, guarded: new WeakSet(), refusals: new Map() };
  const tools = session.guardAll(given, ([name, tool]) => [name, guardTool(wrapped, name, tool)]);
  const provider = globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway;
  const model = typeof settings.model === "string" ? provider.languageModel(settings.model) : settings.model;
  return { ...settings, model: guardModel(wrapped, model as Model), tools: Object.fromEntries(tools) as Tools };
}

function obstacleOf([, { execute, inputSchema }]: Named): string | undefined {
  if (!execute) return "it has no `execute`, so its provider or a client runs it";
  return schemaOf(inputSchema) ? undefined : "its JSON Schema is a promise";
}

function schemaOf(flexible: FlexibleSchema<unknown>): Schema | undefined {
  if (isStandard(flexible)) return flexible;
  const { jsonSchema, validate } = asSchema(flexible);
  if ("then" in jsonSchema && typeof jsonSchema.then === "function") return undefined;
  if (!validate) return jsonSchema as JsonSchema;
  return withValidator(jsonSchema as JsonSchema, async (value) => {
    const result = await validate(value);
    return result.success ? { value: result.value } : issuesOf(result.error);
  });
}
