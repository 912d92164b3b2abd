import { randomBytes } from "node:crypto";
import {
  type ClientCapabilities,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { UNCHANGED } from "./connect.js";
import type { Caller, Question } from "./types.js";

/** How long a client may take over a question. */
export const ANSWER_MS = 10 * 60_000;
const TRACE_KEYS = ["traceparent", "tracestate", "baggage"];

/** Who sent a request. */
export type Sender = Pick<Caller, "name" | "party">;

/** The caller of a 2025 request, which can be sent questions while it waits. */
export function legacyCaller(context: ServerContext, sender: Sender, capabilities: ClientCapabilities): Caller {
  return {
    ...commonTo(context, sender, () => context),
    capabilities,
    signal: context.mcpReq.signal,
    // The SDK drops what is below the level that the client has set.
    logLevel: "debug",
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
  { name, party }: Sender,
  open: () => ServerContext | undefined,
): Omit<Caller, "capabilities" | "signal" | "logLevel" | "ask"> {
  const traceContext: Record<string, string> = {};
  for (const key of TRACE_KEYS) if (typeof _meta?.[key] === "string") traceContext[key] = _meta[key];
  const progress: Caller["progress"] = (report) => {
    const request = open()?.mcpReq;
    const progressToken = request?._meta?.progressToken;
    if (progressToken === undefined) return;
    request?.notify({ method: "notifications/progress", params: { ...report, progressToken } }).catch(() => {});
  };
  return {
    name,
    party,
    traceContext,
    answers: inputResponses,
    progress: _meta?.progressToken === undefined ? undefined : progress,
    log: (level, data, logger) =>
      void open()
        ?.mcpReq.log(level, data, logger)
        .catch(() => {}),
  };
}

/** Whether the client can show a form. An empty `elicitation` meant forms before there were modes. */
export function takesForms({ elicitation }: ClientCapabilities): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

export function requireCapabilities(questions: Record<string, Question>, has: ClientCapabilities): void {
  for (const question of Object.values(questions)) {
    const requiredCapabilities = lacking(question, has);
    if (requiredCapabilities) throw new MissingRequiredClientCapabilityError({ requiredCapabilities });
  }
}

function lacking({ method, params }: Question, has: ClientCapabilities): ClientCapabilities | undefined {
  switch (method) {
    case "elicitation/create":
      if (params?.mode === "url") return has.elicitation?.url ? undefined : { elicitation: { url: {} } };
      return takesForms(has) ? undefined : { elicitation: { form: {} } };
    case "sampling/createMessage":
      return has.sampling ? undefined : { sampling: {} };
    case "roots/list":
      return has.roots ? undefined : { roots: {} };
    default:
      throw new ProtocolError(-32603, "The server asked the client for something that the protocol does not define.");
  }
}
