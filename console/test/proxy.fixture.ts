import { once } from "node:events";
import { createServer, request } from "node:http";
import { onTestFinished } from "vitest";

/**
 * A proxy that lets each stream carry `steps` whole steps and half of the next, and then drops it. A stream that is
 * resumed waits for `mend`.
 */
export async function cuttingProxy(target: string, steps: number) {
  const resumedAfter: unknown[] = [];
  /** The id of the last whole step before each cut. */
  const cuts: string[] = [];
  let mend = () => {};
  const mended = new Promise<void>((resolve) => {
    mend = resolve;
  });
  const server = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    if (headers["last-event-id"]) await mended;
    const onward = request(target + incoming.url, { method, headers }, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers);
      if (reply.headers["content-type"] !== "text/event-stream") return void reply.pipe(outgoing);
      resumedAfter.push(headers["last-event-id"]);
      const sent: string[] = [];
      let rest = "";
      reply.setEncoding("utf8").on("end", () => outgoing.end());
      reply.on("data", (text) => {
        if (outgoing.writableEnded) return;
        const messages = (rest + text).split("\n\n");
        rest = messages.pop();
        for (const message of messages) {
          const [, id] = /^id: (\d+)/.exec(message) ?? [];
          if (id && sent.length === steps) {
            cuts.push(sent.at(-1));
            reply.destroy();
            return void outgoing.end(message.slice(0, message.length / 2));
          }
          if (id) sent.push(id);
          outgoing.write(`${message}\n\n`);
        }
      });
    });
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, cuts, resumedAfter, mend };
}
