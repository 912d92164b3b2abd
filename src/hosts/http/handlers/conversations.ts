import type { ConversationInfo } from "../../../store/index.js";
import { conversationView, pageView } from "../contract/index.js";
import { eventPage, trace } from "./events.js";
import type { Api, Handlers } from "./handler.js";
import { notFound } from "./problems.js";

type Names = "listConversations" | "getConversation" | "getConversationEvents" | "getConversationTrace";

/** What staff can read of the conversations of every host. */
export function conversationHandlers(api: Api): Handlers<Names> {
  const { conversations } = api.store;

  async function find(id: string): Promise<ConversationInfo> {
    const found = await conversations.get(id);
    if (!found) throw notFound("conversation");
    return found;
  }

  return {
    listConversations: async ({ query }) => pageView(await conversations.list(query), conversationView),
    getConversation: async ({ id }) => conversationView(await find(id)),
    getConversationEvents: async ({ c, caller, id, query }) =>
      eventPage(api, c, { conversationId: id, agent: (await find(id)).agent, caller }, query.after ?? -1),
    getConversationTrace: async ({ c, caller, id }) =>
      trace(api, c, { conversationId: id, agent: (await find(id)).agent, caller }, id),
  };
}
