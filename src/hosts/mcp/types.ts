import type { ClientCapabilities, LoggingLevel, Progress } from "@modelcontextprotocol/server";

/** The parts of a policy that the gateway cannot enforce. */
export const GATEWAY_HOST = {
  name: "the MCP gateway",
  lacks: ["answer", "input", "budgets", "user_messages", "run_limits"],
} as const;

export const TOOLS_CHANGED = "notifications/tools/list_changed";

export type Result = Record<string, unknown>;

/** A line for the operator. It may hold an upstream's text, unescaped. */
export type Log = (line: string) => void;

export interface CommandServer {
  readonly command: string;
  readonly args: readonly string[];
  /** The whole environment of the process. */
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd?: string | undefined;
}

export interface UrlServer {
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
}

/** An upstream server. It has a name when it comes from an `mcpServers` file. */
export type ServerSpec = (CommandServer | UrlServer) & { readonly name?: string | undefined };

/** A tool as its server lists it. Only its name has been checked. */
export interface ListedTool {
  readonly name: string;
  readonly [field: string]: unknown;
}

/** An elicitation, a sampling request or a request for roots. */
export interface Question {
  readonly method: string;
  readonly params?: Record<string, unknown> | undefined;
}

/** The client behind one request, whichever protocol generation it speaks. */
export interface Caller {
  /** The name of its key, or "client" without keys. */
  readonly name: string;
  /** Equal for requests that may see each other's questions: those of one session, or else of one key. */
  readonly party: unknown;
  readonly capabilities: ClientCapabilities;
  /** Aborts when the client cancels the request or leaves. */
  readonly signal: AbortSignal;
  /** Its W3C trace context, which is all of its `_meta` that an upstream gets. */
  readonly traceContext: Record<string, string>;
  /** Answers that it sent before it was asked. */
  readonly answers: Record<string, unknown> | undefined;
  readonly logLevel: LoggingLevel | undefined;
  /** Absent when it asked for no progress. */
  readonly progress: ((progress: Progress) => void) | undefined;
  log(level: LoggingLevel, data: unknown, logger?: string): void;
  /** Gives the answers under the questions' keys. Rejects when the client cannot be asked, or on `signal`. */
  ask(questions: Record<string, Question>, signal: AbortSignal): Promise<Record<string, unknown>>;
}

/** The request never reached the server's handler, so nothing ran. */
export class NotDelivered extends Error {}

export const MAX_REPLY_BYTES = 32 * 1024 * 1024;
export const REPLY_TOO_LARGE = "The server's reply is larger than the gateway's limit of 32 MiB.";

/** The side of the gateway that clients reach. */
export interface Front {
  /** Settles when its only client has left, if it has only one. */
  readonly ended: Promise<void>;
  close(): Promise<void>;
}
