import { resolveModelConfig } from "@mastra/core/llm";
import { ConfigError } from "../../core/index.js";
import {
  type AdapterConversation,
  type AdapterGuard,
  type AdapterOptions,
  checkAdapterOptions,
  createAdapter,
  type Session,
  Turn,
  type WrapOptions,
} from "../adapter/index.js";
import { guardModel, type Model, type Request, type Wrapped } from "../language-model/index.js";
import { guardTool, type MastraTool, obstacleOf, readTool, runAlone } from "./tool.js";

export {
  type AdapterGuard,
  type AdapterOptions,
  currentCall,
  RunStoppedError,
  type WrapOptions,
} from "../adapter/index.js";

/** Tools by the names that the model calls them by. */
export type MastraTools = Readonly<Record<string, object>>;

export interface MastraConversation extends AdapterConversation {
  /** An agent's settings with the model and the tools behind the guard, for `new Agent()`. They serve one turn. */
  wrap<Settings extends { readonly model: unknown; readonly tools: MastraTools }>(
    settings: Settings,
    options?: WrapOptions,
  ): Settings;
}

type Named = [name: string, tool: MastraTool];
type Settings = { readonly model: unknown; readonly tools: MastraTools };
/** What Mastra gives to a function that chooses the model. */
type Run = { readonly requestContext?: unknown; readonly mastra?: unknown };

/** Checks the policy against Mastra tools. Throws `ConfigError` with every problem. */
export function guardTools(options: AdapterOptions<MastraTools>): AdapterGuard<MastraConversation> {
  checkAdapterOptions(options);
  return createAdapter<Named, Pick<MastraConversation, "wrap">>(
    { ...options, tools: entriesOf(options.tools) },
    {
      name: "mastra",
      nameOf: ([name]) => name,
      obstacleOf: ([, tool]) => obstacleOf(tool),
      read: ([name, tool]) => readTool(name, tool),
      run: ([, tool], args, { signal }, callId) => runAlone(tool, args, { callId, signal }),
      methods: (session) => ({ wrap: (settings, wrapping) => wrap(session, settings, wrapping) }),
    },
  );
}

function entriesOf(tools: MastraTools): Named[] {
  if (typeof tools === "object" && tools !== null && !Array.isArray(tools)) return Object.entries(tools);
  throw new ConfigError("`tools` must be an object of tools by name, such as { refund }.");
}

function wrap<Given extends Settings>(
  session: Session<Named>,
  settings: Given,
  options: WrapOptions | undefined,
): Given {
  const given = new Map(entriesOf(settings.tools));
  const mark = crypto.randomUUID();
  let latest: Run = {};
  const turn = new Turn(session, options, (name, args, context, callId) => {
    const tool = given.get(name);
    const { signal } = context;
    return tool
      ? runAlone(tool, args, { ...latest, callId, signal })
      : session.runGuardsTool(name, args, context, callId);
  });
  const tools = session.guardAll(given, ([name, tool]) => [name, guardTool(turn, name, tool, mark)]);
  const shaping = [...given].map(([name, { toModelOutput }]) => {
    return [name, toModelOutput ? { toModelOutput: ({ output }: { output: unknown }) => toModelOutput(output) } : {}];
  });
  const wrapped: Wrapped = {
    turn,
    tools: new Map(shaping as never),
    guarded: new WeakSet(),
    refusals: new Map(),
  };

  // Mastra takes a model's name, its settings, a function that gives one, or a list of them to fall back on.
  const guard = async (model: unknown, run: Run): Promise<unknown> => {
    if (typeof model === "function") return guard(await model(run), run);
    if (Array.isArray(model))
      return Promise.all(model.map(async (one) => ({ ...one, model: await guard(one.model, run) })));
    latest = run;
    return markedModel(wrapped, mark, (await resolveModelConfig(model, run.requestContext, run.mastra)) as Model);
  };
  return { ...settings, model: (run: Run) => guard(settings.model, run), tools: Object.fromEntries(tools) };
}

/** Mastra builds each tool's schema anew, so a guarded tool is known by the mark in its `providerOptions`. */
function markedModel(wrapped: Wrapped, mark: string, model: Model): object {
  if (String(model.specificationVersion) === "v1")
    throw new ConfigError("An AI SDK 4 model cannot be guarded. Use a newer provider, or the model's name.");
  const guarded = guardModel(wrapped, model);
  const recognised = (request: Request): Request => {
    for (const tool of request.tools ?? []) {
      if (tool.type === "function" && tool.providerOptions?.checkrein?.mark === mark)
        wrapped.guarded.add(tool.inputSchema);
    }
    return request;
  };
  return {
    ...guarded,
    supportsStructuredOutputs: (model as { supportsStructuredOutputs?: boolean }).supportsStructuredOutputs,
    doGenerate: (request: Request) => guarded.doGenerate(recognised(request)),
    doStream: (request: Request) => guarded.doStream(recognised(request)),
  };
}
