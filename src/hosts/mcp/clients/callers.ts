import { randomBytes } from "node:crypto";
import type { ClientCapabilities, LoggingLevel, ServerContext } from "@modelcontextprotocol/server";
import { type Caller, requireCapabilities, UNCHANGED } from "../protocol/index.js";

/** How long a client may take over a question. */
export const ANSWER_MS = 10 * 60_000;
const TRACE_KEYS = ["traceparent", "tracestate", "baggage"];

/** Who sent a request. */
export type Sender = Pick<Caller, "user" | "audience">;

/** The caller of a 2025 request, which can be sent questions while it waits. */
export function legacyCaller(
  context: ServerContext,
  sender: Sender,
  { capabilities, logLevel }: { capabilities: ClientCapabilities; logLevel: LoggingLevel | undefined },
): Caller {
  return {
    ...commonTo(context, sender, () => context),
    capabilities,
    signal: context.mcpReq.signal,
    era: "legacy",
    logLevel,
    async ask(questions, signal) {
      requireCapabilities(questions, capabilities);
      const answers = Object.entries(questions).map(async ([key, { method, params }]) => {
        const sent = params?.mode === "url" ? { elicitationId: randomBytes(16).toString("hex"), ...params } : params;
        return [key, await context.mcpReq.send({ method, params: sent }, UNCHANGED, { signal, timeout: ANSWER_MS })];
      });
      return Object.fromEntries(await Promise.all(answers));
    },
  };
}

/** `open` gives the request that notifications can travel on, if there is one. */
export function commonTo(
  { mcpReq: { _meta, inputResponses } }: ServerContext,
  { user, audience }: Sender,
  open: () => ServerContext | undefined,
): Omit<Caller, "era" | "capabilities" | "signal" | "logLevel" | "ask"> {
  const traceContext: Record<string, string> = {};
  for (const key of TRACE_KEYS) if (typeof _meta?.[key] === "string") traceContext[key] = _meta[key];
  const progress: Caller["progress"] = (report) => {
    const request = open()?.mcpReq;
    const progressToken = request?._meta?.progressToken;
    if (progressToken === undefined) return;
    request?.notify({ method: "notifications/progress", params: { ...report, progressToken } }).catch(() => {});
  };
  return {
    user,
    audience,
    traceContext,
    answers: inputResponses,
    progress: _meta?.progressToken === undefined ? undefined : progress,
    log: (level, data, logger) =>
      void open()
        ?.mcpReq.log(level, data, logger)
        .catch(() => {}),
  };
}
