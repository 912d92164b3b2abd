import { createHash, randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  LOG_LEVEL_META_KEY,
  type LoggingLevel,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { type Caller, type Question, type Result, requireCapabilities } from "../protocol/index.js";
import { ANSWER_MS, commonTo, type Sender } from "./callers.js";

const MAX_PARKED = 256;

export type Job = (caller: Caller) => Promise<Result>;

/**
 * Serves 2026 requests. A question ends such a request, and the client sends it again with the answer. The job stays
 * here between the two, so the guard sees one call. The client holds only a random handle, good for one retry of the
 * same request by the same key.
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
    const identity = (): string => createHash("sha256").update(`${sender.audience}\n${what.identity()}`).digest("hex");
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

/** The request of the client that is open now. */
interface OpenRequest {
  readonly context: ServerContext;
  end(result: Result | Promise<Result>): void;
}

interface OpenQuestion {
  readonly questions: Record<string, Question>;
  answer(answers: Record<string, unknown>): void;
}

/** One job, across the requests that carry it. */
class Exchange {
  readonly identity: () => string;
  readonly #parked: Map<string, Exchange>;
  readonly #controller = new AbortController();
  readonly #asking = new Set<OpenQuestion>();
  #request: OpenRequest | undefined;
  #parking: { handle: string; timer: NodeJS.Timeout; asked: OpenQuestion } | undefined;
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
      ...commonTo(context, sender, () => this.#request?.context),
      era: "modern",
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
      const asking: OpenQuestion = {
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
      const end: OpenRequest["end"] = (result) => {
        signal.removeEventListener("abort", this.abandon);
        this.#request = undefined;
        resolve(result);
      };
      this.#request = { context, end };
    });
  }

  /** Ends the open request, if there is something to tell the client. */
  #advance(): void {
    const [asked] = this.#asking;
    if (this.#ending) {
      this.#request?.end(this.#ending);
    } else if (asked && this.#request) {
      const handle = randomBytes(32).toString("base64url");
      if (this.#parked.size >= MAX_PARKED) this.#parked.values().next().value?.abandon();
      this.#parked.set(handle, this);
      this.#parking = { handle, asked, timer: setTimeout(this.abandon, ANSWER_MS).unref() };
      this.#request.end({ resultType: "input_required", inputRequests: asked.questions, requestState: handle });
    }
  }

  #unpark(): OpenQuestion | undefined {
    const parking = this.#parking;
    this.#parking = undefined;
    clearTimeout(parking?.timer);
    if (parking) this.#parked.delete(parking.handle);
    return parking?.asked;
  }
}
