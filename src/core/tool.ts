import { checkOptions } from "./errors.js";
import { isObject, type JsonObject, type JsonSchema } from "./json.js";
import { quote } from "./text.js";

/** The part of Standard Schema that checkrein uses. The schema must also implement Standard JSON Schema. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly validate: (value: unknown) => StandardResult<Output> | Promise<StandardResult<Output>>;
    readonly jsonSchema?: {
      readonly input: (options: { readonly target: "draft-2020-12" }) => Record<string, unknown>;
      readonly output: (options: { readonly target: "draft-2020-12" }) => Record<string, unknown>;
    };
  };
}

export type StandardResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly StandardIssue[] };

export interface StandardIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type Schema = StandardSchema | JsonSchema;

/** What `execute` receives for a schema: its output type, or any object for plain JSON Schema. */
export type ArgsOf<S> = S extends StandardSchema<unknown, infer Output> ? Output : Record<string, unknown>;

export interface ToolContext {
  /** Aborts on the tool's timeout, or when the call or its run is cancelled. */
  readonly signal: AbortSignal;
  /** The same for every attempt at one call, and different for every other call. */
  readonly idempotencyKey: string;
  /** What the host gave to `open` or `load`. It never comes from the model. */
  readonly context: JsonObject;
}

export interface Tool<Args = unknown, Result = unknown> {
  readonly name: string;
  readonly description?: string | undefined;
  readonly input: Schema;
  /** Checks successful results, and types the facts that a policy takes from them. */
  readonly output?: Schema | undefined;
  /**
   * Reports an expected failure by returning `{ error: "some_code", message? }`. The arguments are frozen.
   * A tool without it can be authorised, and is run by its host.
   */
  execute?(args: Args, context: ToolContext): Result | Promise<Result>;
}

/** A tool as a model sees it. */
export interface ToolSpec {
  readonly name: string;
  readonly description: string;
  readonly input: JsonSchema;
}

/** A tool as a policy sees it. */
export interface ToolSignature {
  readonly name: string;
  /** The arguments after validation, defaults and transforms included. */
  readonly args: JsonSchema;
  readonly output?: JsonSchema | undefined;
}

/** Declares a tool, inferring the type of `execute`'s arguments from `input`. */
export function defineTool<Input extends Schema, Result>(tool: {
  readonly name: string;
  readonly description?: string | undefined;
  readonly input: Input;
  readonly output?: Schema | undefined;
  readonly execute: (args: ArgsOf<Input>, context: ToolContext) => Result | Promise<Result>;
}): Required<Pick<Tool<ArgsOf<Input>, Result>, "execute">> & Tool<ArgsOf<Input>, Result>;
export function defineTool(tool: Omit<Tool, "execute">): Tool;
export function defineTool(tool: Tool): Tool {
  checkTool(tool);
  return tool;
}

/** Another framework's setting, such as `needsApproval`, would otherwise seem to hold. A class's own fields are its business. */
export function checkTool(tool: Tool): void {
  if (isObject(tool) && Object.getPrototypeOf(tool) === Object.prototype)
    checkOptions(`The tool ${quote(String(tool.name))}`, tool, ["name", "description", "input", "output", "execute"]);
}
