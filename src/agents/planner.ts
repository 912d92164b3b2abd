import type { Message, Model, ModelReply } from "checkrein";

/** A call that has had its result. */
export interface Step {
  readonly tool: string;
  readonly args: Readonly<Record<string, unknown>>;
  /** The result, or what the error said. */
  readonly data: Readonly<Record<string, unknown>>;
  readonly error: string | undefined;
}

/** One message from the user, and all that has followed from it. */
export interface Turn {
  readonly question: string;
  readonly steps: Step[];
}

export interface Call {
  readonly tool: string;
  readonly args: Readonly<Record<string, unknown>>;
}

/** The calls to make next. */
export type Move = readonly Call[];

/** The call that ends a run. */
export function finish(args: Call["args"]): Move {
  return [{ tool: "finish", args }];
}

/** A model made of rules. It reads only the request's messages, so a run can go on in another process. */
export function rulePlanner(plan: (turn: Turn, earlier: readonly Turn[]) => Move): Model {
  return {
    name: "rule-based planner",
    prices: { input: 0, output: 0 },
    async generate({ messages }): Promise<ModelReply> {
      const earlier = turnsOf(messages);
      const turn = earlier.pop();
      // A planner has one answer. If the policy refuses it, all that is left is to say nothing.
      const move = !turn || turn.steps.some(({ tool }) => tool === "finish") ? finish({}) : plan(turn, earlier);
      const parts = move.map(({ tool, args }) => ({
        type: "call" as const,
        name: tool,
        arguments: JSON.stringify(args),
      }));
      return { parts, stop: "end", usage: { inputTokens: 0, outputTokens: 0 } };
    },
  };
}

function turnsOf(messages: readonly Message[]): Turn[] {
  const turns: Turn[] = [];
  const sent = new Map<string, string>();
  for (const message of messages) {
    const turn = turns.at(-1);
    if (message.role === "user") {
      if (!message.correction) turns.push({ question: message.text, steps: [] });
    } else if (message.role === "assistant") {
      for (const part of message.parts) if (part.type === "call") sent.set(part.callId, part.arguments);
    } else {
      for (const { callId, name, text, isError } of message.results) {
        const data = objectIn(text);
        const error = isError || !data ? String(data?.error ?? "an unreadable result") : undefined;
        turn?.steps.push({ tool: name, args: objectIn(sent.get(callId) ?? "") ?? {}, data: data ?? {}, error });
      }
    }
  }
  return turns;
}

function objectIn(text: string): Record<string, unknown> | undefined {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : undefined;
  } catch {
    return undefined;
  }
}
