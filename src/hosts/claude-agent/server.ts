import { createSdkMcpServer } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import { type Outcome, type Schema, type ToolContext, wireSchema } from "../../core/index.js";
import { isMcpResult } from "../../decide/index.js";
import { isStandard, type ToolReading, toldOf, withValidator } from "../adapter/index.js";
import type { Hooks } from "./hooks.js";
import type { ClaudeTool } from "./types.js";

// A hook cannot time a tool out, or keep what it throws from the model. So the guard serves the tools that it can run.

export function isOwn(tool: ClaudeTool): boolean {
  return "handler" in tool || tool.execute !== undefined;
}

export function readTool(tool: ClaudeTool): ToolReading {
  if (!("handler" in tool)) return isOwn(tool) ? tool : { ...tool, input: withoutTransforms(tool.input) };
  const { name, description, inputSchema } = tool;
  return { name, description, input: ("~standard" in inputSchema ? inputSchema : z.object(inputSchema)) as Schema };
}

/** A tool that Claude Code runs applies its own transforms, so it must not be given a value that has had them. */
function withoutTransforms(schema: Schema): Schema {
  if (!isStandard(schema)) return schema;
  const { jsonSchema, validate } = schema["~standard"];
  return withValidator(jsonSchema?.input({ target: "draft-2020-12" }) ?? {}, async (value) => {
    const result = await validate(value);
    return result.issues ? result : { value };
  });
}

export function runOwn(tool: ClaudeTool, args: unknown, context: ToolContext, extra: object = {}): unknown {
  if ("handler" in tool) return tool.handler(args as never, { ...extra, signal: context.signal });
  return tool.execute?.(args, context);
}

export function serverOf(hooks: Hooks, name: string, tools: readonly ClaudeTool[]): object {
  const { conversation } = hooks;
  const served = tools.map((tool) => {
    const spec = conversation.setup.specs.find(({ name }) => name === tool.name);
    return {
      ...("handler" in tool && { annotations: tool.annotations, _meta: tool._meta }),
      name: tool.name,
      description: spec?.description,
      // The model is shown the tool's schema, and the guard is given the arguments with nothing dropped or transformed.
      inputSchema: z.looseObject({}).meta(wireSchema(spec?.input ?? {})),
      async handler(args: unknown, extra: { signal?: AbortSignal }) {
        const run = (checked: unknown, context: ToolContext): unknown => runOwn(tool, checked, context, extra);
        return resultOf(hooks, await hooks.call({ id: "", name: tool.name, args, signal: extra.signal, run }));
      },
    };
  });
  return createSdkMcpServer({ name, tools: served, alwaysLoad: true });
}

function resultOf({ conversation }: Hooks, outcome: Outcome): object {
  const isError = outcome.status !== "ok";
  const told = toldOf(conversation, outcome);
  if ("error" in told || told.note || !isMcpResult(told.value))
    return { content: [{ type: "text", text: conversation.describe(outcome) }], isError };
  return { content: [], ...told.value, isError };
}
