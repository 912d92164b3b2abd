// The console shares only types with the service. At run time it speaks HTTP alone.
export type { CallEnded, ModelReplied, TraceEvent } from "../../src/core/events.js";
export type { Outcome, Problem } from "../../src/core/outcome.js";
export type {
  AcceptedRun,
  Agent,
  AgentList,
  Approval,
  EventPage,
  Limit,
  LimitList,
  LimitUsage,
  Me,
  Policy,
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
