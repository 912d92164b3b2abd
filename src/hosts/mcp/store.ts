import type { Journal, Ledger, Snapshot } from "../../guard/index.js";

export interface Decision {
  readonly approve: boolean;
  readonly by: string;
  readonly reason?: string | undefined;
}

/** What a person found out about a write whose outcome was unknown. */
export interface Finding {
  readonly callId: string;
  readonly happened: boolean;
  readonly by: string | undefined;
}

/** The conversation of one identity, as it stood when it was read. */
export interface StoredConversation {
  readonly id: string;
  readonly snapshot: Snapshot | undefined;
  /** Publishes held calls and unknown writes. It rejects a commit once another process has written. */
  readonly journal: Journal;
  /** Whether another process has written or reset it, or a commit has failed. */
  changed(): Promise<boolean>;
  findings(): Promise<Finding[]>;
}

/** What the gateway needs of a database. */
export interface GatewayStore {
  readonly ledger: Ledger;
  load(): Promise<StoredConversation>;
  /** What a person has decided of a held call, through `checkrein approvals` or the console. */
  decision(approvalId: string): Promise<Decision | undefined>;
  /** Records a decision unless there is one already, and gives the one that stands. */
  decide(approvalId: string, decision: Decision): Promise<Decision>;
}
