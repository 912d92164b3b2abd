import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { type Agent, createGuard, type Model, memoryLedger, runAgent, type Snapshot, type Tool } from "checkrein";
import { onTestFinished } from "vitest";

/** An agent behind its own policy. `ran` lists the calls that really reached a tool. */
export function host(agent: Agent) {
  const ran: { tool: string; args: Record<string, unknown> }[] = [];
  const tools = agent.tools.map(
    (tool): Tool => ({
      ...tool,
      execute(args, context) {
        ran.push({ tool: tool.name, args: args as Record<string, unknown> });
        return tool.execute(args, context);
      },
    }),
  );
  const guard = createGuard({ tools, policy: agent.policy, ledger: memoryLedger() });
  const open = (snapshot?: Snapshot) => {
    const conversation = guard.open({ snapshot });
    return {
      conversation,
      ask: (input?: string, model = agent.model as Model) => runAgent({ conversation, model, input }),
    };
  };
  const argsOf = (name: string) => ran.filter(({ tool }) => tool === name).map(({ args }) => args);
  return { ...open(), open, ran, argsOf };
}

export type Handler = (url: URL, response: ServerResponse, request: IncomingMessage) => unknown;

/** A loopback server. What the handler returns is sent as JSON; if it returns nothing, the response is its own. */
export async function loopback(handler: Handler) {
  const requests: URL[] = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? "/", "http://127.0.0.1");
    requests.push(url);
    const body = await handler(url, response, request);
    if (body !== undefined && body !== response) response.end(JSON.stringify(body));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => {
    server.closeAllConnections();
    return new Promise<void>((resolve) => server.close(() => resolve()));
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}
