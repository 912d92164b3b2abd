import { specTypeSchemas } from "@modelcontextprotocol/server";
import { ConfigError, isObject, type JsonSchema, messageOf, type Schema, type Tool } from "../../core/index.js";
import { prepareTool } from "../../schema/index.js";
import { type ListedTool, rounded } from "./protocol/index.js";
import type { ToolList, Upstream } from "./servers/index.js";

interface Candidate {
  readonly upstream: Upstream;
  readonly listed: ListedTool;
  /** Changes with the tool's definition. */
  readonly fingerprint: string;
}

/** An allowed tool of one server. */
export interface Offer extends Candidate {
  readonly tool: Tool;
}

/** Checks the policy against some tools and puts both into force, or throws a `ConfigError` and changes nothing. */
export type Bind = (tools: readonly Tool[], withheld: readonly string[]) => void;

/** The servers' tools that the policy names, under its names for them. */
export class Catalog {
  offers: ReadonlyMap<string, Offer> = new Map();
  /** The reason for each tool of the policy that cannot be offered. */
  withheld: ReadonlyMap<string, string> = new Map();
  #allowed: readonly string[] = [];

  constructor(private readonly lists: readonly ToolList[]) {}

  /** For a new policy, which is refused if it does not fit the tools. */
  adopt(allowed: readonly string[], bind: Bind): void {
    const { candidates, offers, withheld } = this.#sort(allowed);
    // The other names serve the "did you mean" of a misspelt one.
    const others = [...candidates.keys()].filter((name) => name.trim() !== "" && !allowed.includes(name));
    bind([...toolsOf(offers), ...others.map((name) => ({ name, input: { type: "object" } }))], [...withheld.keys()]);
    [this.#allowed, this.offers, this.withheld] = [allowed, offers, withheld];
  }

  /** For changed tools, of which those that no longer fit the policy are withheld. */
  update(bind: Bind): void {
    const { candidates, offers, withheld } = this.#sort(this.#allowed);
    const absence = this.lists.find(({ failure }) => failure)?.failure ?? "its server does not list it now.";
    for (const name of this.#allowed) if (!candidates.has(name)) withheld.set(name, absence);
    const misfit = (leftOut: readonly string[]): ConfigError | undefined => {
      try {
        bind(
          toolsOf(offers).filter(({ name }) => !leftOut.includes(name)),
          [...withheld.keys(), ...leftOut],
        );
        return undefined;
      } catch (error) {
        if (error instanceof ConfigError) return error;
        throw error;
      }
    };
    if (misfit([])) {
      const untried = [...offers.keys()].filter((name) => this.offers.get(name) !== offers.get(name));
      for (let name = untried.shift(); name !== undefined; name = untried.shift()) {
        const error = misfit(untried);
        if (!error) continue;
        offers.delete(name);
        withheld.set(name, `its new definition does not fit the policy. ${error.message}`);
      }
      bind(toolsOf(offers), [...withheld.keys()]);
    }
    [this.offers, this.withheld] = [offers, withheld];
  }

  #sort(allowed: readonly string[]) {
    const candidates = candidatesByName(this.lists);
    const offers = new Map<string, Offer>();
    const withheld = new Map<string, string>();
    for (const [name, found] of candidates) {
      const offer = allowed.includes(name) ? offerOf(name, found, this.offers.get(name)) : undefined;
      if (typeof offer === "string") withheld.set(name, offer);
      else if (offer) offers.set(name, offer);
    }
    return { candidates, offers, withheld };
  }
}

function toolsOf(offers: ReadonlyMap<string, Offer>): Tool[] {
  return Array.from(offers.values(), ({ tool }) => tool);
}

export function isListed(name: string, lists: readonly ToolList[]): boolean {
  return lists.some(({ upstream, tools }) =>
    tools.some((tool) => [tool.name, `${upstream.name}__${tool.name}`].includes(name)),
  );
}

/** A named server's tool goes by `tool` and by `server__tool`. The policy picks the name that clients see. */
function candidatesByName(lists: readonly ToolList[]): Map<string, Candidate[]> {
  const byName = new Map<string, Candidate[]>();
  for (const { upstream, tools } of lists) {
    const prefixes = upstream.name === undefined ? [""] : ["", `${upstream.name}__`];
    for (const listed of tools.map(withoutNulls)) {
      const fingerprint = JSON.stringify([upstream.name, listed]);
      for (const name of prefixes.map((prefix) => prefix + listed.name)) {
        const others = (byName.get(name) ?? []).filter((other) => other.fingerprint !== fingerprint);
        byName.set(name, [...others, { upstream, listed, fingerprint }]);
      }
    }
  }
  return byName;
}

/** Some servers write null for a field that they leave out. */
function withoutNulls(tool: ListedTool): ListedTool {
  return { ...Object.fromEntries(Object.entries(tool).filter(([, value]) => value !== null)), name: tool.name };
}

/** Gives the reason when the tool cannot be offered. */
function offerOf(name: string, found: readonly Candidate[], earlier: Offer | undefined): Offer | string {
  const [candidate] = found;
  if (!candidate || found.length > 1) return ambiguity(found);
  if (earlier?.fingerprint === candidate.fingerprint) return earlier;

  const { inputSchema, outputSchema, execution, unreadable } = candidate.listed;
  if (unreadable) return unreadable;
  // A client that met such a tool would turn down the whole list.
  const [issue] = specTypeSchemas.Tool["~standard"].validate(candidate.listed).issues ?? [];
  if (issue) return `its definition breaks the protocol at ${issue.path?.join(".")}: ${issue.message}.`;
  if (isObject(execution) && execution.taskSupport === "required") return "it runs only as a task.";
  try {
    const input = rounded(inputSchema) as JsonSchema;
    const output = rounded(outputSchema) as JsonSchema | undefined;
    const { checkResult } = prepareTool({ name, input, output });
    const checked = output && checkResult && withRoundedNumbers(output, checkResult);
    return { ...candidate, tool: { name, input, output: checked } };
  } catch (error) {
    return messageOf(error);
  }
}

/** The guard gets long integers as text, which an output schema that says `integer` would refuse. */
function withRoundedNumbers(schema: JsonSchema, check: (result: unknown) => Promise<string | undefined>): Schema {
  const validate = async (value: unknown) => {
    const message = await check(rounded(value));
    return message === undefined ? { value } : { issues: [{ message }] };
  };
  const jsonSchema = { input: () => schema, output: () => schema };
  return { "~standard": { version: 1, vendor: "checkrein", validate, jsonSchema } };
}

function ambiguity(found: readonly Candidate[]): string {
  const names = new Set(found.map(({ upstream, listed }) => `${upstream.name}__${listed.name}`));
  if (names.size === 1) return "it is listed twice, with different definitions.";
  return `several servers have it. In the policy, write ${[...names].join(" or ")}.`;
}
