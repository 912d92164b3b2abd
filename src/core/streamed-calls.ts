/** A piece of a streamed tool call. Servers leave out, repeat or blank any of its labels. */
export interface CallFragment {
  readonly index?: unknown;
  readonly id?: unknown;
  readonly name?: unknown;
  /** The next piece of the arguments. */
  readonly text?: unknown;
}

export interface StreamedCall {
  id: string | undefined;
  name: string | undefined;
  text: string;
}

/** An id or a name. Servers send a blank one for none. */
export function labelOf(value: unknown): string | undefined {
  return typeof value === "string" && value.trim() !== "" ? value : undefined;
}

/** Joins fragments into calls by their labels alone, so that what the arguments look like cannot split or merge calls. */
export class StreamedCalls {
  readonly calls: StreamedCall[] = [];
  /** Some fragment could have belonged to either of two calls, so none of the calls may run. */
  ambiguous = false;
  private readonly byIndex = new Map<number, StreamedCall[]>();

  /** Gives the call that the fragment began or continued. `sameChunk` has the calls that its chunk already added to. */
  add({ index, text, ...labels }: CallFragment, sameChunk: ReadonlySet<StreamedCall> = new Set()): StreamedCall {
    const [id, name] = [labelOf(labels.id), labelOf(labels.name)];
    const slot = typeof index === "number" ? (this.byIndex.get(index) ?? []) : undefined;
    let call = slot ? this.continuedAtIndex(slot, id, name) : this.continuedWithoutIndex(id, name, sameChunk);
    if (!call) {
      call = { id, name, text: "" };
      this.calls.push(call);
    }
    if (slot && !slot.includes(call)) this.byIndex.set(index as number, [...slot, call]);
    call.id ??= id;
    call.name ??= name;
    if (typeof text === "string") call.text += text;
    return call;
  }

  private continuedAtIndex(slot: readonly StreamedCall[], id?: string, name?: string): StreamedCall | undefined {
    if (slot.length === 0) return id !== undefined && name === undefined ? this.only(this.withId(id)) : undefined;
    const same = id === undefined ? undefined : slot.findLast((call) => call.id === id);
    const call = same ?? slot.at(-1);
    if (name === undefined || call?.name === undefined) return call;
    if (id !== undefined && !same && call.id !== undefined) return undefined;
    if (call.name === name && call.id !== undefined) return call;
    this.ambiguous = true;
    return undefined;
  }

  private continuedWithoutIndex(
    id: string | undefined,
    name: string | undefined,
    sameChunk: ReadonlySet<StreamedCall>,
  ): StreamedCall | undefined {
    if (name === undefined) return this.only(id === undefined ? this.calls : this.withId(id));
    if (id === undefined) return undefined;
    // An id that comes twice in one chunk names two calls; across chunks, the server is repeating its labels.
    return this.withId(id).findLast((call) => (call.name ?? name) === name && !sameChunk.has(call));
  }

  private withId(id: string): StreamedCall[] {
    return this.calls.filter((call) => call.id === id);
  }

  private only(calls: readonly StreamedCall[]): StreamedCall | undefined {
    if (calls.length > 1) this.ambiguous = true;
    return calls.length > 1 ? undefined : calls[0];
  }
}

/** Whether a provider's own finish reason says that the reply is whole. An unknown reason does not. */
export function isNormalEnd(reason: string): boolean {
  // LangChain joins the reasons of all chunks, as in `tool_callstool_calls` or `tool_callsstop`.
  return /^(stop|stop_sequence|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)+$/i.test(reason);
}
