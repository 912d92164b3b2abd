// One guard and one ledger for all requests, on a pool that keeps no connection and makes no request wait for one.
import { parsePolicy } from "checkrein";
import { postgresLedger } from "checkrein/store";
import pg from "pg";
import { app } from "./app.mjs";
import policyText from "./policy.yaml";
import { createRoutes } from "./route.mjs";

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, maxUses: 1, max: Infinity });
const { chat, approvals } = createRoutes({ ...app, policy: parsePolicy(policyText), ledger: postgresLedger(pool) });

export default { fetch: (request) => (new URL(request.url).pathname === "/chat" ? chat(request) : approvals(request)) };
