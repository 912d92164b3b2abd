import { specTypeSchemas } from "@modelcontextprotocol/server";
import type { Schema, Tool } from "../../core/index.js";
import { ConfigError, isObject, type JsonSchema, messageOf } from "../../core/index.js";
import { createHostGuard, type GuardOptions, type HostGuard } from "../../guard/index.js";
import { type PreparedTool, prepareTool } from "../../schema/index.js";
import { GATEWAY_HOST, type ListedTool, rounded } from "./protocol/index.js";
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
  readonly checkResult: PreparedTool["checkResult"];
}

/** The allowed tools at one moment, under the policy's names for them, with the guard that fits them. */
export interface Catalog {
  readonly guard: HostGuard;
  readonly offers: ReadonlyMap<string, Offer>;
  /** The reason for each tool of the policy that cannot be offered. */
  readonly withheld: ReadonlyMap<string, string>;
}

export interface CatalogOptions extends Omit<GuardOptions, "tools"> {
  /** The tools that the policy names. */
  readonly allowed: readonly string[];
}

/** At the start, a policy that does not fit the tools throws. Later, the tools that no longer fit it are withheld. */
export function buildCatalog(
  lists: readonly ToolList[],
  { allowed, ...options }: CatalogOptions,
  previous?: Catalog,
): Catalog {
  const candidates = candidatesByName(lists);
  const offers = new Map<string, Offer>();
  const withheld = new Map<string, string>();
  for (const [name, found] of candidates) {
    const offer = allowed.includes(name) ? offerOf(name, found, previous?.offers.get(name)) : undefined;
    if (typeof offer === "string") withheld.set(name, offer);
    else if (offer) offers.set(name, offer);
  }
  const bind = (leftOut: readonly string[], others: readonly Tool[] = []): HostGuard => {
    const tools = [...[...offers.values()].map(({ tool }) => tool), ...others].filter(
      ({ name }) => !leftOut.includes(name),
    );
    return createHostGuard({ ...options, tools }, { host: GATEWAY_HOST, withheld: [...withheld.keys(), ...leftOut] });
  };
  if (!previous) {
    // The other names serve the "did you mean" of a misspelt one.
    const others = [...candidates.keys()].filter((name) => name.trim() !== "" && !allowed.includes(name));
    return {
      guard: bind(
        [],
        others.map((name) => ({ name, input: { type: "object" }, execute })),
      ),
      offers,
      withheld,
    };
  }

  const absence = lists.find(({ failure }) => failure)?.failure ?? "its server does not list it now.";
  for (const name of allowed) if (!candidates.has(name)) withheld.set(name, absence);
  try {
    return { guard: bind([]), offers, withheld };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
  }
  const untried = [...offers.keys()].filter((name) => previous.offers.get(name) !== offers.get(name));
  for (let name = untried.shift(); name !== undefined; name = untried.shift()) {
    try {
      bind(untried);
    } catch (error) {
      offers.delete(name);
      withheld.set(name, `its new definition does not fit the policy. ${messageOf(error)}`);
    }
  }
  return { guard: bind([]), offers, withheld };
}

/** The tools as clients are told of them. The gateway runs no tasks, so it leaves out what they say of those. */
export function definitionsOf({ offers }: Catalog): ListedTool[] {
  return [...offers].map(([name, { listed }]) => ({ ...listed, name, execution: undefined }));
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
    const { checkResult } = prepareTool({ name, input, output, execute });
    return { ...candidate, checkResult, tool: { name, input, output: output && typesOnly(output), execute } };
  } catch (error) {
    return messageOf(error);
  }
}

/** Types the facts and checks nothing. The guard gets long integers as text, so the result is checked before that. */
function typesOnly(schema: JsonSchema): Schema {
  const jsonSchema = { input: () => schema, output: () => schema };
  return { "~standard": { version: 1, vendor: "checkrein", validate: (value) => ({ value }), jsonSchema } };
}

function ambiguity(found: readonly Candidate[]): string {
  const names = new Set(found.map(({ upstream, listed }) => `${upstream.name}__${listed.name}`));
  if (names.size === 1) return "it is listed twice, with different definitions.";
  return `several servers have it. In the policy, write ${[...names].join(" or ")}.`;
}

function execute(): never {
  throw new Error("The gateway gives each call an execute of its own.");
}
