import { conversationHandlers } from "./conversations.js";
import { createRunHandler } from "./create-run.js";
import { decisionHandlers } from "./decisions.js";
import { eventHandlers } from "./events.js";
import type { Api, Handlers } from "./handler.js";
import { policyHandlers } from "./policies.js";
import { reviewHandlers } from "./reviews.js";
import { runHandlers } from "./runs.js";
import { serviceHandlers } from "./service.js";

export { unenforced } from "./budgets.js";
export * from "./handler.js";
export * from "./problems.js";

/** `requests` counts this process's replies by route and status, for the metrics. */
export function createHandlers(api: Api, requests: ReadonlyMap<string, number>): Handlers {
  return {
    ...serviceHandlers(api, requests),
    ...policyHandlers(api),
    ...createRunHandler(api),
    ...runHandlers(api),
    ...eventHandlers(api),
    ...conversationHandlers(api),
    ...reviewHandlers(api),
    ...decisionHandlers(api),
  };
}
