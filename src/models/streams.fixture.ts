/** Writes one reply as the event streams of the three APIs. */
export type Api = "messages" | "chat" | "responses";

export type Untyped = ReturnType<typeof JSON.parse>;

export type Block =
  | { text: string; phase?: string }
  | { thinking: string; signature?: string }
  | { redacted: string }
  /** A list of arguments is sent one piece to a chunk. */
  | { name: string; args: string | string[]; id?: string; extra?: object };

export interface Reply {
  blocks: Block[];
  /** "length", or a reason in the API's own words. The default is the API's for a whole reply. */
  stop?: string;
  usage?: { input: number; output: number; cached?: number } | null;
}

const USAGE = { input: 100, output: 20, cached: 0 };
let serial = 0;

export function eventsOf(api: Api, reply: Reply): Untyped[] {
  return { messages, chat, responses }[api](reply);
}

const pieces = (args: string | string[]) => (typeof args === "string" ? [args.slice(0, 5), args.slice(5)] : args);
const hasCalls = (blocks: Block[]) => blocks.some((block) => "name" in block);

function messages({ blocks, stop, usage = USAGE }: Reply) {
  const cached = usage?.cached ?? 0;
  const counts = { input_tokens: (usage?.input ?? 0) - cached, cache_read_input_tokens: cached, output_tokens: 0 };
  const stop_reason = stop === "length" ? "max_tokens" : (stop ?? (hasCalls(blocks) ? "tool_use" : "end_turn"));
  return [
    { type: "message_start", message: { id: `msg_${++serial}`, role: "assistant", content: [], usage: counts } },
    { type: "ping" },
    ...blocks.flatMap((block, index) => {
      const [content_block, ...deltas] = messageBlock(block);
      return [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage?.output ?? 0 } },
    { type: "message_stop" },
  ];
}

function messageBlock(block: Block): object[] {
  if ("text" in block)
    return [
      { type: "text", text: "" },
      { type: "text_delta", text: block.text },
    ];
  if ("redacted" in block) return [{ type: "redacted_thinking", data: block.redacted }];
  if ("thinking" in block) {
    const signed = block.signature ? [{ type: "signature_delta", signature: block.signature }] : [];
    return [{ type: "thinking", thinking: "" }, { type: "thinking_delta", thinking: block.thinking }, ...signed];
  }
  return [
    { type: "tool_use", id: block.id ?? `toolu_${++serial}`, name: block.name, input: {} },
    ...pieces(block.args).map((partial_json) => ({ type: "input_json_delta", partial_json })),
  ];
}

export function chatChunks(deltas: object[], finish_reason: string, usage: Reply["usage"] = USAGE) {
  const chunk = (delta: object, finish: string | null) => ({
    id: "c",
    choices: [{ index: 0, delta, finish_reason: finish }],
  });
  const counts = usage && {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached ?? 0 },
  };
  return [
    ...[{ role: "assistant" }, ...deltas].map((delta) => chunk(delta, null)),
    chunk({}, finish_reason),
    ...(counts ? [{ id: "c", choices: [], usage: counts }] : []),
  ];
}

function chat({ blocks, stop, usage }: Reply) {
  let calls = 0;
  const deltas = blocks.flatMap((block): object[] => {
    if ("text" in block) return [{ content: block.text }];
    if ("thinking" in block) return [{ reasoning_content: block.thinking }];
    if ("redacted" in block) return [];
    const index = calls++;
    const { id = `call_${++serial}`, name, extra } = block;
    return [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" }, ...extra }] },
      ...pieces(block.args).map((text) => ({ tool_calls: [{ index, function: { arguments: text } }] })),
    ];
  });
  return chatChunks(deltas, stop ?? (hasCalls(blocks) ? "tool_calls" : "stop"), usage);
}

function responses({ blocks, stop, usage = USAGE }: Reply) {
  const response = {
    status: stop ? "incomplete" : "completed",
    incomplete_details: stop ? { reason: stop === "length" ? "max_output_tokens" : stop } : null,
    usage: usage && {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cached ?? 0 },
    },
  };
  return [
    { type: "response.created", response: { id: `resp_${++serial}`, created_at: 1, model: "m" } },
    ...blocks.flatMap((block, output_index) => {
      const item_id = `item_${++serial}`;
      const { added, deltas, done } = responseItem(block);
      return [
        { type: "response.output_item.added", output_index, item: { id: item_id, ...added } },
        ...deltas.map((delta) => ({ item_id, output_index, ...delta })),
        { type: "response.output_item.done", output_index, item: { id: item_id, ...added, ...done } },
      ];
    }),
    { type: `response.${response.status}`, response },
  ];
}

function responseItem(block: Block): { added: object; deltas: object[]; done?: object } {
  if ("text" in block) {
    return {
      added: { type: "message", phase: block.phase },
      deltas: [{ type: "response.output_text.delta", delta: block.text }],
    };
  }
  if ("name" in block) {
    return {
      added: { type: "function_call", call_id: block.id ?? `call_${++serial}`, name: block.name, arguments: "" },
      deltas: pieces(block.args).map((delta) => ({ type: "response.function_call_arguments.delta", delta })),
      done: { arguments: pieces(block.args).join(""), status: "completed" },
    };
  }
  const summary = "thinking" in block ? block.thinking : "";
  return {
    added: { type: "reasoning", encrypted_content: "partial" },
    deltas: summary ? [{ type: "response.reasoning_summary_text.delta", summary_index: 0, delta: summary }] : [],
    done: { encrypted_content: "thinking" in block ? block.signature : block.redacted },
  };
}
