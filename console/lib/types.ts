// The console shares only types with the service. At run time it speaks HTTP alone.
export type { ApprovalDecided, CallEnded, LookedUp, ModelReplied, TraceEvent } from "../../src/core/events.js";
export type { Outcome, Problem } from "../../src/core/outcome.js";
export type {
  AcceptedRun,
  Agent,
  AgentList,
  Approval,
  ApprovalWithTurns,
  Conversation,
  EventPage,
  Limit,
  LimitList,
  LimitUsage,
  Me,
  PauseList,
  Policy,
  PolicyList,
  Rule,
  RuleCounts,
  Run,
  SignedIn,
  Thread,
  ThreadWithRuns,
  UnknownWrite,
} from "../../src/hosts/http/contract/schemas.js";

export interface Page<Item> {
  readonly data: readonly Item[];
  readonly next_cursor: string | null;
}
