import { z } from "zod";
import { isObject } from "../../core/index.js";
import { textOf } from "./json.js";

export type Fields = Record<string, unknown>;

/** How a call ended, as far as the log shows. With `unknown` it may have run. */
export type Ending =
  | { readonly kind: "returned" | "failed"; readonly result: unknown }
  | { readonly kind: "unknown" }
  /** It succeeded, and checkrein kept its result from the model. */
  | { readonly kind: "withheld" }
  | { readonly kind: "never_ran" };

export interface CallPart {
  readonly kind: "call";
  readonly format: string;
  /** Empty if the format has no ids. */
  readonly id: string;
  readonly tool: string;
  readonly arguments: string;
}

export interface ResultPart {
  readonly kind: "result";
  readonly id: string;
  readonly tool: string;
  readonly ending: Ending;
}

/** What a message holds, in the one form that every reader gives. */
export type Part =
  | { readonly kind: "user" | "assistant"; readonly text: string }
  | CallPart
  | ResultPart
  /** Something that a replay cannot judge, and that its report must name. */
  | { readonly kind: "note"; readonly note: "providerCall" | "unknownRole"; readonly detail: string }
  /** The model is asked again. */
  | { readonly kind: "next_turn" };

export interface Message {
  /** Empty if it has none. */
  readonly id: string;
  readonly at: number | undefined;
  readonly parts: readonly Part[];
}

/** A record that is JSON but not a log. The message completes "file:line: ". */
export class Unreadable extends Error {}

/** An id of any kind, as text. It is empty where the log has none. */
export const Id = z
  .union([z.string(), z.number()])
  .nullish()
  .transform((id) => String(id ?? ""));
export const Name = z.string().min(1);
export const Anything = z.unknown().optional();

/** The value in a schema's shape. Throws `Unreadable`, which names the field that does not fit. */
export function shaped<Shape extends z.ZodType>(shape: Shape, value: unknown, what: string): z.output<Shape> {
  const { data, error } = shape.safeParse(value);
  const issue = error?.issues[0];
  if (!issue) return data as z.output<Shape>;
  const field = issue.path.length > 0 ? `\`${issue.path.join(".")}\`: ` : "";
  throw new Unreadable(`${what} cannot be read. ${field}${issue.message}.`);
}

export function call(format: string, id: string, tool: string, args: unknown): CallPart {
  return { kind: "call", format, id, tool, arguments: textOf(args) };
}

/** A tool that the provider runs never passes the guard. */
export function providerCall(tool: unknown): Part {
  return { kind: "note", note: "providerCall", detail: idOf(tool) };
}

export function idOf(id: unknown): string {
  return typeof id === "string" || typeof id === "number" ? String(id) : "";
}

/** Whether a call's id looks random. Some servers count from 0 in each reply, as in `functions.refund:0`. */
export function isUnique(id: string): boolean {
  return id.length >= 12 && (id.match(/[a-z\d]{7,}/gi) ?? []).some((run) => run.length >= 16 || /\d/.test(run));
}

export function typeOf(block: unknown): string {
  return isObject(block) && typeof block.type === "string" ? block.type : "";
}

export function listed(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : value == null ? [] : [value];
}

export function isListOfObjects(value: unknown): boolean {
  return Array.isArray(value) && value.some(isObject);
}

const TEXT_TYPES = ["", "text", "input_text", "output_text"];

/** The text of a content block of any provider. A model's thoughts are not text. */
export function blockText(block: unknown): string | undefined {
  if (typeof block === "string") return block;
  if (!isObject(block) || !TEXT_TYPES.includes(typeOf(block)) || block.thought === true) return undefined;
  const text = block.text ?? (block.type === "text" ? block.content : undefined);
  return typeof text === "string" ? text : undefined;
}

export function textIn(content: unknown): string {
  return listed(content)
    .flatMap((block) => blockText(block) ?? [])
    .join("\n");
}

const CALL_NAME = /^(tool|function)[-_]?(calls?|uses?|invocations?|requests?|args|arguments|input)$/i;

/** The key or type, at most `levels` down, that shows a value to hold a tool call. */
export function callNameIn(value: unknown, levels: number): string | undefined {
  if (typeof value !== "object" || value === null || levels === 0) return undefined;
  if (CALL_NAME.test(typeOf(value))) return typeOf(value);
  for (const [key, member] of Object.entries(value)) {
    const filled = typeof member === "string" ? /^\[?\s*\{/.test(member) : listed(member).some(isObject);
    const name = filled && CALL_NAME.test(key) ? key : callNameIn(member, levels - 1);
    if (name) return name;
  }
  return undefined;
}

/** Passing over a call in silence would give its conversation a clean bill. */
export function refuseUnreadCall(value: unknown, levels: number): void {
  const name = callNameIn(value, levels);
  if (name) throw new Unreadable(`this holds a tool call (\`${name}\`) in a form that replay does not read.`);
}

const CALL_IN_TEXT = /"(tool_?calls|tool_?use|function_?call|toolInvocation)": ?\[?\s*\{|"(toolCallId|tool_use)"/i;

/** JSON text that was cut short, and a stream's events, hide their calls from every reader. */
export function refuseCallInText(text: unknown): void {
  if (typeof text === "string" && /^\s*(\[?\s*\{|data:|event:)/.test(text) && CALL_IN_TEXT.test(text))
    throw new Unreadable("this holds a tool call in text that is cut short, or in a form that replay does not read.");
}
