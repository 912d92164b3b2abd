import type { Request } from "./prompt.js";

// The AI SDK streams a model's reasoning to the browser, so `answer.redact` covers it too. A provider that signs its
// reasoning refuses a changed text: it gets its own back while the run lasts, and afterwards no signature.

type Metadata = Record<string, Record<string, unknown>>;

interface Part {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly providerMetadata?: Metadata | undefined;
}

/** What the model wrote, by the redacted text that stands for it. */
export type Originals = Map<string, { readonly text: string; readonly providerOptions: Metadata | undefined }>;

/** Takes the parts of a whole reply, streamed or not. */
export function redactReasoning<P>(given: readonly P[], redact: (text: string) => string, originals: Originals): P[] {
  const parts = given as readonly Part[];
  const blocks = new Map<unknown, Part[]>();
  const blockOf = (part: Part): unknown => (part.type === "reasoning" ? part : part.id);
  for (const part of parts.filter(({ type }) => /^reasoning(-start|-delta|-end)?$/.test(type))) {
    const block = blocks.get(blockOf(part)) ?? [];
    blocks.set(blockOf(part), block);
    block.push(part);
  }
  const replaced = new Map<Part, Part[]>();
  for (const block of blocks.values()) {
    const text = block.map((part) => part.text ?? part.delta ?? "").join("");
    const shown = redact(text);
    if (shown === text) continue;
    const providerOptions = block.findLast((part) => part.providerMetadata)?.providerMetadata;
    originals.set(shown, { text, providerOptions });
    const [first] = block as [Part];
    const providerMetadata = providerOptions && unsigned(providerOptions);
    const { id } = first;
    const streamed = [
      { type: "reasoning-start", id },
      { type: "reasoning-delta", id, delta: shown },
      { type: "reasoning-end", id, providerMetadata },
    ];
    for (const part of block) replaced.set(part, []);
    replaced.set(first, first.type === "reasoning" ? [{ type: "reasoning", text: shown, providerMetadata }] : streamed);
  }
  return parts.flatMap((part) => replaced.get(part) ?? part) as P[];
}

export function restoreReasoning(request: Request, originals: Originals): Request {
  if (originals.size === 0) return request;
  const prompt = request.prompt.map((message) => {
    if (message.role !== "assistant") return message;
    const content = message.content.map((part) =>
      part.type === "reasoning" ? { ...part, ...originals.get(part.text) } : part,
    );
    return { ...message, content } as typeof message;
  });
  return { ...request, prompt };
}

function unsigned(metadata: Metadata): Metadata {
  return Object.fromEntries(Object.entries(metadata).map(([provider, { signature: _, ...rest }]) => [provider, rest]));
}
