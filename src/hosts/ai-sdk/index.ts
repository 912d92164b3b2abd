import { asSchema, type FlexibleSchema, type LanguageModel, type ToolSet } from "ai";
import type { JsonSchema, Schema } from "../../core/index.js";
import { ConfigError } from "../../core/index.js";
import { cannotGuard, checkOptions, createAdapter, type Session, type ToolReading } from "../adapter/adapter.js";
import { isStandard, issuesOf, withValidator } from "../adapter/schemas.js";
import type { AdapterConversation, AdapterGuard, AdapterOptions, WrapOptions } from "../adapter/types.js";
import { guardModel, type Step } from "./model.js";
import { guardTool } from "./tool.js";

export { currentCall } from "../adapter/current-call.js";
export type { AdapterGuard, AdapterOptions, WrapOptions } from "../adapter/types.js";

export interface AiSdkConversation extends AdapterConversation {
  /** The model and the tools for one turn, to spread into `generateText`, `streamText` or `ToolLoopAgent`. */
  wrap<Tools extends ToolSet>(
    settings: { readonly model: LanguageModel; readonly tools: Tools },
    options?: WrapOptions,
  ): { model: Exclude<LanguageModel, string>; tools: Tools };
}

const NO_EXECUTE = "it has no `execute`, so its provider or a client runs it";

/** Checks the policy against an AI SDK tool set. Throws `ConfigError` with every problem. */
export function guardTools(options: AdapterOptions<ToolSet>): AdapterGuard<AiSdkConversation> {
  checkOptions(options);
  const tools = Object.entries(options.tools);
  const open = createAdapter("the AI SDK adapter", { ...options, tools }, ([name]) => name, readTool);
  return {
    open(opening) {
      const session = open(opening);
      return { ...session.conversation, wrap: (settings, wrapping) => wrap(session, settings, wrapping) };
    },
  };
}

function wrap<Tools extends ToolSet>(
  session: Session,
  settings: { readonly model: LanguageModel; readonly tools: Tools },
  { approver }: WrapOptions = {},
): { model: Exclude<LanguageModel, string>; tools: Tools } {
  const step: Step = { session, approver, guarded: new WeakSet(), refusals: new Map(), ran: false, paused: false };
  const tools = Object.entries(settings.tools).flatMap(([name, tool]) => {
    const treatment = session.treatmentOf(name);
    if (treatment !== "guard") return treatment === "pass" ? [[name, tool]] : [];
    if (!tool.execute) throw new ConfigError([cannotGuard(name, NO_EXECUTE)]);
    return [[name, guardTool(step, name, tool)]];
  });
  return { ...settings, model: guardModel(step, settings.model), tools: Object.fromEntries(tools) };
}

function readTool([name, tool]: [string, ToolSet[string]]): ToolReading {
  if (!tool.execute) return { name, obstacle: NO_EXECUTE };
  const input = schemaOf(tool.inputSchema);
  if (!input) return { name, obstacle: "its JSON Schema is a promise" };
  return { name, input, output: tool.outputSchema && schemaOf(tool.outputSchema) };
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
