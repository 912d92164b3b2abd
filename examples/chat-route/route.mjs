// A stateless chat route, and a route for staff. Each takes a web Request and gives a Response.
// The lines that end in "guard" are all that checkrein adds.
import { stepCountIs, streamText, tool } from "ai";
import { currentCall, guardTools } from "checkrein/ai-sdk"; // guard
import { z } from "zod";

/** `authenticate(request)` gives `{ user, isStaff }`, or nothing. `shop` has `getOrder` and `refund`. */
export function createRoutes({ model, shop, authenticate, policy, ledger }) {
  const tools = {
    get_order: tool({
      description: "Look up an order.",
      inputSchema: z.object({ id: z.string() }),
      execute: ({ id }) => shop.getOrder(id),
    }),
    refund: tool({
      description: "Refund part of an order.",
      inputSchema: z.object({ order_id: z.string(), amount: z.number().positive() }),
      execute: (args) => shop.refund(args, currentCall().idempotencyKey), // guard
    }),
  };
  const guard = guardTools({ tools, policy, ledger }); // guard

  /** POST { id, messages }, as `useChat` sends. */
  async function chat(request) {
    const { user } = (await authenticate(request)) ?? {};
    if (!user) return new Response("Sign in first.", { status: 401 });
    const { id, messages } = await request.json();
    const conversation = await guard.load(`${encodeURIComponent(user)}/${id}`, { context: { user } }); // guard
    const result = streamText({
      ...conversation.wrap({ model, tools }), // guard
      messages: await conversation.messages(messages), // guard
      stopWhen: stepCountIs(8),
    });
    const waiting = () => conversation.pending().map(({ tool, args, otherwise }) => ({ tool, args, otherwise })); // guard
    return result.toUIMessageStreamResponse({
      messageMetadata: ({ part }) => (part.type === "finish" ? { waiting: waiting() } : undefined),
    });
  }

  /** GET ?chat=<user>/<id> lists the calls that wait. POST { approvalId, approve } decides one. */
  async function approvals(request) {
    const { user, isStaff } = (await authenticate(request)) ?? {};
    if (!isStaff) return new Response("This is for staff.", { status: 403 });
    const conversation = await guard.load(new URL(request.url).searchParams.get("chat")); // guard
    if (request.method !== "POST") return Response.json(conversation.pending()); // guard
    const { approvalId, approve } = await request.json();
    return Response.json(await conversation.resolve(approvalId, { approve, by: user })); // guard
  }

  return { chat, approvals };
}
