import { type ClientCapabilities, ProtocolError, type ServerCapabilities } from "@modelcontextprotocol/server";
import { isObject } from "../../core/index.js";
import type { Caller, Result } from "./protocol/index.js";
import type { Session, Upstream } from "./servers/index.js";

export type Feature = "resources" | "prompts";

interface Route {
  readonly feature: Feature | "completions";
  /** The only parameters that are sent on. */
  readonly params: readonly string[];
  /** For a list: the field that holds its items. */
  readonly items?: string;
  /** Its reply describes the server, as tool definitions do, and holds nothing that others may have written. */
  readonly fixed?: true;
}

const ROUTES: Readonly<Record<string, Route>> = {
  "resources/list": { feature: "resources", params: ["cursor"], items: "resources" },
  "resources/templates/list": { feature: "resources", params: ["cursor"], items: "resourceTemplates", fixed: true },
  "resources/read": { feature: "resources", params: ["uri"] },
  "prompts/list": { feature: "prompts", params: ["cursor"], items: "prompts", fixed: true },
  "prompts/get": { feature: "prompts", params: ["name", "arguments"] },
  "completion/complete": { feature: "completions", params: ["ref", "argument", "context"] },
};

export function taints(method: string, result: Result): boolean {
  const { items, fixed } = ROUTES[method] as Route;
  return !fixed && !(items && Array.isArray(result[items]) && result[items].length === 0);
}

/** Resources and prompts, which no rule covers, and which pass only when they are switched on. */
export class Resources {
  readonly #upstreams: readonly Upstream[];
  readonly #open: readonly Feature[];

  constructor(upstreams: readonly Upstream[], open: readonly Feature[]) {
    this.#upstreams = upstreams;
    this.#open = open;
  }

  /** A 2026 client subscribes inside the SDK, out of the gateway's sight, so only a 2025 client is offered that. */
  capabilities(era: Caller["era"]): ServerCapabilities {
    const subscribe =
      era === "legacy" && this.#having("resources").some((one) => one.capabilities.resources?.subscribe);
    return {
      ...(this.#having("resources").length > 0 && {
        resources: { listChanged: true, ...(subscribe && { subscribe }) },
      }),
      ...(this.#having("prompts").length > 0 && { prompts: { listChanged: true } }),
      ...(this.#having("completions").length > 0 && { completions: {} }),
    };
  }

  methods(): string[] {
    return Object.entries(ROUTES).flatMap(([method, { feature }]) =>
      this.#having(feature).length > 0 ? [method] : [],
    );
  }

  async forward(method: string, given: Result, caller: Caller): Promise<Result> {
    const { feature, params, items } = ROUTES[method] as Route;
    const upstreams = this.#having(feature);
    if (feature === "completions" && !this.#mayComplete(given.ref)) {
      throw new ProtocolError(-32602, "The gateway does not pass completions for this reference.");
    }
    if (items && upstreams.length > 1) {
      const sessions = await Promise.all(upstreams.map((upstream) => upstream.sessionFor(caller.capabilities)));
      const lists = await Promise.all(sessions.map((session) => session.list(method, items).catch(emptyIfAbsent)));
      return { [items]: lists.flat().filter((item) => isObject(item) && !item.unreadable) };
    }
    const sent = Object.fromEntries(params.map((key) => [key, given[key]]));
    return firstToAnswer(upstreams, caller.capabilities, (session) =>
      session.forward(method, sent, { caller, signal: caller.signal }),
    );
  }

  /** Calls `listener` whenever the resource is updated, until the function that this gives is called. */
  watch(uri: string, capabilities: ClientCapabilities, listener: () => void): Promise<() => Promise<void>> {
    const upstreams = this.#having("resources").filter((one) => one.capabilities.resources?.subscribe);
    return firstToAnswer(upstreams, capabilities, (session) => session.watch(uri, listener)).catch((error) => {
      // Nothing taints here, so the server's words do not pass.
      throw error instanceof ProtocolError
        ? new ProtocolError(error.code, "The server refused the subscription.")
        : error;
    });
  }

  #mayComplete(ref: unknown): boolean {
    const type = isObject(ref) ? ref.type : undefined;
    return this.#open.some((feature) => type === (feature === "prompts" ? "ref/prompt" : "ref/resource"));
  }

  #having(feature: Route["feature"]): Upstream[] {
    const open = feature === "completions" ? this.#open.length > 0 : this.#open.includes(feature);
    return open ? this.#upstreams.filter((upstream) => upstream.capabilities[feature]) : [];
  }
}

/** Asks the servers in the order of their file. If none can answer, the first one's error stands. */
async function firstToAnswer<T>(
  upstreams: readonly Upstream[],
  capabilities: ClientCapabilities,
  ask: (session: Session) => Promise<T>,
): Promise<T> {
  const errors: unknown[] = [];
  for (const upstream of upstreams) {
    try {
      return await ask(await upstream.sessionFor(capabilities));
    } catch (error) {
      errors.push(error);
    }
  }
  throw errors[0];
}

function emptyIfAbsent(error: unknown): unknown[] {
  if (error instanceof ProtocolError && error.code === -32601) return [];
  throw error;
}
