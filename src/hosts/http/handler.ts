import type { Context } from "hono";
import type { z } from "zod";
import type { Role } from "../../store/keys.js";
import type { Store } from "../../store/store.js";
import type { ServedAgents } from "./agents.js";
import type { ROUTES } from "./routes.js";
import type { ApiSettings, Log } from "./settings.js";

/** What the handlers share. */
export interface Api {
  readonly store: Store;
  readonly agents: ServedAgents;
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

type Routes = typeof ROUTES;
type Parsed<Route, Part extends string> = Route extends Record<Part, infer Schema> ? z.output<Schema> : undefined;

/** A request that has passed its route's access rule and schemas. */
export interface Call<Name extends keyof Routes> {
  readonly c: Context;
  readonly caller: Caller;
  /** The path's one parameter. */
  readonly id: string;
  readonly query: Parsed<Routes[Name], "query">;
  readonly body: Parsed<Routes[Name], "body">;
}

export type Handlers<Names extends keyof Routes = keyof Routes> = {
  readonly [Name in Names]: (call: Call<Name>) => Promise<Parsed<Routes[Name], "response"> | Response>;
};
