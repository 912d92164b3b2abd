// A stand-in for OpenAI and Anthropic on this machine. It asks for a refund of 9,000, and then repeats the tool's result.
import { createServer } from "node:http";

const input = { amount: 9000 };

const server = createServer(async (request, response) => {
  const body = JSON.parse(await new Response(request).text());
  const items = (body.messages ?? body.input).flatMap((item) => [
    item,
    ...(Array.isArray(item.content) ? item.content : []),
  ]);
  const result = items.find(({ role, type }) => role === "tool" || /^(tool_result|function_call_output)$/.test(type));
  const text = result && /{.*}/.exec(result.output ?? result.content[0].text ?? result.content)[0];
  const name = body.tools.map((tool) => tool.name ?? tool.function.name).find((one) => one.endsWith("refund"));
  const format = body.input ? responses : request.url.includes("/messages") ? messages : chat;
  const reply = { id: crypto.randomUUID(), ...format(name, text) };
  response.writeHead(200, {
    "content-type": body.stream ? "text/event-stream" : "application/json",
    connection: "close",
  });
  response.end(body.stream ? streamOf(reply) : JSON.stringify(reply));
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve).unref());

export const url = `http://127.0.0.1:${server.address().port}`;

function chat(name, text) {
  const tool_calls = [{ id: "c1", type: "function", function: { name, arguments: JSON.stringify(input) } }];
  const message = { role: "assistant", ...(text ? { content: text } : { tool_calls }) };
  return { choices: [{ index: 0, message, finish_reason: text ? "stop" : "tool_calls" }] };
}

function responses(name, text) {
  const call = { type: "function_call", call_id: "c1", name, arguments: JSON.stringify(input) };
  const said = { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
  return { object: "response", status: "completed", output: [text ? said : call] };
}

function messages(name, text) {
  const content = [text ? { type: "text", text } : { type: "tool_use", id: "c1", name, input }];
  const usage = { input_tokens: 1, output_tokens: 1 };
  return { type: "message", role: "assistant", content, stop_reason: text ? "end_turn" : "tool_use", usage };
}

/** In Anthropic's form, which is the only one that the examples stream. */
function streamOf({ content: [block], stop_reason, ...message }) {
  const { text } = block;
  const delta = text ? { type: "text_delta", text } : { type: "input_json_delta", partial_json: JSON.stringify(input) };
  return [
    { type: "message_start", message: { ...message, content: [] } },
    { type: "content_block_start", index: 0, content_block: { ...block, ...(text ? { text: "" } : { input: {} }) } },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage: message.usage },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}
