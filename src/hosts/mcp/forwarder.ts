import { ProtocolError } from "@modelcontextprotocol/client";
import type { Outcome, ToolContext } from "../../core/index.js";
import { clip, isObject, messageOf, parseJsonText, redactSecrets } from "../../core/index.js";
import type { Offer } from "./catalog.js";
import { type Caller, NotDelivered, type Result, rounded, unmarkedJson } from "./protocol/index.js";

/** Protocol errors by which a server turns a request down. After any other, a write may have happened. */
const REFUSALS = new Set([-32700, -32600, -32601, -32602, -32020, -32021, -32022, -32042]);

export function errorResult(text: string): Result {
  return { content: [{ type: "text", text }], isError: true };
}

/** Runs one call for the guard, and keeps the server's own reply for the client. */
export class Forwarder {
  readonly #offer: Offer;
  readonly #caller: Caller;
  #ending: { readonly result: Result } | { readonly error: unknown } | undefined;

  constructor(offer: Offer, caller: Caller) {
    this.#offer = offer;
    this.#caller = caller;
  }

  async execute(args: unknown, { signal }: ToolContext): Promise<unknown> {
    const { upstream, listed, checkResult } = this.#offer;
    const forwarding = { caller: this.#caller, signal, tool: listed };
    this.#ending = undefined;
    try {
      const result = await (await upstream.sessionFor(this.#caller.capabilities)).forward(
        "tools/call",
        { name: listed.name, arguments: args },
        forwarding,
      );
      this.#ending = { result };
      const broken = result.isError ? undefined : await checkResult?.(rounded(result.structuredContent));
      if (broken) throw new Error(`The result breaks the tool's output schema. ${broken}`);
      return readable(result);
    } catch (error) {
      if (!signal.aborted) this.#ending ??= { error };
      if (error instanceof NotDelivered) return { error: "not_delivered", message: error.message };
      if (error instanceof ProtocolError && REFUSALS.has(error.code))
        return { error: "refused", message: error.message };
      throw error;
    }
  }

  /** What the client gets: the server's result or protocol error if there is one, else the guard's description. */
  reply(outcome: Outcome, describe: (outcome: Outcome) => string): Result {
    const ending = outcome.status === "denied" ? undefined : this.#ending;
    if (!ending) return errorResult(describe(outcome));
    if ("result" in ending) return ending.result.content ? ending.result : { ...ending.result, content: [] };
    const { error } = ending;
    if (error instanceof ProtocolError) throw error;
    if (error instanceof NotDelivered) return errorResult(`Not run. ${error.message}`);
    return errorResult(`${clip(redactSecrets(messageOf(error)), 300)}\n${describe(outcome)}`);
  }
}

/** A result as a policy reads it. An integer that a double would round becomes text, as the guard does for JSON text. */
function readable({ structuredContent, content, isError }: Result): unknown {
  const structured = parseJsonText(unmarkedJson(structuredContent)) ?? undefined;
  if (!isError) return structured === undefined ? textOf(content) : structured;
  const fields = isObject(structured) ? structured : {};
  const error = typeof fields.error === "string" && fields.error !== "" ? fields.error : "tool_error";
  return { message: textOf(content), ...fields, error };
}

function textOf(content: unknown): string {
  const blocks: unknown[] = Array.isArray(content) ? content : [];
  return blocks.flatMap((block) => (isObject(block) && block.type === "text" ? [block.text] : [])).join("\n");
}
