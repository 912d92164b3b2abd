import type { JSX } from "preact";
import { moment } from "../lib/format.js";
import type { TraceEvent } from "../lib/types.js";
import type { Version } from "../policy/links.js";
import { Icon, TONE_ICONS } from "../ui/icon.js";
import { type Detail, type Row, rowOf } from "./rows.js";
import { stepsOf, undecided } from "./steps.js";

interface Props {
  readonly events: readonly TraceEvent[];
  /** The policy that judged the last of the events. */
  readonly policy: Version;
  readonly detail: Detail;
  /** No more events will follow. */
  readonly ended: boolean;
}

const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

export function Timeline({ events, policy, detail, ended }: Props): JSX.Element {
  const waiting = undecided(ended ? [] : events);
  // A conversation may go on for months, so its times need their days.
  const clock = { brief: undefined, run: CLOCK, conversation: DAY_AND_CLOCK }[detail];
  return (
    <ol class="timeline" aria-label="Steps">
      {stepsOf(events, policy.hash ?? undefined).map((step) => {
        const row = rowOf(step, { policy: { ...policy, hash: step.hash }, detail, ended, waiting });
        return row && <StepRow key={step.key} {...row} at={step.event.at} clock={clock} />;
      })}
    </ol>
  );
}

function StepRow(props: Row & { at: number; clock: Intl.DateTimeFormat | undefined }): JSX.Element {
  const { title, tone, icon, meta, at, clock, children } = props;
  return (
    <li class={`step ${tone ?? "minor"}`}>
      <span class="marker">{tone && <Icon name={icon ?? TONE_ICONS[tone]} />}</span>
      <div class="step-body">
        <div class="step-head">
          <span class="step-title">{title}</span>
          <span class="step-meta">
            {meta}
            {clock && (
              <time dateTime={new Date(at).toISOString()} title={moment(at)}>
                {clock.format(at)}
              </time>
            )}
          </span>
        </div>
        {children}
      </div>
    </li>
  );
}
