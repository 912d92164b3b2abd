import { type Agent, Handoff, type Runner, type Tool } from "@openai/agents";
import { ConfigError } from "../../core/index.js";
import { cannotGuard, checkOptions, createAdapter, type ToolReading } from "../adapter/adapter.js";
import type {
  AdapterConversation,
  AdapterGuard,
  AdapterOptions,
  WrapOptions as SharedWrapOptions,
} from "../adapter/types.js";
import { guardModel, type Run } from "./model.js";
import { guardTool, schemaOf, unknownTool } from "./tool.js";

export { currentCall } from "../adapter/current-call.js";
export type { AdapterGuard, AdapterOptions } from "../adapter/types.js";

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

/** Checks the policy against the tools of OpenAI agents. Throws `ConfigError` with every problem. */
export function guardTools<Context>(
  options: AdapterOptions<readonly Tool<Context>[]>,
): AdapterGuard<OpenAiAgentsConversation> {
  checkOptions(options);
  const tools = options.tools as readonly Tool[];
  const open = createAdapter("the OpenAI Agents adapter", { ...options, tools }, (tool) => tool.name, readTool);
  return {
    open(opening) {
      const session = open(opening);
      const wrap = <Given>(agent: Given, wrapping: WrapOptions = {}): Given =>
        guardAgent({ session, ...wrapping, ran: false, context: undefined }, agent as Agent, new Map()) as Given;
      return { ...session.conversation, wrap };
    },
  };
}

function readTool(tool: Tool): ToolReading {
  const { name } = tool;
  return tool.type === "function" ? { name, input: schemaOf(tool) } : { name, obstacle: obstacleOf(tool) };
}

function obstacleOf(tool: Tool): string {
  return `it is a ${tool.type.replace(/_tool$/, "")} tool, not a function tool`;
}

/** A result's `lastAgent` is a guarded copy, and programs pass that to the next turn. */
const originals = new WeakMap<Agent, Agent>();

function guardAgent(run: Run, given: Agent, copies: Map<Agent, Agent>): Agent {
  const agent = originals.get(given) ?? given;
  const made = copies.get(agent);
  if (made) return made;
  // `clone` would drop the agent's listeners.
  const copy: Agent = Object.assign(Object.create(Object.getPrototypeOf(agent)), agent);
  copies.set(agent, copy);
  originals.set(copy, agent);

  copy.tools = guardAll(run, agent.tools);
  copy.getMcpTools = async (...args) => guardAll(run, await agent.getMcpTools(...args));
  const fallback = unknownTool(run);
  copy.getAllTools = async (context, ...rest) => {
    if (run.context !== context) Object.assign(run, { context, ran: false });
    return [...(await agent.getAllTools.call(copy, context, ...rest)), fallback];
  };
  copy.handoffs = agent.handoffs.map((target) =>
    target instanceof Handoff
      ? target.clone({
          agent: guardAgent(run, target.agent, copies),
          agentName: target.agentName,
          onInvokeHandoff: async (...args) => guardAgent(run, (await target.onInvokeHandoff(...args)) as Agent, copies),
        })
      : guardAgent(run, target, copies),
  );
  guardModel(run, copy);
  return copy;
}

function guardAll(run: Run, tools: readonly Tool[]): Tool[] {
  return tools.flatMap((tool): Tool[] => {
    const treatment = run.session.treatmentOf(tool.name);
    if (treatment !== "guard") return treatment === "pass" ? [tool] : [];
    if (tool.type !== "function") throw new ConfigError([cannotGuard(tool.name, obstacleOf(tool))]);
    return [guardTool(run, tool)];
  });
}
