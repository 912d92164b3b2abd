import { Agent, getDefaultModelSettings, Handoff, RunContext, Runner, type Tool } from "@openai/agents";
import { NotSentError } from "../../conversation/index.js";
import { canonical, checkOptions } from "../../core/index.js";
import {
  type AdapterConversation,
  type AdapterGuard,
  type AdapterOptions,
  createAdapter,
  type Session,
  type WrapOptions as SharedWrapOptions,
  Turn,
} from "../adapter/index.js";
import { schemaOf } from "./arguments.js";
import { withWholeResults } from "./mcp.js";
import { guardModel, type Wrapped } from "./model.js";
import { type AnyTool, guardTool, runAlone, unknownTool } from "./tool.js";

export { type AdapterGuard, type AdapterOptions, currentCall, RunStoppedError } from "../adapter/index.js";
export { withWholeResults } from "./mcp.js";

export interface WrapOptions extends SharedWrapOptions {
  /** The runner that will run the agent, if it has a `model`, `modelProvider` or `modelSettings` of its own. */
  readonly runner?: Runner | undefined;
}

/** Any agent, whatever its context and output. */
export type AgentLike = Pick<Agent, "name" | "handoffDescription"> & {
  readonly handoffs: unknown;
  readonly tools: unknown;
};

export interface OpenAiAgentsConversation extends AdapterConversation {
  /** A guarded copy of the agent, and of every agent that it hands off to. */
  wrap<Given extends AgentLike>(agent: Given, options?: WrapOptions): Given;
}

interface Wrapping extends Wrapped {
  readonly runner: Runner | undefined;
  guardAll(tools: readonly Tool[]): Tool[];
  /** Each agent's guarded copy. */
  readonly copies: Map<Agent, Agent>;
}

const EVENTS = ["agent_start", "agent_end", "agent_handoff", "agent_tool_start", "agent_tool_end"] as const;

/** A result's `lastAgent` is a guarded copy, and programs pass that to the next turn. */
const originals = new WeakMap<Agent, Agent>();

/** Checks the policy against the tools of OpenAI agents. Throws `ConfigError` with every problem. */
export function guardTools<Context>(
  options: AdapterOptions<readonly Tool<Context>[]>,
): AdapterGuard<OpenAiAgentsConversation> {
  return createAdapter<Tool, Pick<OpenAiAgentsConversation, "wrap">>(options as AdapterOptions<readonly Tool[]>, {
    name: "openai-agents",
    nameOf: (tool) => tool.name,
    obstacleOf: ({ type }) =>
      type === "function" ? undefined : `it is a ${type.replace(/_tool$/, "")} tool, not a function tool`,
    read: (tool) => ({ name: tool.name, input: schemaOf(tool as AnyTool) }),
    run: (tool, args, { signal }, _, { conversation }) =>
      runAlone(conversation, tool as AnyTool, new RunContext(), args, signal),
    methods: (session) => ({ wrap: (agent, wrapping) => wrap(session, agent as never, wrapping) as never }),
  });
}

function wrap(session: Session<Tool>, agent: Agent, options: WrapOptions = {}): Agent {
  checkOptions("wrap", options, ["approver", "prices", "runner"]);
  const { runner, ...shared } = options;
  const turn = new Turn(session, shared, async (name, args, toolContext, callId) => {
    const context = wrapping.context ?? new RunContext();
    const tool = await findTool([...wrapping.copies.keys()], name, context);
    if (!tool) return session.runGuardsTool(name, args, toolContext, callId);
    return runAlone(session.conversation, tool, context, args, toolContext.signal);
  });
  const guardAll = (tools: readonly Tool[]) => session.guardAll(tools, (tool) => guardTool(turn, tool as AnyTool));
  const wrapping: Wrapping = { turn, runner, guardAll, copies: new Map(), context: undefined };
  return guardAgent(wrapping, agent);
}

async function findTool(agents: readonly Agent[], name: string, context: RunContext): Promise<AnyTool | undefined> {
  const named = (tools: readonly Tool[]): Tool | undefined => tools.find((tool) => tool.name === name);
  let tool = named(agents.flatMap((agent) => agent.tools));
  try {
    for (const agent of agents) tool ??= named(await mcpToolsOf(agent, context));
  } catch (error) {
    throw new NotSentError("The agent's MCP tools could not be listed.", { cause: error });
  }
  return tool as AnyTool | undefined;
}

function mcpToolsOf(agent: Agent, ...args: Parameters<Agent["getMcpTools"]>): Promise<Tool[]> {
  const noting: Agent = Object.assign(Object.create(agent), { mcpServers: agent.mcpServers.map(withWholeResults) });
  return noting.getMcpTools(...args);
}

function guardAgent(wrapping: Wrapping, given: Agent): Agent {
  const { turn, copies, runner, guardAll } = wrapping;
  const agent = originals.get(given) ?? given;
  const made = copies.get(agent);
  if (made) return made;

  const chosen = agent.model || runner?.config.model || "";
  const model = guardModel(wrapping, typeof chosen === "string" ? chosen : chosen.constructor.name, () =>
    typeof chosen === "string" ? (runner ?? new Runner()).config.modelProvider.getModel(chosen) : chosen,
  );
  const tools = guardAll(agent.tools);
  const clone = agent.clone({ model, tools, modelSettings: settingsOf(agent, chosen, runner) });
  // A clone has neither a subclass's members nor the listeners.
  const copy: Agent = Object.assign(Object.create(Object.getPrototypeOf(agent)), agent, clone);
  for (const name of EVENTS) copy.on(name, (...args: unknown[]) => agent.emit(name, ...(args as never)));
  copies.set(agent, copy);
  originals.set(copy, agent);

  copy.getMcpTools = async (...args) => guardAll(await mcpToolsOf(agent, ...args));
  const fallback = unknownTool(turn);
  copy.getAllTools = async (context, ...rest) => {
    if (wrapping.context !== context) turn.pause();
    wrapping.context = context;
    return [...(await agent.getAllTools.call(copy, context, ...rest)), fallback];
  };
  copy.handoffs = agent.handoffs.map((target) =>
    target instanceof Handoff
      ? target.clone({
          agent: guardAgent(wrapping, target.agent),
          agentName: target.agentName,
          onInvokeHandoff: async (...args) => guardAgent(wrapping, (await target.onInvokeHandoff(...args)) as Agent),
        })
      : guardAgent(wrapping, target),
  );
  return copy;
}

/** The SDK applies a model's default settings only when it resolves the name itself, and below the runner's. */
function settingsOf(agent: Agent, chosen: Agent["model"], runner: Runner | undefined): Agent["modelSettings"] {
  const { store, ...own } = agent.modelSettings;
  const isDefault = canonical(own) === canonical(new Agent({ name: agent.name, model: agent.model }).modelSettings);
  if (!isDefault) return agent.modelSettings;
  const defaults =
    typeof chosen === "string" && (chosen || !agent.prompt) ? getDefaultModelSettings(chosen || undefined) : {};
  return { ...defaults, ...runner?.config.modelSettings, ...(store !== undefined && { store }) };
}
