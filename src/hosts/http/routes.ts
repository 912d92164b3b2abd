import type { z } from "zod";
import * as schemas from "./schemas.js";

/**
 * Who may call a route. `open`: anyone. `public`: a key, or no key where a public agent is concerned. `key`: any key.
 * `staff`: an approver's or an admin's. Plain users see only what is their own.
 */
export type Access = "open" | "public" | "key" | "staff";

export interface Route {
  readonly method: "GET" | "POST" | "DELETE";
  readonly path: string;
  readonly access: Access;
  readonly summary: string;
  readonly query?: z.ZodObject;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: z.ZodType;
  /** Of a success. The default is 200. */
  readonly status?: 200 | 202 | 204;
  readonly response?: z.ZodType;
  /** The media type of a reply that is not JSON. */
  readonly produces?: string;
}

/** The whole API. Requests are validated by it, and the OpenAPI document is made from it. */
export const ROUTES = {
  health: {
    method: "GET",
    path: "/health",
    access: "open",
    summary: "Whether this process can take work: 503 if its database is out of reach or it is shutting down.",
    response: schemas.Health,
  },
  metrics: {
    method: "GET",
    path: "/metrics",
    access: "staff",
    summary: "Metrics for Prometheus.",
    produces: "text/plain",
  },
  openapi: {
    method: "GET",
    path: "/openapi.json",
    access: "open",
    summary: "This document.",
    produces: "application/json",
  },
  signIn: {
    method: "POST",
    path: "/auth/sign-in",
    access: "open",
    summary: "Exchanges the token of the first start's link, `/#sign-in=<token>`, for an admin's key. It works once.",
    body: schemas.SignIn,
    response: schemas.SignedIn,
  },
  me: {
    method: "GET",
    path: "/v1/me",
    access: "key",
    summary: "Who holds this key.",
    response: schemas.Me,
  },
  listAgents: {
    method: "GET",
    path: "/v1/agents",
    access: "public",
    summary: "The agents. Without a key: the public ones, or 401 if there are none.",
    response: schemas.AgentList,
  },
  getPolicy: {
    method: "GET",
    path: "/v1/agents/:name/policy",
    access: "staff",
    summary: "An agent's rules and limits.",
    response: schemas.Policy,
  },
  getRuleCounts: {
    method: "GET",
    path: "/v1/agents/:name/rule-counts",
    access: "staff",
    summary: "How often each rule and limit denied, held or would have denied, over time.",
    query: schemas.RuleCountFilter,
    response: schemas.RuleCounts,
  },
  getPolicySource: {
    method: "GET",
    path: "/v1/policies/:hash",
    access: "staff",
    summary: "The text of a policy that has judged runs, also after it was replaced.",
    response: schemas.PolicySource,
  },
  listLimits: {
    method: "GET",
    path: "/v1/limits",
    access: "staff",
    summary: "How full each shared limit is, and today's spend.",
    query: schemas.LimitFilter,
    response: schemas.LimitList,
  },
  createRun: {
    method: "POST",
    path: "/v1/runs",
    access: "public",
    summary: "Asks an agent. Once this answers, the run is on disk.",
    headers: { "Idempotency-Key": "A request that repeats the key and the body gives the same run." },
    body: schemas.NewRun,
    status: 202,
    response: schemas.AcceptedRun,
  },
  listRuns: {
    method: "GET",
    path: "/v1/runs",
    access: "key",
    summary: "Runs, newest first.",
    query: schemas.RunFilter,
    response: schemas.RunPage,
  },
  getRun: {
    method: "GET",
    path: "/v1/runs/:id",
    access: "public",
    summary: "A run's status and answer.",
    response: schemas.Run,
  },
  getEvents: {
    method: "GET",
    path: "/v1/runs/:id/events",
    access: "public",
    summary:
      "A run's steps as server-sent events, or with `Accept: application/json` those stored so far. Each step is a message whose id is its `seq`. A `status` event carries the run at the start and whenever its status changes. The stream stays open while the run is held, and closes after a `status` whose `ended_at` is set.",
    headers: { "Last-Event-ID": "Resumes after this step." },
    query: schemas.EventFilter,
    response: schemas.EventPage,
    produces: "text/event-stream",
  },
  getTrace: {
    method: "GET",
    path: "/v1/runs/:id/trace",
    access: "public",
    summary: "The thread's events up to the end of this run, as JSON Lines for `checkrein replay`.",
    produces: "application/x-ndjson",
  },
  cancelRun: {
    method: "POST",
    path: "/v1/runs/:id/cancel",
    access: "public",
    summary: "Ends a run as `aborted`; for its owner or an admin. 409 if it has ended.",
    status: 202,
    response: schemas.Run,
  },
  listThreads: {
    method: "GET",
    path: "/v1/threads",
    access: "key",
    summary: "Threads, newest first.",
    query: schemas.ThreadFilter,
    response: schemas.ThreadPage,
  },
  getThread: {
    method: "GET",
    path: "/v1/threads/:id",
    access: "public",
    summary: "A thread and its runs.",
    response: schemas.ThreadWithRuns,
  },
  deleteThread: {
    method: "DELETE",
    path: "/v1/threads/:id",
    access: "public",
    summary: "Deletes a thread with its runs; for its owner or an admin. 409 while a run or an unknown write is open.",
    status: 204,
  },
  listApprovals: {
    method: "GET",
    path: "/v1/approvals",
    access: "staff",
    summary: "Held calls, newest first.",
    query: schemas.ApprovalFilter,
    response: schemas.ApprovalPage,
  },
  getApproval: {
    method: "GET",
    path: "/v1/approvals/:id",
    access: "staff",
    summary: "A held call, and who decided it.",
    response: schemas.Approval,
  },
  approve: {
    method: "POST",
    path: "/v1/approvals/:id/approve",
    access: "staff",
    summary:
      "Lets a held call run, once. 409 `already_decided` for all but the first decider; 403 `own_call` for its user.",
    body: schemas.Decision,
    response: schemas.Approval,
  },
  reject: {
    method: "POST",
    path: "/v1/approvals/:id/reject",
    access: "staff",
    summary: "Turns a held call down. The model reads the reason. 409 `already_decided` for all but the first decider.",
    body: schemas.Decision,
    response: schemas.Approval,
  },
  listUnknownWrites: {
    method: "GET",
    path: "/v1/unknown-writes",
    access: "staff",
    summary: "Writes that may or may not have happened, newest first.",
    query: schemas.UnknownWriteFilter,
    response: schemas.UnknownWritePage,
  },
  getUnknownWrite: {
    method: "GET",
    path: "/v1/unknown-writes/:id",
    access: "staff",
    summary: "An unknown write, and who reconciled it.",
    response: schemas.UnknownWrite,
  },
  reconcile: {
    method: "POST",
    path: "/v1/unknown-writes/:id/reconcile",
    access: "staff",
    summary: "Records whether the write happened. If it did not, its sums come back. 409 and 403 as for an approval.",
    body: schemas.Finding,
    response: schemas.UnknownWrite,
  },
} as const satisfies Record<string, Route>;
