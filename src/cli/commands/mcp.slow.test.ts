import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, onTestFinished, test } from "vitest";
import { CLI, checkrein, ROOT, scratch } from "../../../test/cli.js";
import {
  callLine,
  connectClient,
  ERAS,
  EVERYTHING,
  FILESYSTEM,
  isRunning,
  open,
  rawServer,
  serve,
  textOf,
  until,
} from "../../hosts/mcp/gateway.fixture.js";

const FILESYSTEM_POLICY = join(ROOT, "examples/filesystem/policy.yaml");
const EVERYTHING_POLICY = `
groups:
  harmless:
    effect: read
    tools: [echo, get-tiny-image, get-structured-content, trigger-long-running-operation, trigger-sampling-request]
tools:
  trigger-elicitation-request: { repeatable: true }
  toggle-subscriber-updates: { repeatable: true }
  get-sum:
    effect: read
    rules: [{ id: small, says: Small sums only., require: args.a < 100 }]`;

function save(name, text) {
  const file = join(scratch(), name);
  writeFileSync(file, text);
  return file;
}

const policy = (text) => ["--policy", save("policy.yaml", `version: 1\n${text}`)];
const IN_MEMORY = ["--db", ":memory:"];
const commandOf = ({ command, args }) => ["--", command, ...args];
const overStdio = (args) =>
  new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp", ...args], stderr: "ignore" });

/** Starts a process that runs until the test ends, and waits for a line of its log. */
async function start(args, ready) {
  const child = spawn(process.execPath, args, { env: {} });
  const exited = once(child, "exit");
  onTestFinished(() => child.kill() && exited);
  let log = "";
  child.stdout.resume();
  child.stderr.on("data", (chunk) => {
    log += chunk;
  });
  await until(() => expect(log).toMatch(ready));
  return { child, exited, found: ready.exec(log)[1], log: () => log };
}

async function overHttp(args) {
  return new URL((await start([CLI, "mcp", "--port", "0", ...args], /listening on (\S+)\n/)).found);
}

/** By itself it would listen on every interface, at a fixed port. */
async function everythingOverHttp() {
  const onLoopback = `
    import { Server } from "node:net";
    const { listen } = Server.prototype;
    Server.prototype.listen = function () {
      return listen.call(this, 0, "127.0.0.1", () => console.error("port", this.address().port));
    };`;
  const { found } = await start(
    ["--import", save("loopback.mjs", onLoopback), EVERYTHING, "streamableHttp"],
    /port (\d+)\n/,
  );
  return `http://127.0.0.1:${found}/mcp`;
}

async function useEverything(to, era, key = undefined) {
  const elicit = () => ({ action: "accept", content: { name: "Ada" } });
  const { client, call, names } = await connectClient(to, era, { elicit, key, capabilities: { sampling: {} } });
  client.setRequestHandler("sampling/createMessage", () => ({
    role: "assistant",
    model: "m",
    content: { type: "text", text: "Sampled." },
  }));
  expect(client.getProtocolEra()).toBe(era);
  expect(await names()).toHaveLength(8);
  await expect(call("get-env")).rejects.toMatchObject({ code: -32602 });
  expect(textOf(await call("echo", { message: "héllo" }))).toBe("Echo: héllo");
  expect(textOf(await call("get-sum", { a: 1, b: 2 }))).toContain("3");
  expect(await call("get-sum", { a: 100, b: 2 })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("Small sums") }],
  });
  expect((await call("get-tiny-image")).content[1]).toMatchObject({
    type: "image",
    data: expect.stringMatching(/^iVBOR/),
  });
  expect((await call("get-structured-content", { location: "Chicago" })).structuredContent).toHaveProperty("humidity");
  expect(textOf(await call("trigger-elicitation-request"))).toContain("Name: Ada");
  expect(textOf(await call("trigger-sampling-request", { prompt: "Hi" }))).toContain("Sampled.");
  const steps = [];
  await call(
    "trigger-long-running-operation",
    { duration: 0.06, steps: 3 },
    { onprogress: ({ progress }) => steps.push(progress) },
  );
  expect(steps).toEqual([1, 2, 3]);

  const [{ uri }] = (await client.listResources()).resources;
  expect((await client.readResource({ uri })).contents[0].uri).toBe(uri);
  expect((await client.getPrompt({ name: "simple-prompt" })).messages).toHaveLength(1);
  if (era === "modern") return;
  const updates = [];
  client.setNotificationHandler("notifications/resources/updated", ({ params }) => void updates.push(params.uri));
  await client.subscribeResource({ uri });
  await call("toggle-subscriber-updates");
  await until(() => expect(updates).toContain(uri));
  await call("toggle-subscriber-updates");
}

test.each(ERAS)("the official %s client uses the everything server over stdio", async (era) => {
  await useEverything(
    overStdio([
      ...policy(EVERYTHING_POLICY),
      ...IN_MEMORY,
      "--resources",
      "--prompts",
      "--",
      process.execPath,
      EVERYTHING,
    ]),
    era,
  );
});

