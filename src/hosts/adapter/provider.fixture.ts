import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

export type Call = { name: string; text: string; id?: string };
/** `length`: the reply ran out of tokens. `dropped`: its stream ended without saying why. `outage`: HTTP 503. */
export type Turn = { calls?: Call[]; text?: string; repeatsReason?: true; stop?: "length" | "dropped" | "outage" };
export type Provider = Awaited<ReturnType<typeof provider>>;

export const call = (name: string, args: unknown, id?: string): Call => ({
  name,
  text: typeof args === "string" ? args : JSON.stringify(args),
  id,
});

/** A loopback server that plays scripted turns in three wire formats, and answers "Done." when it has none. */
export async function provider() {
  const turns: Turn[] = [];
  // biome-ignore lint/suspicious/noExplicitAny: request bodies of three formats
  const requests: any[] = [];
  let serial = 0;
  const server = createServer(async (request, response) => {
    let text = "";
    for await (const chunk of request) text += chunk;
    const body = JSON.parse(text);
    requests.push(body);
    const {
      stop,
      repeatsReason,
      calls = [],
      text: said = calls.length > 0 ? undefined : "Done.",
    } = turns.shift() ?? {};
    if (stop === "outage") {
      response.writeHead(503, { "content-type": "application/json", "retry-after-ms": "1" });
      response.end('{"error":{"message":"busy"}}');
      return;
    }
    const format = request.url?.endsWith("/responses")
      ? responses
      : request.url?.includes("/messages")
        ? messages
        : chat;
    const numbered = calls.map((each) => ({ ...each, id: each.id ?? `call_${++serial}` }));
    const { whole, events } = format({ stop, calls: numbered, said }, `reply_${++serial}`);
    if (repeatsReason) events.push(events.at(-1));
    response.writeHead(200, { "content-type": body.stream ? "text/event-stream" : "application/json" });
    const frame = (event: object) =>
      `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
    response.end(body.stream ? events.map(frame).join("") : whole);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    play: (...more: (Turn | Call[])[]) =>
      turns.push(...more.map((turn) => (Array.isArray(turn) ? { calls: turn } : turn))),
    /** The tool results in the latest request. */
    told: (): string[] => results(requests.at(-1)),
    offered: (): string[] => (requests.at(-1).tools ?? []).map((tool) => tool.function?.name ?? tool.name ?? tool.type),
  };
}

function results(body): string[] {
  const items = (body.messages ?? body.input).flatMap((item) => [
    item,
    ...(Array.isArray(item.content) ? item.content : []),
  ]);
  return items
    .filter((item) => item.role === "tool" || item.type === "function_call_output" || item.type === "tool_result")
    .map((item) => item.output ?? item.content)
    .map((result) => (typeof result === "string" ? result : JSON.stringify(result)));
}

type Reply = { calls: Required<Call>[]; stop: Turn["stop"]; said: string | undefined };
const halves = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

function chat({ calls, stop, said = null }: Reply, id: string) {
  const finish_reason = stop === "length" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const usage = { prompt_tokens: 900, completion_tokens: 100, total_tokens: 1000 };
  const base = { id, created: 1, model: "m" };
  const chunk = (delta: object, reason: string | null = null) => ({
    ...base,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason: reason }],
  });
  const tool_calls = calls.map(({ id, name, text }) => ({ id, type: "function", function: { name, arguments: text } }));
  const message = { role: "assistant", content: said, ...(calls.length > 0 && { tool_calls }) };
  return {
    whole: JSON.stringify({
      ...base,
      object: "chat.completion",
      choices: [{ index: 0, message, finish_reason }],
      usage,
    }),
    events: [
      chunk({ role: "assistant", content: said }),
      ...calls.flatMap(({ id, name, text }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...halves(text).map((half) => chunk({ tool_calls: [{ index, function: { arguments: half } }] })),
      ]),
      ...(stop === "dropped" ? [] : [{ ...chunk({}, finish_reason), usage }]),
    ],
  };
}

function responses({ calls, stop }: Reply, id: string) {
  const status = stop === "length" ? "incomplete" : "completed";
  const answer = { type: "output_text", text: "Done.", annotations: [] };
  const said = { type: "message", id: `msg_${id}`, role: "assistant", status, content: [answer] };
  const items = calls.map(({ id: call_id, name, text }, at) => ({
    type: "function_call",
    id: `fc_${id}_${at}`,
    call_id,
    name,
    arguments: text,
    status: at === calls.length - 1 ? status : "completed",
  }));
  const response = {
    id,
    object: "response",
    created_at: 1,
    model: "m",
    status,
    incomplete_details: stop === "length" ? { reason: "max_output_tokens" } : null,
    output: items.length > 0 ? items : [said],
    usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 },
  };
  const streamed = items.flatMap((item, output_index) => [
    { type: "response.output_item.added", output_index, item: { ...item, arguments: "", status: "in_progress" } },
    ...halves(item.arguments).map((delta) => ({
      type: "response.function_call_arguments.delta",
      output_index,
      item_id: item.id,
      delta,
    })),
    { type: "response.output_item.done", output_index, item },
  ]);
  const spoken = [
    { type: "response.output_item.added", output_index: 0, item: { ...said, content: [] } },
    {
      type: "response.content_part.added",
      output_index: 0,
      content_index: 0,
      item_id: said.id,
      part: { ...answer, text: "" },
    },
    { type: "response.output_text.delta", output_index: 0, content_index: 0, item_id: said.id, delta: "Done." },
    { type: "response.output_item.done", output_index: 0, item: said },
  ];
  return {
    whole: JSON.stringify(response),
    events: [
      { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
      ...(items.length > 0 ? streamed : spoken),
      ...(stop === "dropped" ? [] : [{ type: `response.${status}`, response }]),
    ],
  };
}

function messages({ calls, stop }: Reply, id: string) {
  const stop_reason = stop === "length" ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id, type: "message", role: "assistant", model: "m", usage };
  // A whole reply is valid JSON, even where its last call was cut off.
  const inputOf = (text: string) => (stop === "length" && !text.endsWith("}") ? "{}" : text);
  const blocks = calls.map(
    ({ id, name, text }) => `{"type":"tool_use","id":"${id}","name":"${name}","input":${inputOf(text)}}`,
  );
  const content = blocks.join(",") || '{"type":"text","text":"Done."}';
  const block = (index: number, content_block: object, deltas: object[]) => [
    { type: "content_block_start", index, content_block },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const streamed = calls.flatMap(({ id, name, text }, index) =>
    block(
      index,
      { type: "tool_use", id, name, input: {} },
      halves(text).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ),
  );
  return {
    whole: `${JSON.stringify({ ...message, stop_reason }).slice(0, -1)},"content":[${content}]}`,
    events: [
      { type: "message_start", message: { ...message, content: [] } },
      ...(calls.length > 0 ? streamed : block(0, { type: "text", text: "" }, [{ type: "text_delta", text: "Done." }])),
      ...(stop === "dropped"
        ? []
        : [{ type: "message_delta", delta: { stop_reason }, usage }, { type: "message_stop" }]),
    ],
  };
}
