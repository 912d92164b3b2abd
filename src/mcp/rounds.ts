import { createHash, randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { UNCHANGED } from "./connect.js";
import type { Caller, Question, Result } from "./types.js";

const ANSWER_MS = 10 * 60_000;
const MAX_PARKED = 256;
const TRACE_KEYS = ["traceparent", "tracestate", "baggage"];

export type Job = (caller: Caller) => Promise<Result>;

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

/**
 * Serves 2026 requests. A question ends such a request, and the client sends it again with the answer. The job stays
 * here between the two, so the guard sees one call. The client holds only a random handle, good for one retry of the
 * same request by the same party.
 */
export class Rounds {
  readonly #parked = new Map<string, Exchange>();

  /** `rejoin`: the same request without its handle takes a waiting job's place, and does not start a second one. */
  serve(
    context: ServerContext,
    sender: Sender,
    what: { identity: () => string; rejoin: boolean },
    job: Job,
  ): Promise<Result> {
    const identity = (): string => createHash("sha256").update(`${sender.party}\n${what.identity()}`).digest("hex");
    const handle: unknown = context.mcpReq.requestState();
    if (handle !== undefined) {
      const exchange = typeof handle === "string" ? this.#parked.get(handle) : undefined;
      if (!exchange || exchange.identity() !== identity()) {
        throw new ProtocolError(-32602, "Invalid or expired requestState", { reason: "invalid_request_state" });
      }
      return exchange.resume(context, context.mcpReq.inputResponses ?? {});
    }
    if (what.rejoin && this.#parked.size > 0) {
      const wanted = identity();
      const waiting = [...this.#parked.values()].find((one) => one.isWaiting && one.identity() === wanted);
      if (waiting) return waiting.resume(context, undefined);
    }
    return new Exchange(this.#parked, identity).begin(context, sender, job);
  }

  close(): void {
    for (const exchange of this.#parked.values()) exchange.abandon();
  }
}

interface Leg {
  readonly context: ServerContext;
  end(result: Result | Promise<Result>): void;
}

interface Asking {
  readonly questions: Record<string, Question>;
  answer(answers: Record<string, unknown>): void;
}

/** One job, across the requests that carry it. */
class Exchange {
  readonly identity: () => string;
  readonly #parked: Map<string, Exchange>;
  readonly #controller = new AbortController();
  readonly #asking = new Set<Asking>();
  #leg: Leg | undefined;
  #parking: { handle: string; timer: NodeJS.Timeout; asked: Asking } | undefined;
  #ending: Promise<Result> | undefined;

  constructor(parked: Map<string, Exchange>, identity: () => string) {
    let known: string | undefined;
    this.#parked = parked;
    this.identity = () => (known ??= identity());
  }

  get isWaiting(): boolean {
    return this.#ending === undefined;
  }

  begin(context: ServerContext, sender: Sender, job: Job): Promise<Result> {
    const envelope: Result = context.mcpReq.envelope ?? {};
    const capabilities = (envelope[CLIENT_CAPABILITIES_META_KEY] ?? {}) as ClientCapabilities;
    const reply = this.#attach(context);
    const running = job({
      ...commonTo(context, sender, () => this.#leg?.context),
      capabilities,
      signal: this.#controller.signal,
      logLevel: envelope[LOG_LEVEL_META_KEY] as LoggingLevel | undefined,
      ask: async (questions, signal) => {
        requireCapabilities(questions, capabilities);
        return this.#ask(questions, signal);
      },
    });
    const finish = (): void => {
      this.#ending = running;
      this.#advance();
    };
    running.then(finish, finish);
    return reply;
  }

  /** Without answers, the open question is put again. */
  resume(context: ServerContext, answers: Record<string, unknown> | undefined): Promise<Result> {
    const asked = this.#unpark();
    const reply = this.#attach(context);
    if (answers) asked?.answer(answers);
    this.#advance();
    return reply;
  }

  readonly abandon = (): void => {
    this.#unpark();
    this.#controller.abort(new Error("The client did not come back."));
  };

  #ask(questions: Record<string, Question>, signal: AbortSignal): Promise<Record<string, unknown>> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const withdraw = (): void => {
        this.#asking.delete(asking);
        reject(signal.reason);
      };
      const asking: Asking = {
        questions,
        answer: (answers) => {
          signal.removeEventListener("abort", withdraw);
          this.#asking.delete(asking);
          resolve(answers);
        },
      };
      signal.addEventListener("abort", withdraw, { once: true });
      this.#asking.add(asking);
      this.#advance();
    });
  }

  #attach(context: ServerContext): Promise<Result> {
    const { signal } = context.mcpReq;
    if (signal.aborted) this.abandon();
    signal.addEventListener("abort", this.abandon);
    return new Promise((resolve) => {
      const end: Leg["end"] = (result) => {
        signal.removeEventListener("abort", this.abandon);
        this.#leg = undefined;
        resolve(result);
      };
      this.#leg = { context, end };
    });
  }

  /** Ends the open request, if there is something to tell the client. */
  #advance(): void {
    const [asked] = this.#asking;
    if (this.#ending) {
      this.#leg?.end(this.#ending);
    } else if (asked && this.#leg) {
      const handle = randomBytes(32).toString("base64url");
      if (this.#parked.size >= MAX_PARKED) this.#parked.values().next().value?.abandon();
      this.#parked.set(handle, this);
      this.#parking = { handle, asked, timer: setTimeout(this.abandon, ANSWER_MS).unref() };
      this.#leg.end({ resultType: "input_required", inputRequests: asked.questions, requestState: handle });
    }
  }

  #unpark(): Asking | undefined {
    const parking = this.#parking;
    this.#parking = undefined;
    clearTimeout(parking?.timer);
    if (parking) this.#parked.delete(parking.handle);
    return parking?.asked;
  }
}

/** `open` gives the request that notifications can travel on, if there is one. */
function commonTo(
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

function requireCapabilities(questions: Record<string, Question>, has: ClientCapabilities): void {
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
