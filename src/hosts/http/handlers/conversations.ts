import { type ConversationInfo, firstMessages } from "../../../store/index.js";
import { conversationView, pageView } from "../contract/index.js";
import { eventPage, trace } from "./events.js";
import type { Api, Handlers } from "./handler.js";
import { notFound } from "./problems.js";

type Names = "listConversations" | "getConversation" | "getConversationEvents" | "getConversationTrace";

/** What staff can read of the conversations of every host. */
export function conversationHandlers(api: Api): Handlers<Names> {
  const { conversations, db } = api.store;

  async function find(id: string): Promise<ConversationInfo> {
    const found = await conversations.get(id);
    if (!found) throw notFound("conversation");
    return found;
  }

  return {
    async listConversations({ query }) {
      const page = await conversations.list(query);
      const titles = await firstMessages(
        db,
        page.items.map(({ id }) => id),
      );
      return pageView(page, (one) => conversationView(one, titles.get(one.id)));
    },
    getConversation: async ({ id }) => conversationView(await find(id), (await firstMessages(db, [id])).get(id)),
    getConversationEvents: async ({ c, caller, id, query }) =>
      eventPage(api, c, { conversationId: id, agent: (await find(id)).agent, caller }, query.after ?? -1),
    getConversationTrace: async ({ c, caller, id }) =>
      trace(api, c, { conversationId: id, agent: (await find(id)).agent, caller }, id),
  };
}