test("both official clients use the everything server over HTTP on both sides, with a key of the service", async () => {
  const db = ["--db", join(scratch(), "state.db")];
  const key = /crk_\w+/.exec((await checkrein(["keys", "create", "--user", "ada", ...db])).stdout)[0];
  const url = await overHttp([
    ...policy(EVERYTHING_POLICY),
    ...db,
    "--resources",
    "--prompts",
    "--url",
    await everythingOverHttp(),
  ]);
  for (const era of ERAS) await useEverything(url, era, key);
  await checkrein(["keys", "revoke", key, ...db]);
  await expect(connectClient(url, "legacy", { key })).rejects.toThrow();
});

test("the filesystem server is guarded across reconnections, the trace replays, and --reset starts afresh", async () => {
  const [state, folder] = [scratch(), realpathSync(scratch())];
  const [path, trace] = [join(folder, "a.txt"), join(state, "trace.jsonl")];
  writeFileSync(path, "old");
  const flags = [
    "--policy",
    FILESYSTEM_POLICY,
    "--db",
    join(state, "state.db"),
    "--trace",
    trace,
    "--context",
    JSON.stringify({ folder }),
  ];
  const args = [...flags, "--", process.execPath, FILESYSTEM, folder];
  const write = async ({ call }, content) => {
    await call("write_file", { path, content });
    return readFileSync(path, "utf8");
  };

  const first = await connectClient(overStdio(args));
  expect(await write(first, "blind")).toBe("old");
  expect(textOf(await first.call("read_text_file", { path }))).toBe("old");
  await first.client.close();
  expect(await write(await connectClient(overStdio(args), "modern"), "stdio")).toBe("stdio");
  const url = await overHttp(["--no-auth", ...args]);
  for (const era of ERAS) expect(await write(await connectClient(url, era), era)).toBe(era);

  expect((await checkrein(["mcp", "--reset", ...args])).stderr).toContain('Reset the identity "default"');
  expect(await write(await connectClient(url), "blind")).toBe("modern");

  const listed = await checkrein(["mcp", ...args], { input: '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n' });
  const tools = save("tools.json", listed.stdout);
  const { conversations } = JSON.parse(
    (await checkrein(["replay", FILESYSTEM_POLICY, trace, "--tools", tools, "--json"])).stdout,
  );
  const verdicts = conversations.map(({ calls }) => calls.map(({ verdict }) => verdict));
  expect(verdicts).toEqual([["deny", "allow", "allow", "allow", "allow", "deny"]]);
});

test("a call to a server of an mcpServers file is announced, and waits for `checkrein approvals`", async () => {
  const server = rawServer([open("pay")]);
  const config = save("mcp.json", JSON.stringify({ mcpServers: { bank: server, other: rawServer([open("pay")]) } }));
  const db = ["--db", join(scratch(), "state.db")];
  const asking = policy('tools: { bank__pay: { rules: [{ id: all, says: Ask., require: "false", otherwise: ask }] } }');
  const notices = [];
  const { url } = await serve(async (request) => new Response(String(notices.push(await request.text()))));
  const { call } = await connectClient(overStdio([...asking, ...db, "--config", config, "--slack", url.href]));
  void call("bank__pay", { amount: 5 }).catch(() => {});
  await until(() => expect(notices).toEqual([expect.stringContaining("bank__pay")]));
  const [id] = /approval_\w+/.exec((await checkrein(["approvals", "list", ...db])).stdout);
  expect(server.calls()).toEqual([]);
  expect((await checkrein(["approvals", "approve", id, ...db])).code).toBe(0);
  await until(() => expect(server.calls()).toMatchObject([{ name: "pay", arguments: { amount: 5 } }]));
});

test("a missing context is reported at the start, and giving it later mends a stored identity", async () => {
  const server = rawServer([open("pay")]);
  const rules = "tools: { pay: { rules: [{ id: own, says: Only its own., require: context.user == context.owner }] } }";
  const args = ["mcp", ...policy(rules), "--db", join(scratch(), "state.db")];
  const run = (...flags) =>
    checkrein([...args, ...flags, ...commandOf(server)], { input: `${callLine("pay", "{}")}\n` });
  expect((await run()).stderr.match(/reads context\.\w+/g)).toEqual(["reads context.owner"]);
  expect(server.calls()).toEqual([]);
  expect((await run("--context", '{"owner":"default"}')).stderr).not.toContain("context");
  expect(server.calls()).toHaveLength(1);
});

