import { readFileSync } from "node:fs";
import type { ClientCapabilities, LoggingLevel, Progress, StandardSchemaV1 } from "@modelcontextprotocol/server";

/** The parts of a policy that the gateway cannot enforce. */
export const GATEWAY_HOST = {
  name: "the MCP gateway",
  lacks: ["answer", "input", "budgets", "user_messages", "assistant_messages", "run_limits"],
  fix: "Remove it, or start the gateway with --tools-only and enforce it in the client.",
} as const;

export const IMPLEMENTATION = {
  name: "checkrein",
  version: String(JSON.parse(readFileSync(new URL("../../../../package.json", import.meta.url), "utf8")).version),
};

/** Takes a result as it is. The SDK's own schemas drop the fields that they do not know. */
export const UNCHANGED: StandardSchemaV1<unknown, Result> = {
  "~standard": { version: 1, vendor: "checkrein", validate: (value) => ({ value: value as Result }) },
};

export const TOOLS_CHANGED = "notifications/tools/list_changed";

export type Result = Record<string, unknown>;

/** A line for the operator. It may hold a server's text, unescaped. */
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
  /** Why the rest of its definition was dropped. */
  readonly unreadable?: string;
  readonly [field: string]: unknown;
}

/** An elicitation, a sampling request or a request for roots. */
export interface Question {
  readonly method: string;
  readonly params?: Record<string, unknown> | undefined;
}

/** The client behind one request, whichever protocol generation it speaks. */
export interface Caller {
  /** The user of its key. Absent without keys. */
  readonly user: string | undefined;
  /** Equal for requests that may see each other's questions: those of one session, or else of one key. */
  readonly audience: unknown;
  readonly era: "modern" | "legacy";
  readonly capabilities: ClientCapabilities;
  /** Aborts when the client cancels the request or leaves. */
  readonly signal: AbortSignal;
  /** Its W3C trace context, which is all of its `_meta` that a server gets. */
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

/** The side of the gateway that clients reach. */
export interface Endpoint {
  /** Settles when its only client has left, if it has only one. */
  readonly ended: Promise<void>;
  close(): Promise<void>;
}
