// Stands in for a real model, so that the example needs no key. It understands "Refund 150 on A1".
import { simulateReadableStream } from "ai";
import { MockLanguageModelV3 } from "ai/test";

const usage = { inputTokens: { total: 0 }, outputTokens: { total: 0 } };

export const model = new MockLanguageModelV3({
  doStream: async ({ prompt }) => ({
    stream: simulateReadableStream({ chunks: reply(prompt), initialDelayInMs: null, chunkDelayInMs: null }),
  }),
});

function reply(prompt) {
  const results = (messages) => messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  const typedAt = prompt.findLastIndex(
    ({ role, content }) => role === "user" && !content[0].text.startsWith("Your earlier"),
  );
  const [, amount, order] = /^Refund (\d+) on (\S+)$/.exec(prompt[typedAt].content[0].text) ?? [];
  const done = results(prompt.slice(typedAt)).length;
  if (order && done === 0) return calling("get_order", { id: order });
  if (order && done === 1) return calling("refund", { order_id: order, amount: Number(amount) });
  const { value = "Say: Refund 150 on A1" } = results(prompt).at(-1)?.output ?? {};
  return [
    { type: "text-start", id: "text" },
    { type: "text-delta", id: "text", delta: typeof value === "string" ? value : JSON.stringify(value) },
    { type: "text-end", id: "text" },
    { type: "finish", finishReason: { unified: "stop" }, usage },
  ];
}

function calling(toolName, input) {
  return [
    { type: "tool-call", toolCallId: crypto.randomUUID(), toolName, input: JSON.stringify(input) },
    { type: "finish", finishReason: { unified: "tool-calls" }, usage },
  ];
}
