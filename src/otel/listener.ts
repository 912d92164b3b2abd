import {
  type Attributes,
  type Context,
  context,
  type HrTime,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import type { CallEnded, EventListener, ModelFailed, ModelReplied, RunEnded, TraceEvent } from "../core/index.js";
import { checkOptions } from "../core/index.js";
import {
  finishReason,
  providerName,
  ruleIds,
  shadowAttributes,
  usageAttributes,
  verdictAttributes,
} from "./attributes.js";
import { contentOf, safe } from "./content.js";

const MAX_CONVERSATIONS = 10_000;
const MAX_IDLE_MS = 60 * 60 * 1000;
const NOT_ERRORS = new Set(["ok", "refused", "held"]);
const OPERATIONS = { reloaded: "reload_policy", paused: "pause", unpaused: "unpause" };

export interface OtelOptions {
  /** The default is the global provider's tracer "checkrein". */
  readonly tracer?: Tracer | undefined;
  /** Becomes `gen_ai.agent.name`. The default is the policy's name. */
  readonly agent?: string | undefined;
  /** Records inputs, replies, arguments and results, with secrets, card numbers and emails hidden. */
  readonly content?: boolean | undefined;
}

/** A listener for `onEvent` that emits GenAI spans under whichever span is active. One serves any number of runs. */
export function otelListener(options: OtelOptions = {}): EventListener {
  checkOptions("otelListener", options, ["tracer", "agent", "content"]);
  const spans = new Spans(options.tracer ?? trace.getTracer("checkrein"), options);
  return (event) => spans.record(event);
}

interface Tracked {
  lastAt: number;
  policy?: { readonly name: string; readonly hash: string };
  /** A run whose span has not begun. The span waits for a model request, since no event ends a run outside the loop. */
  begun?: { readonly at: number; readonly content: Attributes } | undefined;
  run?: Span | undefined;
}

/** Only a run's span stays open between events. Every other span is started and ended by one event. */
class Spans {
  /** By conversation, the longest idle first. */
  private readonly tracked = new Map<string, Tracked>();

  constructor(
    private readonly tracer: Tracer,
    private readonly options: OtelOptions,
  ) {}

  record(event: TraceEvent): void {
    const state = this.track(event);
    switch (event.type) {
      case "opened":
        state.policy = event.policy;
        break;
      case "run_started":
        abandon(state);
        state.begun = { at: event.at, content: this.content(event) };
        break;
      case "model_replied":
      case "model_failed":
        this.chat(event, state);
        break;
      case "call_ended":
        this.tool(event, state);
        break;
      case "looked_up":
        this.endedSpan(`fetch ${event.tool}`, event, state, {
          "gen_ai.tool.name": event.tool,
          "gen_ai.tool.call.id": event.callId,
          "checkrein.outcome": event.outcome.status,
          "error.type": "code" in event.outcome ? errorType(event.outcome.code) : undefined,
        });
        break;
      case "reloaded":
      case "paused":
      case "unpaused":
        this.endedSpan(OPERATIONS[event.type], event, state, {
          "gen_ai.tool.name": event.tool,
          "checkrein.policy.name": event.policy?.name,
          "checkrein.policy.hash": event.policy?.hash,
        });
        break;
      case "approval_decided":
        this.endedSpan("decide_approval", event, state, {
          "gen_ai.tool.call.id": event.callId,
          "checkrein.approval.id": event.approvalId,
          "checkrein.approval.approved": event.approve,
          "checkrein.approval.changed_args": event.args === undefined ? undefined : true,
          "checkrein.approval.withdrawn": event.withdrawn,
        });
        break;
      case "reconciled":
        this.endedSpan("reconcile", event, state, {
          "gen_ai.tool.call.id": event.callId,
          "checkrein.happened": event.happened,
        });
        break;
      case "answer_blocked":
        this.endedSpan("check_answer", event, state, {
          "checkrein.verdict": "deny",
          "checkrein.rules": ruleIds(event.problems),
        });
        break;
      case "run_ended":
        this.endRun(event, state);
    }
  }

  private track({ conversationId, at }: TraceEvent): Tracked {
    const state = this.tracked.get(conversationId) ?? { lastAt: at };
    this.tracked.delete(conversationId);
    for (const [id, other] of this.tracked) {
      if (this.tracked.size < MAX_CONVERSATIONS && at - other.lastAt < MAX_IDLE_MS) break;
      abandon(other);
      this.tracked.delete(id);
    }
    state.lastAt = at;
    this.tracked.set(conversationId, state);
    return state;
  }

  private chat(event: TraceEvent & (ModelReplied | ModelFailed), state: Tracked): void {
    const model = { "gen_ai.provider.name": providerName(event.provider), "gen_ai.request.model": event.model };
    this.runSpan(event, state, event.at - event.ms).setAttributes(model);
    this.endedSpan(`chat ${event.model}`, event, state, {
      "gen_ai.operation.name": "chat",
      ...model,
      ...usageAttributes(event.usage),
      "checkrein.step": event.step,
      ...(event.type === "model_replied"
        ? { "gen_ai.response.finish_reasons": [finishReason(event)], "checkrein.stop": event.stop }
        : { "error.type": event.stopped ? "aborted" : "model_error", "checkrein.retry_in_ms": event.retryInMs }),
    });
  }

  private tool(event: TraceEvent & CallEnded, state: Tracked): void {
    const { outcome } = event;
    // A name outside the allowlist is the model's own text, which must not name a span.
    const known = outcome.status !== "denied" || !["unknown_tool", "not_run"].includes(outcome.code);
    const tool = known ? event.tool : this.options.content ? safe(event.tool, 128) : "unknown";
    this.endedSpan(known ? `execute_tool ${tool}` : "execute_tool", event, state, {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": event.callId,
      ...verdictAttributes(event),
      "error.type": outcome.status === "failed" || outcome.status === "unknown" ? errorType(outcome.code) : undefined,
    });
  }

  private endRun(event: TraceEvent & RunEnded, state: Tracked): void {
    const span = this.runSpan(event, state, event.at);
    state.run = undefined;
    end(span, event.at, {
      "checkrein.run.status": event.status,
      "checkrein.run.steps": event.steps,
      "checkrein.run.validation_errors": event.validationErrors,
      ...usageAttributes(event.usage),
      ...shadowAttributes(event.wouldDeny),
      ...this.content(event),
      "error.type": NOT_ERRORS.has(event.status) ? undefined : event.status,
    });
  }

  private runSpan(event: TraceEvent, state: Tracked, since: number): Span {
    if (state.run) return state.run;
    const agent = this.options.agent ?? state.policy?.name;
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.provider.name": "unknown",
      "gen_ai.agent.name": agent,
      ...identity(event, state),
      ...state.begun?.content,
    };
    const startTime = hrTime(Math.min(state.begun?.at ?? since, since));
    state.begun = undefined;
    state.run = this.tracer.startSpan(agent ? `invoke_agent ${agent}` : "invoke_agent", { attributes, startTime });
    return state.run;
  }

  private endedSpan(name: string, event: TraceEvent, state: Tracked, attributes: Attributes): void {
    const parent: Context = state.run ? trace.setSpan(context.active(), state.run) : context.active();
    const options = {
      kind: event.type.startsWith("model_") ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: hrTime(event.at - ("ms" in event ? event.ms : 0)),
      attributes: { ...identity(event, state), ...attributes },
    };
    const span = this.tracer.startSpan(name, options, parent);
    end(span, event.at, { ...(span.isRecording() && this.content(event)), "error.type": attributes["error.type"] });
  }

  private content(event: TraceEvent): Attributes {
    return this.options.content === true ? contentOf(event) : {};
  }
}

function identity({ conversationId, run }: TraceEvent, { policy }: Tracked): Attributes {
  return {
    "gen_ai.conversation.id": conversationId,
    "checkrein.run": run,
    "checkrein.policy.name": policy?.name,
    "checkrein.policy.hash": policy?.hash,
  };
}

/** A tool chooses its own codes, and some put a whole sentence there. */
function errorType(code: string): string {
  return /^[a-z][\w.-]{0,63}$/i.test(code) ? safe(code) : "tool_error";
}

function abandon(state: Tracked): void {
  if (state.run) end(state.run, state.lastAt, { "error.type": "abandoned" });
  state.run = undefined;
}

function end(span: Span, at: number, attributes: Attributes): void {
  span.setAttributes(attributes);
  if (attributes["error.type"] !== undefined) span.setStatus({ code: SpanStatusCode.ERROR });
  span.end(hrTime(at));
}

/** A plain number could be taken for a reading of `performance.now()`. */
function hrTime(ms: number): HrTime {
  const seconds = Math.floor(ms / 1000);
  return [seconds, Math.floor((ms - seconds * 1000) * 1e6)];
}
