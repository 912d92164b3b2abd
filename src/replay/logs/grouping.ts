import { createHash } from "node:crypto";
import { stringify } from "../../core/index.js";
import { isUnique, type Part } from "../messages/index.js";
import { fingerprintOf } from "./merge.js";
import type { Placed } from "./recording.js";

const LONG_ID = 12;

/** A history that names no conversation. */
interface Nameless {
  readonly position: number;
  /** The hashes of the histories that it may go on from, longest first. */
  readonly beginnings: readonly number[];
  /** The hashes of the labels that those may have. 0 stands for any. */
  readonly labels: readonly number[];
  readonly isTraced: boolean;
}

/**
 * Works out which records belong to one conversation: those that share an id, and those where one history is the
 * beginning of another. It keeps numbers, and none of a log's text.
 */
export class Grouping {
  /** For each record, a later record of its conversation, or itself. A repeated record has -1. */
  private readonly next: number[] = [];
  private readonly byLink = new Map<number, number>();
  private readonly firstInTrace = new Map<number, number>();
  private readonly executions: { position: number; traced: number; call: number }[] = [];
  private readonly seen = new Set<number>();
  private readonly nameless: Nameless[] = [];
  private readonly byHistory = new Map<number, number[]>();

  add(fragment: Placed): void {
    const { position, file } = fragment;
    this.next[position] = position;
    const { conversation, trace, response, previous, links = [] } = fragment;
    // A short id, such as a row number, means another conversation in another file. Our own ids never do.
    const keyOf = (kind: string, id: string | undefined): number[] =>
      id ? [hashOf(`${kind} ${id} ${id.length >= LONG_ID || fragment.kind === "event" ? "" : file}`)] : [];
    const [named] = keyOf(fragment.kind === "event" ? "checkrein" : "conversation", conversation);
    const [traced] = keyOf("trace", trace);
    const keys = [
      ...keyOf("response", response),
      ...keyOf("response", previous),
      ...links.flatMap((link) => keyOf("link", link)),
    ];
    if (named !== undefined) keys.push(named);
    const mayRepeat =
      fragment.kind === "history" || fragment.kind === "outline" || (fragment.kind === "addition" && response);
    if (mayRepeat && !this.addHistory(fragment, [...keys, traced])) return;
    for (const key of keys) this.link(key, position);
    if (traced !== undefined) this.linkInTrace(fragment, traced, named);
  }

  /** A trace is its first conversation's. It may hold others, whose tools' spans are found by their calls' ids. */
  private linkInTrace(fragment: Placed, traced: number, named: number | undefined): void {
    const { position } = fragment;
    if (named !== undefined && !this.firstInTrace.has(traced)) this.firstInTrace.set(traced, named);
    if (named === undefined && fragment.kind === "execution") {
      this.executions.push({ position, traced, call: hashOf(`${traced} ${fragment.execution.id}`) });
    } else if (named === undefined || this.firstInTrace.get(traced) === named) {
      this.link(traced, position);
    } else if ("messages" in fragment) {
      for (const part of fragment.messages.flatMap(({ parts }) => parts)) {
        if (part.kind === "call" && isUnique(part.id)) this.link(hashOf(`${traced} ${part.id}`), position);
      }
    }
  }

  /** For each record, the position of the last record of its conversation, or -1 if it repeats an earlier record. */
  finish(): readonly number[] {
    for (const { position, traced, call } of this.executions.splice(0))
      this.link(this.byLink.has(call) ? call : traced, position);
    const taken = new Map<number, number>();
    for (const { position, beginnings, labels, isTraced } of this.nameless) {
      const hash = beginnings
        .flatMap((one) => labels.map((label) => one - label))
        .find((one) => this.byHistory.has(one));
      if (hash === undefined) continue;
      // Many conversations begin with "Hi". Each takes one such record, unless a trace already says whose it is.
      const candidates = this.byHistory.get(hash) ?? [];
      const earlier = candidates[taken.get(hash) ?? 0];
      taken.set(hash, (taken.get(hash) ?? 0) + 1);
      if (earlier === undefined) continue;
      if (!isTraced || candidates.every((one) => this.lastOf(one) === this.lastOf(earlier)))
        this.join(position, earlier);
    }
    const groups = this.next.map((next, position) => (next < 0 ? next : this.lastOf(position)));
    for (const table of [this.byLink, this.firstInTrace, this.seen, this.byHistory]) table.clear();
    this.nameless.length = 0;
    return groups;
  }

