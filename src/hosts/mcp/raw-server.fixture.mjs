// A 2025 server written by hand, so that it can do what an SDK would not. Its argument is a JSON script:
//   tools: definitions, one to a page    log: a file that gets each line it receives
//   banner: lines to print first         probe: "die" or "ignore" on server/discover    stubborn: outlives its input and TERM
// A call acts on its own arguments: `raw` is sent as the result and `error` as the error, after `ms`; `hang`, `exit`,
// `pad`, `ask` and `retool` (with `quiet`) do as they say. Any other call is answered with its arguments.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const script = JSON.parse(process.argv[2]);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const asking = new Map();

appendFileSync(script.log, `{"pid":${process.pid}}\n`);
for (const line of script.banner ?? []) console.log(line);
if (script.stubborn) {
  process.on("SIGTERM", () => {});
  setTimeout(() => {}, 60_000);
}

function call(id, { arguments: args, _meta }) {
  if (args.exit) process.exit(args.exit);
  if (_meta?.progressToken !== undefined) {
    send({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: 1, total: 2 } });
  }
  if (args.hang) return;
  if (args.retool) {
    script.tools = JSON.parse(args.retool);
    if (!args.quiet) send({ method: "notifications/tools/list_changed" });
  }
  if (args.ask) {
    asking.set(`ask-${id}`, id);
    const params = { message: args.ask, requestedSchema: { type: "object", properties: {} } };
    return send({ id: `ask-${id}`, method: "elicitation/create", params });
  }
  if (args.raw) return console.log(`{"jsonrpc":"2.0","id":${id},"result":${args.raw}}`);
  if (args.error) return send({ id, error: { code: args.error, message: "No.", data: { why: "script" } } });
  send({ id, result: text(args.pad ? "x".repeat(args.pad) : args) });
}

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(script.log, `${line}\n`);
  const { id, method, params, result, error } = JSON.parse(line);
  if (method === "initialize") {
    const capabilities = { tools: { listChanged: true }, resources: {}, prompts: {}, completions: {}, tasks: {} };
    send({ id, result: { protocolVersion: "2025-06-18", capabilities, serverInfo: { name: "raw", version: "1" } } });
  } else if (method === "server/discover" && script.probe) {
    if (script.probe === "die") process.exit(1);
  } else if (method === "tools/list") {
    const page = Number(params?.cursor ?? 0);
    const nextCursor = script.endless ? "0" : page + 1 < script.tools.length ? String(page + 1) : undefined;
    send({ id, result: { tools: script.tools.slice(page, page + 1), nextCursor } });
  } else if (method === "tools/call") {
    setTimeout(call, params.arguments.ms, id, params);
  } else if (method === "resources/list") {
    send({ id, result: { resources: [{ name: script.resource, uri: script.resource }] } });
  } else if (method === "resources/read" && params.uri === script.resource) {
    send({ id, result: { contents: [{ uri: params.uri, text: "found" }] } });
  } else if (asking.has(id)) {
    send({ id: asking.get(id), result: text(result ?? error) });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "Method not found" } });
  }
}
