// What a program brings to the example's routes. Its model and its shop are on the test's loopback server.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";

const baseURL = process.env.BACKEND_URL;

export const app = {
  model: createOpenAICompatible({ name: "loopback", baseURL })("scripted"),
  authenticate: ({ headers }) => ({ user: headers.get("x-user"), isStaff: headers.get("x-user") === "dana" }),
  shop: {
    getOrder: (id) => ({ id, customer: "ann", total: 300 }),
    async refund(args, key) {
      const response = await fetch(`${baseURL}/refunds`, { method: "POST", body: JSON.stringify({ ...args, key }) });
      return response.json();
    },
  },
};