test("without --db a limit outlasts a restart, and policies without a name do not share it", async () => {
  const server = rawServer([open("pay")]);
  const env = { XDG_STATE_HOME: scratch(), CHECKREIN_DB: undefined };
  const [one, other] = [1, 2].map(() => policy("tools: { pay: { limits: [{ id: once, says: Once., max: 1 }] } }"));
  for (const [n, flags] of [one, one, other].entries()) {
    const { stderr } = await checkrein(["mcp", ...flags, ...commandOf(server)], {
      env,
      input: `${callLine("pay", `{"n":${n}}`)}\n`,
    });
    expect(stderr).toContain(`The state is in ${join(env.XDG_STATE_HOME, "checkrein")}`);
  }
  expect(server.calls().map(({ arguments: { n } }) => n)).toEqual([0, 2]);
});

test("a version 1 gateway's facts, held call, unknown write and totals carry over", async () => {
  const db = join(scratch(), "state.db");
  copyFileSync(join(ROOT, "test/formats/v1/gateway.sqlite"), db);
  const server = rawServer([open("look"), open("pay")]);
  const flags = ["--policy", join(ROOT, "test/formats/v1/policy.yaml"), "--db", db, "--identity", "ada", "--wait", "0"];
  const [id] = /approval_\w+/.exec((await checkrein(["approvals", "list", "--db", db])).stdout);
  await checkrein(["approvals", "approve", id, "--db", db]);
  const { call } = await connectClient(overStdio([...flags, ...commandOf(server)]));
  const replies = [];
  // Of the order's 600, the earlier gateway paid 100 and left 77 in doubt.
  for (const args of [
    { amount: 77, error: -32603 },
    { amount: 300 },
    { amount: 124 },
    { amount: 123 },
    { amount: 0 },
  ]) {
    replies.push(JSON.parse(textOf(await call("pay", args))).error ?? "ok");
  }
  expect(replies).toEqual(["in_doubt", "ok", "over_limit", "ok", "rate_limit"]);
  expect(server.calls().map(({ arguments: { amount } }) => amount)).toEqual([300, 123]);
});

test("SIGHUP swaps in a policy that loads, and keeps the old one otherwise", async () => {
  const flags = policy("tools: { pay: {} }");
  const server = commandOf(rawServer([open("pay"), open("look")]));
  const { child, found, log } = await start(
    [CLI, "mcp", ...flags, ...IN_MEMORY, "--port", "0", "--no-auth", ...server],
    /listening on (\S+)\n/,
  );
  const { names } = await connectClient(new URL(found));
  for (const [tool, said, offered] of [
    ["lok", "The old policy stays", "pay"],
    ["look", "Reloaded", "look"],
  ]) {
    writeFileSync(flags[1], `version: 1\ntools: { ${tool}: {} }`);
    child.kill("SIGHUP");
    await until(() => expect(log()).toContain(said));
    expect(await names()).toEqual([offered]);
  }
});

test("standard output carries only protocol, and a server's death is answered before the gateway exits", async () => {
  const server = rawServer([open("pay")], { banner: ["Hello\u001b[2J"] });
  const input = `${callLine("pay", '{"exit":3}')}\n`;
  const { code, stdout, stderr } = await checkrein(
    ["mcp", ...policy("tools: { pay: {} }"), ...IN_MEMORY, ...commandOf(server)],
    {
      input,
    },
  );
  expect(textOf(JSON.parse(stdout).result)).toContain("exited with code 3");
  expect([code, stderr.includes("Hello"), stderr.includes("\u001b")]).toEqual([1, true, false]);
});

test.each([
  ["the end of its input", (child) => child.stdin.end()],
  ["TERM", (child) => child.kill()],
])("on %s, the gateway ends a stubborn server and exits cleanly", async (_, end) => {
  const server = rawServer([open("pay")], { stubborn: true });
  const { child, exited } = await start(
    [CLI, "mcp", ...policy("tools: { pay: {} }"), ...IN_MEMORY, ...commandOf(server)],
    /Offering/,
  );
  end(child);
  expect(await exited).toEqual([0, null]);
  await until(() => expect(server.pids().map(isRunning)).toEqual([false]));
});

test.each([
  [["--url", "http://127.0.0.1:1"], "in one way"],
  [["--port", "0", "--identity", "ada"], "each key's user is the identity"],
  [["--port", "0", "--no-auth", "--host", "0.0.0.0"], "this machine alone"],
  [["--context", "[]"], "one JSON object"],
])("%j is refused before a server starts", async (flags, message) => {
  const server = rawServer([open("pay")]);
  const { code, stdout, stderr } = await checkrein([
    "mcp",
    ...policy("tools: { pay: {} }"),
    ...IN_MEMORY,
    ...flags,
    ...commandOf(server),
  ]);
  expect([code, stdout, stderr, server.pids()]).toEqual([2, "", expect.stringContaining(message), []]);
});

test("a start that fails ends the process, though the client keeps its input open", async () => {
  const args = [CLI, "mcp", ...policy("tools: { pya: {} }"), ...IN_MEMORY, ...commandOf(rawServer([open("pay")]))];
  const { exited } = await start(args, /pya/);
  expect(await exited).toEqual([2, null]);
});
