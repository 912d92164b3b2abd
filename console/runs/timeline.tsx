import type { ComponentChildren, JSX } from "preact";
import { path, withQuery } from "../lib/api.js";
import { duration, moment, spend } from "../lib/format.js";
import type { CallEnded, ModelReplied, Problem, Run, TraceEvent } from "../lib/types.js";
import { callVerdict, FIXES, spelled, type Tone } from "../lib/words.js";
import { current } from "../shell/session.js";
import { Icon, type IconName, TONE_ICONS } from "../ui/icon.js";
import { Fold, type Parent } from "../ui/parts.js";
import { Text } from "../ui/text.js";
import { Brief, fitsBrief, Value } from "../ui/value.js";
import { stepsOf, undecided } from "./steps.js";

interface Props {
  readonly run: Run;
  readonly events: readonly TraceEvent[];
  /** For an audit: with every turn of the model, and the time of day. */
  readonly full?: boolean;
}

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

export function Timeline({ run, events, full = false }: Props): JSX.Element {
  const waiting = undecided(run.ended_at ? [] : events);
  return (
    <ol class="timeline" aria-label="Steps">
      {stepsOf(events).map(({ key, event }) => {
        const row = rowOf(event, { run, full, waiting });
        return row && <Step key={key} {...row} at={full ? event.at : undefined} />;
      })}
    </ol>
  );
}

interface Row extends Parent {
  readonly title: ComponentChildren;
  /** A row without one is drawn small. */
  readonly tone?: Tone;
  readonly icon?: IconName;
  readonly meta?: string;
}

function Step({ title, tone, icon, meta, at, children }: Row & { at: number | undefined }): JSX.Element {
  return (
    <li class={`step ${tone ?? "minor"}`}>
      <span class="marker">{tone && <Icon name={icon ?? TONE_ICONS[tone]} />}</span>
      <div class="step-body">
        <div class="step-head">
          <span class="step-title">{title}</span>
          <span class="step-meta">
            {meta}
            {at !== undefined && (
              <time dateTime={new Date(at).toISOString()} title={moment(at)}>
                {CLOCK.format(at)}
              </time>
            )}
          </span>
        </div>
        {children}
      </div>
    </li>
  );
}

interface Scene {
  readonly run: Run;
  readonly full: boolean;
  readonly waiting: ReadonlySet<string>;
}

function rowOf(event: TraceEvent, scene: Scene): Row | undefined {
  switch (event.type) {
    case "model_replied":
      return modelRow(event, scene);
    case "model_failed":
      return {
        title: event.retryInMs === undefined ? "The model failed" : "The model failed, and is asked again",
        tone: "bad",
        meta: duration(event.ms),
        children: <Line>{event.error}</Line>,
      };
    case "call_started":
      return {
        title: <Call tool={event.tool} label={scene.run.ended_at ? "Started" : "Running"} />,
        tone: scene.run.ended_at ? "plain" : "busy",
        children: <Data name="With" of={event.args} />,
      };
    case "call_ended":
      return callRow(event, scene);
    case "approval_decided":
      return {
        title: <Text>{`${event.approve ? "Approved" : "Rejected"} by ${event.by}`}</Text>,
        tone: event.approve ? "good" : "bad",
        icon: "person",
        children: event.reason && <Line>{`“${event.reason}”`}</Line>,
      };
    case "reconciled":
      return {
        title: (
          <Text>{`${event.by ?? "Someone"} found that it ${event.happened ? "happened" : "did not happen"}`}</Text>
        ),
        tone: "plain",
        icon: "person",
      };
    case "answer_blocked":
      return {
        title: "An answer was blocked",
        tone: "bad",
        children: <Problems of={event.problems} agent={scene.run.agent} />,
      };
    case "run_ended":
      if (!event.wouldDeny?.length) return undefined;
      return {
        title: "The answer would have been blocked",
        tone: "shadow",
        children: <Problems of={event.wouldDeny} agent={scene.run.agent} tone="shadow" />,
      };
    default:
      return undefined;
  }
}

function modelRow({ calls, text, problem, usage, ms }: ModelReplied, { full }: Scene): Row | undefined {
  if (!full && !problem && usage.totalTokens === 0) return undefined;
  const tools = [...new Set(calls.map(({ name }) => name))].join(", ");
  return {
    title: (
      <Text>
        {problem ? "The model's reply was set aside" : `The model ${tools ? `asked for ${tools}` : "answered"}`}
      </Text>
    ),
    meta: usage.totalTokens > 0 ? spend(ms, usage.totalTokens, usage.cost) : duration(ms),
    children: full && (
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

function callRow(event: CallEnded, { run, full, waiting }: Scene): Row {
  const { outcome } = event;
  const { label, tone, means } = callVerdict(outcome);
  const { staff } = current();
  const problems = "problems" in outcome ? outcome.problems : [];
  const remarks = [...(event.fixes ?? []).map((fix) => FIXES.get(fix) ?? spelled(fix)), ...(event.notes ?? [])];
  return {
    title: <Call tool={event.tool} label={label} />,
    tone,
    icon: outcome.status === "unknown" ? "alert" : undefined,
    meta: duration(event.ms),
    children: (
      <>
        <Data name="With" of={event.args ?? (event.arguments || undefined)} />
        {"result" in outcome && <Data name="Result" of={outcome.result} />}
        {means && <Line>{means}</Line>}
        {/* The messages behind `means` are written for the model, so only an audit shows them. */}
        {(!means || (full && staff)) && <Problems of={problems} agent={run.agent} tone={tone} />}
        <Problems of={outcome.wouldDeny ?? []} agent={run.agent} tone="shadow" />
        {full && remarks.length > 0 && <Line>{remarks.join("\n")}</Line>}
        {staff && outcome.status === "held" && (
          <a class="small" href={path`/approvals/${outcome.approvalId}`}>
            {waiting.has(event.callId) ? "Review this call" : "See the decision"}
          </a>
        )}
        {staff && outcome.status === "unknown" && (
          <a class="small" href="/approvals/unknown">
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

function Line({ children }: { children: string }): JSX.Element {
  return (
    <p class="small">
      <Text>{children}</Text>
    </p>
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

interface ProblemsProps {
  readonly of: readonly Problem[];
  /** The agent whose policy holds these rules, if this service may have it. */
  readonly agent: string | undefined;
  readonly tone?: Tone;
}

/** The sentences of the rules that objected. */
export function Problems({ of, agent, tone = "bad" }: ProblemsProps): JSX.Element | null {
  if (of.length === 0) return null;
  const { staff, agents } = current();
  const linked = staff && agent !== undefined && agents.some(({ name }) => name === agent);
  return (
    <ul class={`problems ${tone}`}>
      {of.map(({ message, rule }, index) => (
        <li key={index}>
          <span>
            {tone === "shadow" && <strong>On trial, would have stopped this: </strong>}
            <Text>{message}</Text>
          </span>
          {rule && linked && (
            <a href={withQuery(path`/policy/${agent}`, { rule })}>
              Rule: <Text>{rule}</Text>
            </a>
          )}
        </li>
      ))}
    </ul>
  );
}
