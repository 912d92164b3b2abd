import type { z } from "zod";
import * as decisions from "./decision-schemas.js";
import * as schemas from "./schemas.js";

/**
 * Who may call a route. `open`: anyone. `any_key`: any key. `key`: a person's key. `public`: that, or no key where a
 * public agent is concerned. `staff`: an approver's or an admin's. `host`: a host's. Users see only what is their own.
 */
export type Access = "open" | "any_key" | "public" | "key" | "staff" | "host";

export interface Route {
  readonly method: "GET" | "POST" | "DELETE";
  readonly path: string;
  readonly access: Access;
  readonly summary: string;
  readonly query?: z.ZodObject;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: z.ZodType;
  /** The body's fields that hold a model's or a tool's JSON. The guard judges their text, so it need not be strict. */
  readonly verbatim?: readonly string[];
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
    summary: "Whether this process can take work: 503 if it cannot write to its database, or is shutting down.",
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
    access: "any_key",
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
    summary: "The rules and limits of an agent, or of another host's policy.",
    query: schemas.HostFilter,
    response: schemas.Policy,
  },
  getRuleCounts: {
    method: "GET",
    path: "/v1/agents/:name/rule-counts",
    access: "staff",
    summary: "How often each rule and limit denied, held or would have denied, over time and in one host.",
    query: schemas.RuleCountFilter,
    response: schemas.RuleCounts,
  },
  listPolicies: {
    method: "GET",
    path: "/v1/policies",
    access: "staff",
    summary: "Each host and agent that this process serves or that has had a call, with its policy's hash.",
    response: schemas.PolicyList,
  },
  getPolicyByHash: {
    method: "GET",
    path: "/v1/policies/:hash",
    access: "staff",
    summary: "A policy that has judged calls, also after it was replaced. Its tools have no descriptions.",
    response: schemas.Policy,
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
      "A run's steps as server-sent events, or with `Accept: application/json` those stored so far. Each step is a message whose id is its `seq`. A `status` event carries the run at the start and whenever its status or `stopped_by` changes. The stream stays open while the run is held, and closes after a `status` whose `ended_at` is set.",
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
    summary:
      "Erases a thread's text and runs, and keeps its writes and who decided them; for its owner or an admin. 409 while a run or an unknown write is open.",
    status: 204,
  },
  listConversations: {
    method: "GET",
    path: "/v1/conversations",
    access: "staff",
    summary: "The conversations of every host, newest first.",
    query: schemas.ConversationFilter,
    response: schemas.ConversationPage,
  },
  getConversation: {
    method: "GET",
    path: "/v1/conversations/:id",
    access: "staff",
    summary: "A conversation of any host.",
    response: schemas.Conversation,
  },
  getConversationEvents: {
    method: "GET",
    path: "/v1/conversations/:id/events",
    access: "staff",
    summary: "A page of a conversation's events, in order.",
    query: schemas.EventFilter,
    response: schemas.EventPage,
  },
  getConversationTrace: {
    method: "GET",
    path: "/v1/conversations/:id/trace",
    access: "staff",
    summary: "All of a conversation's events, as JSON Lines for `checkrein replay`.",
    produces: "application/x-ndjson",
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
    access: "public",
    summary: "A held call, what was said before it, and who decided it; for staff, and for the user of its thread.",
    response: schemas.ApprovalWithTurns,
  },
  approve: {
    method: "POST",
    path: "/v1/approvals/:id/approve",
    access: "public",
    summary:
      "Lets a held call run, once. Its own user may if it is a `confirm`, and otherwise gets 403 `own_call`. 409 `already_decided` for all but the first decider.",
    body: schemas.Approving,
    response: schemas.Approval,
  },
  reject: {
    method: "POST",
    path: "/v1/approvals/:id/reject",
    access: "public",
    summary:
      "Turns a held call down; for staff, and for the user of its thread. The model reads the reason. 409 `already_decided` for all but the first decider.",
    body: schemas.Rejection,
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
  listPauses: {
    method: "GET",
    path: "/v1/pauses",
    access: "staff",
    summary: "What is paused, and who paused it.",
    response: schemas.PauseList,
  },
  pause: {
    method: "POST",
    path: "/v1/pause",
    access: "staff",
    summary: "Denies writes as `paused`, in every host on this database.",
    body: schemas.Pausing,
    response: schemas.PauseList,
  },
  unpause: {
    method: "POST",
    path: "/v1/unpause",
    access: "staff",
    summary: "Lifts one tool's pause, or every pause. 409 `all_paused` for one tool while every write is paused.",
    body: schemas.Pausing,
    response: schemas.PauseList,
  },
  recordUser: {
    method: "POST",
    path: "/v1/conversations/:id/user",
    access: "host",
    summary:
      "Records what the user typed, and begins a run. 422 `bad_input` if the policy's `input` or `budgets.turns` refuses it.",
    body: decisions.Message,
    response: decisions.Recorded,
  },
  authorize: {
    method: "POST",
    path: "/v1/conversations/:id/authorize",
    access: "host",
    summary: "Decides a call. Run it only if the status is `allowed`, and then report it.",
    body: decisions.Authorize,
    verbatim: ["arguments", "looked_up"],
    response: decisions.Outcome,
  },
  report: {
    method: "POST",
    path: "/v1/conversations/:id/report",
    access: "host",
    summary: "Records how an allowed call ended. A second report changes nothing and gives the first outcome.",
    body: decisions.Report,
    verbatim: ["result", "error"],
    response: decisions.Outcome,
  },
  resume: {
    method: "POST",
    path: "/v1/conversations/:id/resume",
    access: "host",
    summary: "The held calls that were decided or have expired since. Each is handed out once.",
    body: decisions.Resume,
    verbatim: ["looked_up"],
    response: decisions.Outcomes,
  },
  confirm: {
    method: "POST",
    path: "/v1/conversations/:id/confirm",
    access: "host",
    summary:
      "Records the user's own answer to a held call, for `resume` to carry out. 403 `own_call` for approving an `ask`.",
    body: decisions.Confirm,
    response: decisions.Recorded,
  },
  step: {
    method: "POST",
    path: "/v1/conversations/:id/step",
    access: "host",
    summary: "Counts a model request that is about to be made against the policy's `budgets`.",
    body: decisions.Step,
    response: decisions.Verdict,
  },
  recordAssistant: {
    method: "POST",
    path: "/v1/conversations/:id/assistant",
    access: "host",
    summary: "Records what the model said to the user, for `assistant_messages`.",
    body: decisions.Message,
    response: decisions.Recorded,
  },
  answer: {
    method: "POST",
    path: "/v1/conversations/:id/answer",
    access: "host",
    summary: "Checks the model's answer, and records it if it passes.",
    body: decisions.Answer,
    response: decisions.Verdict,
  },
} as const satisfies Record<string, Route>;
