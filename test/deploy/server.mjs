import { serve } from "@hono/node-server";
import { approvals, chat } from "./routes.mjs";

const fetch = (request) => (new URL(request.url).pathname === "/chat" ? chat(request) : approvals(request));
serve({ fetch, hostname: "127.0.0.1", port: Number(process.env.PORT) });
