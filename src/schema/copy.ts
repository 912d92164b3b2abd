import type { Json } from "../core/index.js";
import { exceeds, HALF_A_CHARACTER, type JsonLimits, setMember, tooDeep, tooLarge } from "../core/index.js";
import { pathText, type Step } from "./problems.js";

type Copied = { readonly value: Json; readonly error?: undefined } | { readonly error: string; readonly path: string };

/** Copies a value that must be plain JSON, reading each member once. It refuses what the text parser refuses. */
export function copyJson(input: unknown, limits: JsonLimits): Copied {
  const copier = new Copier(limits);
  try {
    const value = copier.copy(input);
    // One UTF-16 unit takes at most six bytes of JSON, so only a value near the limit has to be written out.
    if (copier.size * 6 <= limits.maxBytes || !exceeds(JSON.stringify(value), limits.maxBytes)) return { value };
    return { error: tooLarge(limits.maxBytes), path: "" };
  } catch {
    return { error: copier.error ?? `${copier.subject()} could not be read.`, path: pathText(copier.path) };
  }
}

class Copier {
  readonly path: Step[] = [];
  /** At most the length of the value as JSON. It ends the copy of a huge or endlessly shared value early. */
  size = 0;
  error: string | undefined;

  constructor(private readonly limits: JsonLimits) {}

  subject(): string {
    return pathText(this.path) || "The value";
  }

  copy(value: unknown): Json {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.number(value);
    if (typeof value === "boolean" || value === null) {
      this.grow(4);
      return value;
    }
    if (typeof value !== "object") {
      return this.refuse(`${this.subject()} is ${value === undefined ? "undefined" : `a ${typeof value}`}.`);
    }
    // A cycle ends here too.
    if (this.path.length >= this.limits.maxDepth) return this.refuse(tooDeep(this.limits.maxDepth));
    this.grow(2);
    return Array.isArray(value) ? this.array(value) : this.object(value as Record<string, unknown>);
  }

  private array(items: unknown[]): Json {
    const copy: Json[] = [];
    for (let index = 0; index < items.length; index += 1) {
      this.path.push(index);
      copy.push(this.copy(items[index]));
      this.path.pop();
    }
    return copy;
  }

  private object(object: Record<string, unknown>): Json {
    // Comparing with `Object.prototype` would refuse plain objects from another realm, as under Jest.
    const prototype = Object.getPrototypeOf(object);
    if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
      return this.refuse(`${this.subject()} is an instance of a class, not a plain object.`);
    }
    const copy: Record<string, Json> = {};
    for (const key of Object.keys(object)) {
      this.path.push(key);
      const member = object[key];
      if (member !== undefined) setMember(copy, this.text(key), this.copy(member));
      this.path.pop();
    }
    return copy;
  }

  private text(text: string): string {
    this.grow(text.length + 2);
    return !text.isWellFormed() ? this.refuse(HALF_A_CHARACTER) : text;
  }

  private number(number: number): number {
    if (!Number.isFinite(number)) return this.refuse(`${this.subject()} is ${number}.`);
    const size = Math.abs(number);
    // The digits that were sent are gone. Only a short quantity beyond the range of ids, such as 6.022e23, is trusted.
    if (size > Number.MAX_SAFE_INTEGER && (size < 1e21 || Number(number.toPrecision(15)) !== number)) {
      return this.refuse(`${this.subject()} is ${number}, which may have been rounded. Send an id as a string.`);
    }
    this.grow(Number.isInteger(number) && size < 1000 ? 1 : String(number).length);
    return number;
  }

  private grow(units: number): void {
    this.size += units;
    if (this.size > this.limits.maxBytes) this.refuse(tooLarge(this.limits.maxBytes));
  }

  private refuse(error: string): never {
    this.error = error;
    throw new RangeError(error);
  }
}
