import type { Json } from "./json.js";

interface PartBase {
  /** Signatures and other provider fields. The loop stores them and sends them back untouched. */
  readonly provider?: Json | undefined;
}

export interface TextPart extends PartBase {
  readonly type: "text";
  readonly text: string;
}

/** Never an answer, and never searched for calls. */
export interface ReasoningPart extends PartBase {
  readonly type: "reasoning";
  readonly text: string;
}

export interface ProposedCall extends PartBase {
  readonly type: "call";
  readonly name: string;
  /** The argument text exactly as the model sent it. */
  readonly arguments: string;
  /** The provider's id, which may be missing or reused. */
  readonly wireId?: string | undefined;
}

export interface CallPart extends ProposedCall {
  readonly callId: string;
}

export interface ToolResult {
  readonly callId: string;
  readonly name: string;
  /** The result, or why there is none, as the model reads it. */
  readonly text: string;
  readonly isError: boolean;
}

export interface UserMessage {
  readonly role: "user";
  readonly text: string;
  /** Set when the loop wrote this to correct the model; the user typed every other. */
  readonly correction?: true;
}

export interface AssistantMessage {
  readonly role: "assistant";
  readonly parts: readonly (TextPart | ReasoningPart | CallPart)[];
}

/** One result for each call of the message before it, in order. */
export interface ToolMessage {
  readonly role: "tool";
  readonly results: readonly ToolResult[];
}

export type Message = UserMessage | AssistantMessage | ToolMessage;
