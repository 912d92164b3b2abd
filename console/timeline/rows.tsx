import type { ComponentChildren, JSX } from "preact";
import { path } from "../lib/api.js";
import { count, duration, spend } from "../lib/format.js";
import type { ApprovalDecided, CallEnded, LookedUp, ModelReplied, Outcome, TraceEvent } from "../lib/types.js";
import { callVerdict, FIXES, runVerdict, spelled, type Tone } from "../lib/words.js";
import { policyLink, type Version } from "../policy/links.js";
import { current } from "../shell/session.js";
import type { IconName } from "../ui/icon.js";
import { Fold, type Parent } from "../ui/parts.js";
import { Line, Text } from "../ui/text.js";
import { Brief, fitsBrief, Value } from "../ui/value.js";
import { Problems } from "./problems.js";
import type { Step } from "./steps.js";

/** `run` adds what an audit needs to the `brief` steps, and `conversation` adds what was said. */
export type Detail = "brief" | "run" | "conversation";

export interface Row extends Parent {
  readonly title: ComponentChildren;
  /** A row without one is drawn small. */
  readonly tone?: Tone | undefined;
  readonly icon?: IconName | undefined;
  readonly meta?: string;
}

interface View {
  readonly policy: Version;
  readonly detail: Detail;
  readonly ended: boolean;
  /** The approval ids of the calls that still wait. */
  readonly waiting: ReadonlySet<string>;
}

/** How an event is drawn, if it is. */
export function rowOf({ event, newPolicy }: Step, view: View): Row | undefined {
  const { policy, detail, ended } = view;
  switch (event.type) {
    case "opened":
      if (!newPolicy || detail === "brief") return undefined;
      return { title: current().staff ? <a href={policyLink(policy)}>The policy changed</a> : "The policy changed" };
    case "model_replied":
      return modelRow(event, view);
    case "model_failed":
      if (event.stopped) {
        return { title: "The request to the model was broken off", tone: "plain", meta: duration(event.ms) };
      }
      return {
        title: event.retryInMs === undefined ? "The model failed" : "The model failed, and is asked again",
        tone: "bad",
        meta: duration(event.ms),
        children: <Line>{event.error}</Line>,
      };
    case "call_started":
      return {
        title: <Call tool={event.tool} label={ended ? "Started" : "Running"} />,
        tone: ended ? "plain" : "busy",
        children: <Data name="With" of={event.args} />,
      };
    case "looked_up":
      return lookUpRow(event, view);
    case "call_ended":
      return callRow(event, view);
    case "approval_decided":
      return decisionRow(event);
    case "reconciled":
      return personRow(
        `${event.by ?? "Someone"} found that it ${event.happened ? "happened" : "did not happen"}`,
        event,
      );
    case "answer_blocked":
      return {
        title: "An answer was blocked",
        tone: "bad",
        children: <Problems of={event.problems} policy={policy} />,
      };
    case "run_ended": {
      const onTrial = <Problems of={event.wouldDeny ?? []} policy={policy} tone="shadow" />;
      if (detail === "conversation" && event.status !== "held") {
        const { label, tone, means = "" } = runVerdict(event.status);
        return {
          title: label,
          tone,
          children: [<Line key="said">{event.answer ?? event.reason ?? means}</Line>, onTrial],
        };
      }
      if (!event.wouldDeny?.length) return undefined;
      return { title: "The answer would have been blocked", tone: "shadow", children: onTrial };
    }
    default:
      return detail === "conversation" ? conversationRow(event) : undefined;
  }
}

/** The events that stand between runs, or that only other hosts than the service have. */
function conversationRow(event: TraceEvent): Row | undefined {
  switch (event.type) {
    case "run_started":
      return { title: "The user wrote", tone: "busy", icon: "person", children: <Line>{event.input}</Line> };
    case "assistant_said":
      return { title: "The agent said", children: <Line>{event.text}</Line> };
    case "untrusted_read":
      return { title: "The model was given untrusted text", children: <Line>{event.source}</Line> };
    case "paused":
    case "unpaused":
      return personRow(`${event.by ?? "Someone"} ${event.type} ${event.tool ?? "every write"}`);
    case "reloaded":
      return personRow(`${event.by ?? "Someone"} reloaded the policy ${event.policy?.name ?? ""}`);
    case "deleted":
      return {
        title: "The conversation was deleted",
        tone: event.broken ? "bad" : "plain",
        children: (
          <p class="small">
            Its text was erased. Its writes, and who decided them, are kept.
            {event.broken && " Its events had been changed before that: they did not match their hashes."}
          </p>
        ),
      };
    default:
      return undefined;
  }
}

function personRow(title: string, { reason }: { reason?: string | undefined } = {}): Row {
  return {
    title: <Text>{title}</Text>,
    tone: "plain",
    icon: "person",
    children: reason && <Line>{`“${reason}”`}</Line>,
  };
}