  /** Gives false if it repeats an earlier record. */
  private addHistory(fragment: Extract<Placed, { messages: unknown }>, keys: readonly (number | undefined)[]): boolean {
    const { position, label = "", isRequest, trace, messages, context = null } = fragment;
    const parts = messages.flatMap((message) => message.parts).filter(({ kind }) => kind !== "next_turn");
    const digest = createHash("sha1").update(stringify(context));
    const current = (): number => numberOf(digest.copy().digest());
    const calls = parts.filter((part) => part.kind === "call");
    const isNameless = !fragment.conversation && fragment.kind !== "addition";
    const cuts = isNameless ? earlierEnds(parts) : [];
    const beginnings: number[] = [];
    let opening: number | undefined;
    for (const [at, part] of parts.entries()) {
      if (cuts.includes(at)) beginnings.unshift(current());
      digest.update(contentOf(part));
      if (part === calls[0] && isUnique(part.id)) opening = current();
    }
    const whole = current();
    const record = hashOf([whole, label, fragment.at, messages.map(({ at }) => at), ...keys].join());
    if (this.seen.size === this.seen.add(record).size) {
      this.next[position] = -1;
      return false;
    }
    if (!isNameless) return true;
    const own = label && !trace ? hashOf(label) : 0;
    // Histories that agree as far as a call with a random id are one conversation, however they go on.
    if (opening !== undefined) this.link(opening - own, position);
    // A record's own id may be a request's. Only a request, or calls with random ids, can show that it is.
    const labels = own !== 0 && (isRequest || calls.every(({ id }) => isUnique(id))) ? [own, 0] : [own];
    this.nameless.push({ position, beginnings, labels, isTraced: Boolean(trace) });
    for (const key of labels.map((one) => whole - one)) {
      const same = this.byHistory.get(key);
      if (same) same.push(position);
      else this.byHistory.set(key, [position]);
    }
    return true;
  }

  private link(key: number, position: number): void {
    this.join(position, this.byLink.get(key) ?? position);
    this.byLink.set(key, position);
  }

  private join(one: number, other: number): void {
    const [a, b] = [this.lastOf(one), this.lastOf(other)];
    this.next[Math.min(a, b)] = Math.max(a, b);
  }

  private lastOf(position: number): number {
    let at = position;
    while (this.next[at] !== at) {
      const skip = this.next[this.next[at] as number] as number;
      this.next[at] = skip;
      at = skip;
    }
    return at;
  }
}

/** Where an earlier record of a history may have ended: at the last changes of speaker, or before the user's last words. */
function earlierEnds(parts: readonly Part[]): number[] {
  const isModels = (at: number): boolean => parts[at]?.kind === "call" || parts[at]?.kind === "assistant";
  const changes = [...parts.keys()].filter((at) => at > 0 && isModels(at) !== isModels(at - 1));
  return [...changes.slice(-4), ...[...parts.keys()].filter((at) => at > 0 && parts[at]?.kind === "user").slice(-2)];
}

function contentOf(part: Part): string {
  const result = part.kind === "result" && "result" in part.ending ? part.ending.result : "";
  // Two programs may have logged the same words, and one program does not change its format.
  const format = part.kind === "call" ? part.format : "";
  return `${format} ${fingerprintOf(part)}\n${typeof result === "string" ? result : stringify(result)}\n`;
}

function hashOf(text: string): number {
  return numberOf(createHash("sha1").update(text).digest());
}

/** The 53 bits that a number holds. */
function numberOf(digest: Buffer): number {
  return digest.readUIntBE(0, 6) * 32 + (digest.readUInt8(6) >> 3);
}
