// A 2025 server written by hand, so that it can do what an SDK would not. Its argument is a JSON script:
//   tools: definitions, one to a page    log: a file that gets each line it receives
//   banner: lines to print first         probe: "die" or "ignore" on server/discover    stubborn: outlives its input and TERM
//   cursors: the nextCursor of each page   storm: announces a change after each list       lock: a file that one process may hold
//   endless: "flat" or "deep" pages of 1 MB without end      absent: the message of its "no such method"
//   asking: a tool that only a client with elicitation is shown
// A call acts on its own arguments: `raw` is sent as the result and `error` as the error, after `ms`; `hang`, `exit`,
// `pad`, `ask`, `questions`, `deaf`, `sample`, `flood`, `deep`, `mute` and `retool` (with `quiet`) do as they say. Any other call is answered with its arguments.
import { appendFileSync, existsSync } from "node:fs";
import { createInterface } from "node:readline";

const script = JSON.parse(process.argv[2]);
const nested = (line) => line.replace('"DEEP"', "[".repeat(5_000) + "]".repeat(5_000));
const send = (message) => console.log(nested(JSON.stringify({ jsonrpc: "2.0", ...message })));
const text = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const asking = new Map();

appendFileSync(script.log, `{"pid":${process.pid}}\n`);
if (script.lock && existsSync(script.lock)) process.exit(1);
if (script.lock) appendFileSync(script.lock, "");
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
  for (let sent = 0; sent < args.flood; sent += 1) {
    send({ method: "notifications/message", params: { level: "info", data: "x".repeat(10_000) } });
  }
  if (args.deep === "error") return send({ id, error: { code: -32602, message: "No.", data: "DEEP" } });
  if (args.deep) return send({ id, result: { content: [], structuredContent: { a: "DEEP" } } });
  if (args.hang) return;
  if (args.mute) {
    script.mute = true;
    send({ method: "notifications/tools/list_changed" });
  }
  if (args.retool) {
    script.tools = JSON.parse(args.retool);
    if (!args.quiet) send({ method: "notifications/tools/list_changed" });
  }
  if (args.ask) {
    asking.set(`ask-${id}`, id);
    const params = { message: args.ask, requestedSchema: { type: "object", properties: {} } };
    return send({ id: `ask-${id}`, method: "elicitation/create", params });
  }
  for (let sent = 0; sent < args.questions; sent += 1) {
    if (sent === args.questions - 1) asking.set(`ask-${sent}`, id);
    const params = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
    send({ id: `ask-${sent}`, method: "elicitation/create", params });
  }
  if (args.questions) return;
  if (args.deaf) {
    send({ id, result: text("deaf") });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60_000);
  }
  if (args.sample) {
    asking.set(`ask-${id}`, id);
    return send({ id: `ask-${id}`, method: "sampling/createMessage", params: { messages: [], maxTokens: 1 } });
  }
  if (args.raw) return console.log(`{"jsonrpc":"2.0","id":${id},"result":${args.raw}}`);
  if (args.error)
    return send({ id, error: { code: args.error, message: args.message ?? "No.", data: { why: "script" } } });
  send({ id, result: text(args.pad ? "x".repeat(args.pad) : args) });
}

for await (const line of createInterface({ input: process.stdin })) {
  appendFileSync(script.log, `${line}\n`);
  const { id, method, params, result, error } = JSON.parse(line);
  if (method === "initialize") {
    const capabilities = {
      tools: { listChanged: true },
      resources: { subscribe: script.absent && true },
      prompts: {},
      completions: {},
      logging: {},
      tasks: {},
    };
    if (script.asking && params.capabilities.elicitation) script.tools.push(script.asking);
    send({ id, result: { protocolVersion: "2025-06-18", capabilities, serverInfo: { name: "raw", version: "1" } } });
  } else if (method === "server/discover" && script.probe) {
    if (script.probe === "die") process.exit(1);
  } else if (method === "tools/list" && script.endless) {
    const tool = { name: "x".repeat(1e6), inputSchema: script.endless === "deep" ? "DEEP" : {} };
    send({ id, result: { tools: [tool], nextCursor: String(id) } });
  } else if (method === "tools/list") {
    const cursors = script.cursors ?? script.tools.slice(1).map((_, page) => String(page + 1));
    const page = (cursors.indexOf(params?.cursor) + 1) % Math.max(1, script.tools.length);
    if (!script.mute) send({ id, result: { tools: script.tools.slice(page, page + 1), nextCursor: cursors[page] } });
    if (script.storm) send({ method: "notifications/tools/list_changed" });
  } else if (method === "logging/setLevel") {
    send({ id, result: {} });
  } else if (method === "tools/call") {
    setTimeout(call, params.arguments.ms, id, params);
  } else if (method === "resources/list") {
    send({ id, result: { resources: [{ name: script.resource, uri: script.resource }] } });
  } else if (method === "resources/read" && params.uri === script.resource) {
    send({ id, result: { contents: [{ uri: params.uri, text: "found" }] } });
  } else if (asking.has(id)) {
    send({ id: asking.get(id), result: text(result ?? error) });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: script.absent ?? "Method not found" } });
  }
}