function decisionRow(event: ApprovalDecided): Row {
  const { approve, by, args, withdrawn } = event;
  if (withdrawn) return personRow("Withdrawn, because the run was stopped");
  const row = personRow(
    `${approve ? "Approved" : "Rejected"} by ${by}${args === undefined ? "" : ", with changes"}`,
    event,
  );
  return {
    ...row,
    tone: approve ? "good" : "bad",
    children: [<Data key="args" name="With" of={args} />, row.children],
  };
}

function modelRow({ calls, text, problem, usage, ms }: ModelReplied, { detail }: View): Row | undefined {
  if (detail === "brief" && !problem && usage.totalTokens === 0) return undefined;
  const tools = [...new Set(calls.map(({ name }) => name))].join(", ");
  return {
    title: (
      <Text>
        {problem ? "The model's reply was set aside" : `The model ${tools ? `asked for ${tools}` : "answered"}`}
      </Text>
    ),
    meta: spend(usage.totalTokens > 0 ? { ...usage, ms, tokens: usage.totalTokens } : { ms }),
    children: detail !== "brief" && (
      <>
        {problem && <Line>{problem}</Line>}
        {text && (
          <Fold summary="Its own words, before any check">
            <Line>{text}</Line>
          </Fold>
        )}
      </>
    ),
  };
}

function lookUpRow({ name, tool, args, outcome, notes = [] }: LookedUp, { detail }: View): Row {
  const { label, means = label } = callVerdict(outcome);
  const failed = outcome.status !== "ok";
  return {
    title: <Text>{`The policy ${failed ? "could not look" : "looked"} up ${name} with ${tool}`}</Text>,
    tone: failed ? "bad" : undefined,
    children: detail !== "brief" && (
      <>
        <Data name="With" of={args} />
        <Result of={outcome} />
        {failed && <Line>{[means, ...notes].join("\n")}</Line>}
      </>
    ),
  };
}

function callRow(event: CallEnded, { policy, detail, waiting }: View): Row {
  const { outcome } = event;
  const { label, tone, means } = callVerdict(outcome);
  const { staff } = current();
  const audit = detail !== "brief";
  const problems = "problems" in outcome ? outcome.problems : [];
  const remarks = [...(event.fixes ?? []).map((fix) => FIXES.get(fix) ?? spelled(fix)), ...(event.notes ?? [])];
  return {
    title: (
      <Call
        tool={event.tool}
        label={outcome.status === "held" && !event.pending ? "Sent again after it was held" : label}
      />
    ),
    tone,
    icon: outcome.status === "unknown" ? "alert" : outcome.status === "withheld" ? "eye" : undefined,
    meta: duration(event.ms),
    children: (
      <>
        <Data name="With" of={outcome.changedArgs ?? event.args ?? (event.arguments || undefined)} />
        {outcome.changedArgs !== undefined && <Line>These are the approver's arguments, not the model's.</Line>}
        <Result of={outcome} />
        {means && <Line>{means}</Line>}
        {/* The messages behind `means` are written for the model, so only an audit shows them. */}
        {(!means || (audit && staff)) && <Problems of={problems} policy={policy} tone={tone} />}
        <Problems of={outcome.wouldDeny ?? []} policy={policy} tone="shadow" />
        {audit && remarks.length > 0 && <Line>{remarks.join("\n")}</Line>}
        {staff && outcome.status === "held" && (
          <a class="action" href={path`/approvals/${outcome.approvalId}`}>
            {waiting.has(outcome.approvalId) ? "Review this call" : "See the decision"}
          </a>
        )}
        {staff && outcome.status === "unknown" && (
          <a class="action" href="/approvals/unknown">
            See unknown outcomes
          </a>
        )}
      </>
    ),
  };
}

function Call({ tool, label }: { tool: string; label: string }): JSX.Element {
  return (
    <>
      <Text exact>{tool}</Text> <span class="verdict">{label}</span>
    </>
  );
}

function Result({ of: outcome }: { of: Outcome }): JSX.Element {
  return (
    <>
      {"result" in outcome && <Data name="Result" of={outcome.result} />}
      {outcome.cutFrom !== undefined && (
        <Line>{`Only the start of this result is kept. The whole had ${count(outcome.cutFrom, "character")}.`}</Line>
      )}
    </>
  );
}

function Data({ name, of }: { name: string; of: unknown }): JSX.Element | null {
  if (of === undefined || JSON.stringify(of) === "{}") return null;
  return (
    <div class="data">
      <span class="data-name">{name}</span>
      <div>
        <Brief of={of} />
        {!fitsBrief(of) && (
          <Fold summary="Show all">
            <Value of={of} />
          </Fold>
        )}
      </div>
    </div>
  );
}
