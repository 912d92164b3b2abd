import type { Context } from "hono";
import type { z } from "zod";
import type { Role, Store } from "../../../store/index.js";
import type { Served, ServedAgents } from "../agents.js";
import type { ROUTES } from "../contract/index.js";
import type { ApiSettings, Log } from "../settings.js";

/** What the handlers share. */
export interface Api {
  readonly store: Store;
  readonly agents: ServedAgents;
  readonly decisions?: Served | undefined;
  readonly settings: ApiSettings;
  readonly version: string;
  readonly log: Log;
  /** Aborts when the process begins to shut down. */
  readonly closing: AbortSignal;
  /** Tells this process's worker that an agent has work, which spares it the wait for its next poll. */
  nudge(agent: string): void;
}

export interface Caller {
  readonly user: string;
  readonly role: Role | "anonymous";
  readonly address: string;
}

export function isStaff({ role }: Caller): boolean {
  return role === "approver" || role === "admin";
}

/** The guards of this process: the agents', and that of the decision API. */
export function allServed({ agents, decisions }: Api): Served[] {
  return [...agents.values(), ...(decisions ? [decisions] : [])];
}

type Routes = typeof ROUTES;
type Parsed<Route, Part extends string> = Route extends Record<Part, infer Schema> ? z.output<Schema> : undefined;

/** A request that has passed its route's access rule and schemas. */
export interface ApiRequest<Name extends keyof Routes> {
  readonly c: Context;
  readonly caller: Caller;
  /** The path's one parameter. */
  readonly id: string;
  readonly query: Parsed<Routes[Name], "query">;
  readonly body: Parsed<Routes[Name], "body">;
  /** Of the body, in bytes. */
  readonly size: number;
  /** The source text of the route's `verbatim` fields. */
  readonly sources: ReadonlyMap<string, string>;
}

export type Handlers<Names extends keyof Routes = keyof Routes> = {
  readonly [Name in Names]: (request: ApiRequest<Name>) => Promise<Parsed<Routes[Name], "response"> | Response>;
};
