import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

/** A model that understands "Refund 150 on A1" and then repeats what it was told, and a shop that pays every request. */
export async function backend() {
  const payments = [];
  const hooks = { beforePaying: async () => {} };
  const server = createServer(async (request, response) => {
    const body = await json(request);
    if (request.url === "/refunds") {
      await hooks.beforePaying();
      payments.push(body);
      response.end(JSON.stringify({ refunded: body.amount }));
      return;
    }
    const delta = reply(body.messages);
    const choices = [{ index: 0, delta, finish_reason: delta.tool_calls ? "tool_calls" : "stop" }];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    hooks,
    payments,
    paidOn: (order: string) => payments.filter(({ order_id }) => order_id === order).map(({ amount }) => amount),
  };
}

function reply(messages) {
  const typedAt = messages.findLastIndex(({ role, content }) => role === "user" && !/^Your earlier/.test(content));
  const [, amount, order] = /^Refund (\d+) on (\S+)$/.exec(messages[typedAt].content) ?? [];
  const done = messages.slice(typedAt).filter(({ role }) => role === "tool").length;
  const calling = (name, args) => ({
    tool_calls: [{ index: 0, id: crypto.randomUUID(), function: { name, arguments: JSON.stringify(args) } }],
  });
  if (order && done === 0) return calling("get_order", { id: order });
  if (order && done === 1) return calling("refund", { order_id: order, amount: Number(amount) });
  return { content: messages.at(-1).content };
}

/** Ann's browser and the staff's, on one chat. */
export function chatAt(url: string, id: string) {
  async function send(path: string, user: string, body?: object, signal?: AbortSignal) {
    const init = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers: { "x-user": user }, signal };
    const response = await fetch(url + path, init);
    const text = await response.text();
    expect(response.status, text).toBe(200);
    return text;
  }
  return {
    say: (text: string, signal?: AbortSignal) =>
      send("/chat", "ann", { id, messages: [{ id: text, role: "user", parts: [{ type: "text", text }] }] }, signal),
    staff: async (body?: object) => JSON.parse(await send(`/approvals?chat=ann/${id}`, "dana", body)),
  };
}

/** Several chats at once, on a database that has no tables yet. Each order is worth 300. */
export async function expectGuarded(url: string, shop: Awaited<ReturnType<typeof backend>>) {
  async function wholeChat(order: string) {
    const { say, staff } = chatAt(url, order);
    expect(await say(`Refund 60 on ${order}`)).toContain('"refunded":60');
    expect(await say(`Refund 60 on ${order}`)).toContain("It was not run a second time.");

    expect(await say(`Refund 150 on ${order}`)).toContain("tool-approval-request");
    const pending = await staff();
    expect(pending).toMatchObject([{ args: { amount: 150 } }]);
    expect(shop.paidOn(order)).toEqual([60]);
    const approval = { approvalId: pending[0].approvalId, approve: true };
    expect(await Promise.all([staff(approval), staff(approval)])).toContainEqual(
      expect.objectContaining({ status: "ok", result: { refunded: 150 } }),
    );
    expect(await say(`Refund 150 on ${order}`)).toContain("It was not run a second time.");
    expect(await staff()).toEqual([]);

    expect(await say(`Refund 100 on ${order}`)).toContain("Refunds never exceed the order.");
    expect(shop.paidOn(order)).toEqual([60, 150]);
  }
  await Promise.all(["A1", "A2", "A3"].map(wholeChat));

  const chats = ["b1", "b2", "b3", "b4", "b5"];
  const answers = await Promise.all(chats.map((id) => chatAt(url, id).say("Refund 100 on B")));
  expect(answers.filter((text) => text.includes("Refunds never exceed the order."))).toHaveLength(2);
  expect(shop.paidOn("B")).toEqual([100, 100, 100]);

  await Promise.all([1, 2, 3].map(() => chatAt(url, "c").say("Refund 10 on C")));
  expect(shop.paidOn("C")).toEqual([10]);
  expect(new Set(shop.payments.map(({ key }) => key)).size).toBe(shop.payments.length);
}
