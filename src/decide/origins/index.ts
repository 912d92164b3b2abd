import type { Json, Origin } from "../../core/index.js";
import type { BoundPolicy, ToolPolicy } from "../../policy/index.js";
import { ONLY, type Section, type State, type WritableState } from "../state.js";

const TAINTED: Section<true> = "tainted";

/** The sections that `said`, `known` and `tainted` read. */
export const ORIGIN_SECTIONS: readonly string[] = [TAINTED];

/** Something that the model was given to read. */
export interface SeenResult {
  readonly callId: string;
  /** The tool, or a name for another source. */
  readonly tool: string;
  readonly args: unknown;
  /** As the tool returned it, such as a whole MCP result. */
  readonly result: unknown;
  /** As the policy reads it: unwrapped and parsed. */
  readonly value: unknown;
  /** Empty for a failed result. */
  readonly trusted: ToolPolicy["trusted"];
}

export function noteUserText(_state: WritableState, _policy: BoundPolicy, _text: string): void {}

export function noteResult(state: WritableState, _policy: BoundPolicy, seen: SeenResult): void {
  if (seen.trusted !== true) taint(state);
}

export function taint(state: WritableState): void {
  if (!isTainted(state)) state.set(TAINTED, ONLY, true);
}

export function isTainted(state: State): boolean {
  return state.get(TAINTED, ONLY) === true;
}

export function said(_state: State, _value: Json): boolean {
  return false;
}

export function known(_state: State, _value: Json): boolean {
  return false;
}

export function originsOf(_state: State, _args: unknown): Origin[] {
  return [];
}
