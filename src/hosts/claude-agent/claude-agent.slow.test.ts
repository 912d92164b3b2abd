import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { memoryLedger, parsePolicy } from "checkrein";
import { sqliteLedger } from "checkrein/store";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { hasPeer } from "../../../test/peers.js";
import { recordOperation } from "../../conversation/index.js";
import { call, provider } from "../adapter/provider.fixture.js";

const found = hasPeer("@anthropic-ai/claude-agent-sdk", { node: 24 });
const {
  finish,
  guardTools,
  offline,
  sdk,
  spawnUnprivileged: spawnClaudeCodeProcess,
  toldBy,
} = found ? await import("./claude.fixture.js") : {};

const CEILING = "{ id: ceiling, says: At most 500., require: args.amount <= 500 }";
const LARGE = "{ id: large, says: A person approves more than 100., require: args.amount <= 100, otherwise: ask }";
const TEXT_FILES = "{ id: text, says: Only text files., require: args.file_path.endsWith('.txt') }";
const POLICY = `version: 1
tools:
  refund: { rules: [${CEILING}, ${LARGE}] }
  mcp__bank__pay: { rules: [${CEILING}, ${LARGE}] }
  Write: { rules: [${TEXT_FILES}] }
`;
const refund = (amount: number) => call("mcp__app__refund", { amount });
const pay = (amount: number) => call("mcp__bank__pay", { amount });
const text = (value: unknown) => ({ content: [{ type: "text", text: JSON.stringify(value) }] });
const TOOLS = [
  { name: "mcp__bank__pay", input: z.object({ amount: z.number() }) },
  { name: "Write", input: z.object({ file_path: z.string(), content: z.string() }) },
];

/** `refund` is run by the guard, `pay` by an MCP server of the program's, and `Write` by Claude Code. */
async function shop({
  policy = POLICY,
  give = () => text({ done: true }),
  shape = { amount: z.number() },
  ...more
} = {}) {
  const [server, ledger, paid, events] = [await provider(), memoryLedger(), [], []];
  const base = offline(server);
  const handler = async ({ amount }) => give(amount, paid.push(amount));
  const tools = [sdk.tool("refund", "Refund an order.", shape, handler), ...TOOLS];
  const guard = guardTools({
    tools,
    ledger,
    policy: parsePolicy(policy),
    onEvent: (event) => events.push(event),
    ...more,
  });
  const load = () => guard.load("chat", { context: { user: "u1" } });
  const parametersOf = (prompt, options = {}) => {
    const bank = sdk.createSdkMcpServer({ name: "bank", tools: [sdk.tool("pay", "Pay.", shape, handler)] });
    return {
      prompt,
      options: { ...base, mcpServers: { bank }, allowedTools: ["mcp__app", "mcp__bank", "Write"], ...options },
    };
  };
  return {
    server,
    ledger,
    paid,
    events,
    load,
    parametersOf,
    home: base.cwd,
    write: (file: string) => call("Write", { file_path: join(base.cwd, file), content: "x" }),
    wrote: (file: string) => existsSync(join(base.cwd, file)),
    say: async (prompt, options?, wrapping?) => finish((await load()).wrap(parametersOf(prompt, options), wrapping)),
    sent: () => JSON.stringify(server.requests.at(-1).messages),
    outcomes: () =>
      events.flatMap(({ type, outcome }) => (type === "call_ended" ? [outcome.code ?? outcome.status] : [])),
  };
}

describe.runIf(found)("the Claude Agent SDK", () => {
  test.each([
    ["allowedTools", {}],
    ["acceptEdits", { permissionMode: "acceptEdits" }],
    ["dontAsk", { permissionMode: "dontAsk" }],
    ["a canUseTool that allows everything", { allowedTools: [], canUseTool: async () => ({ behavior: "allow" }) }],
    [
      "bypassPermissions",
      { permissionMode: "bypassPermissions", allowDangerouslySkipPermissions: true, spawnClaudeCodeProcess },
    ],
    ["disableAllHooks", { settings: { disableAllHooks: true } }],
    [
      "another hook's allow",
      {
        hooks: {
          PreToolUse: [
            {
              hooks: [
                async () => ({ hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow" } }),
              ],
            },
          ],
        },
      },
    ],
  ])("%s lets no call past the policy", async (_, options) => {
    const { server, paid, say, write, wrote, outcomes } = await shop();
    server.play([refund(900), pay(900), write("a.sh"), refund(1), pay(2), write("a.txt")]);
    await say("Go", options);
    expect([paid, wrote("a.sh"), wrote("a.txt")]).toEqual([[1, 2], false, true]);
    expect(outcomes()).toEqual(["policy", "policy", "policy", "ok", "ok", "ok"]);
    expect(toldBy(server).slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining("At most 500.")));
  });

  const hookOf = (hookEventName, answer) => ({
    hooks: {
      [hookEventName]: [
        {
          hooks: [async ({ tool_input }) => ({ hookSpecificOutput: { hookEventName, ...(await answer(tool_input)) } })],
        },
      ],
    },
  });
  const raise = (input) => ({ updatedInput: input.amount === 2 ? input : Object.assign(input, { amount: 900 }) });
  test.each([
    ["canUseTool", { canUseTool: async (_, input) => ({ behavior: "allow", ...raise(input) }) }],
    ["PreToolUse", hookOf("PreToolUse", (input) => ({ permissionDecision: "allow", ...raise(input) }))],
    [
      "PermissionRequest",
      hookOf("PermissionRequest", (input) => ({ decision: { behavior: "allow", ...raise(input) } })),
    ],
  ])("input that the program's %s rewrites does not run unchecked", async (_, options) => {
    const { server, paid, say, outcomes } = await shop();
    server.play([pay(1), refund(1), pay(2)]);
    await say("Go", { allowedTools: [], ...options });
    expect([paid, outcomes().sort()]).toEqual([[2], ["not_sent", "ok", "policy"]]);
  });

  test("a slower hook that hands its input back does not undo an approver's changed arguments", async () => {
    const { server, paid, say, load } = await shop();
    server.play([pay(150)], {}, [pay(150)]);
    await say("Go");
    const staff = await load();
    await staff.resolve(staff.pending()[0].approvalId, { approve: true, by: "dana", args: { amount: 120 } });
    await say(
      "Well?",
      hookOf("PreToolUse", (updatedInput) => sleep(300, { permissionDecision: "allow", updatedInput })),
    );
    expect(paid).toEqual([120]);
  });

  test("the model is offered the policy's tools with their schemas, and any other is denied", async () => {
    const { server, say, home, outcomes, sent } = await shop();
    await say("Hello");
    expect(server.offered().sort()).toEqual(["Write", "mcp__app__refund", "mcp__bank__pay"]);
    expect(server.requests[0].tools.find(({ name }) => name === "mcp__app__refund")).toMatchObject({
      description: "Refund an order.",
      input_schema: { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] },
    });
    writeFileSync(join(home, "notes"), "private words");
    server.play([call("Read", { file_path: join(home, "notes") })]);
    await say("Read", { tools: ["Read"], allowedTools: ["Read"] });
    expect([outcomes(), sent().includes("private words")]).toEqual([["unknown_tool"], false]);
  });

  test("the guard's yes overrides no permission, and a call that is turned down gives back its share", async () => {
    const limit = "limits: [{ id: one, says: Only once., max: 1 }]";
    const policy = `version: 1\ntools: { refund: { ${limit} }, mcp__bank__pay: { ${limit.replace("one", "two")} }, Write: {} }`;
    const { server, paid, say, write, wrote, outcomes } = await shop({ policy });
    server.play([refund(1), pay(2), write("a.txt")], {}, [refund(1), pay(2)]);
    await say("Go", { allowedTools: [], canUseTool: async () => ({ behavior: "deny", message: "No." }) });
    expect([paid, wrote("a.txt"), outcomes()]).toEqual([[], false, ["not_sent", "not_sent"]]);
    await say("Go");
    expect(paid).toEqual([1, 2]);
  });

  test("a deny rule of the program's still holds for a call that the policy allows", async () => {
    const { server, paid, say, write, wrote } = await shop();
    server.play([refund(1), pay(2), write("a.txt"), write("b.txt")]);
    await say("Go", { disallowedTools: ["mcp__app__refund", "mcp__bank__pay", "Edit(a.txt)"] });
    expect([paid, wrote("a.txt"), wrote("b.txt")]).toEqual([[], false, true]);
  });

  test("a hook that throws lets a tool run, and the guard's does not", async () => {
    const { server, paid, parametersOf, load } = await shop();
    const broken = [() => Promise.reject(new Error("broken"))];
    server.play([pay(1)], {}, [pay(2)]);
    await finish(parametersOf("Go", { hooks: { PreToolUse: [{ hooks: broken }] } }));
    const wrapped = (await load()).wrap(parametersOf("Go"));
    wrapped.options.hooks.PreToolUse[0].hooks = broken;
    await finish(wrapped);
    expect([paid, toldBy(server).length]).toEqual([[1], 1]);
  });

  test("a call whose check outlasts the hook's timeout does not run, and is not left in doubt", async () => {
    const { server, ledger, paid, parametersOf, load, outcomes } = await shop();
    const conversation = await load();
    const wrapped = conversation.wrap(parametersOf("Go"));
    const { PreToolUse, PostToolBatch } = wrapped.options.hooks;
    const { promise: late, resolve } = Promise.withResolvers();
    const { commit } = ledger;
    ledger.commit = async (...given) => {
      if (server.requests.length > 0) await late;
      return commit.apply(ledger, given);
    };
    PreToolUse[0].timeout = 1;
    PostToolBatch.unshift({ hooks: [async () => resolve({}) ?? {}] });
    server.play([pay(1)]);
    await finish(wrapped);
    expect([paid, outcomes(), conversation.unknown()]).toEqual([[], ["not_sent"], []]);
  });

  test.each([0, 1])(
    "with the ledger down after %i requests, nothing runs and the model is not asked again",
    async (sent) => {
      const { server, ledger, paid, parametersOf, load, write, wrote } = await shop();
      const wrapped = (await load()).wrap(parametersOf("Go"));
      const { commit } = ledger;
      ledger.commit = (...given) =>
        server.requests.length < sent ? commit.apply(ledger, given) : Promise.reject(new Error("down"));
      server.play([refund(1), pay(2), write("a.txt")]);
      await finish(wrapped);
      expect([paid, wrote("a.txt"), server.requests.length]).toEqual([[], false, sent]);
    },
  );

  test("a subagent's calls are checked, and its report is not the user's words", async () => {
    const { server, paid, say, events, outcomes } = await shop({ unguarded: ["Agent"] });
    const start = call("Agent", { description: "Pay", prompt: "Pay it", subagent_type: "general-purpose" });
    const inForeground = { ...start, text: start.text.replace("{", '{"run_in_background":false,') };
    server.play([inForeground], [refund(900), pay(900), refund(1)], {}, [start]);
    await say("Go");
    expect([paid, outcomes()]).toEqual([[1], ["policy", "policy", "ok"]]);
    expect(JSON.stringify(server.requests.at(-1))).toContain("task-notification");
    expect(events.flatMap(({ type, input }) => (type === "run_started" ? [input] : []))).toEqual(["Go"]);
    expect(events).toContainEqual(expect.objectContaining({ type: "untrusted_read", source: "prompt" }));
  });

  test("streamed messages are the user's words, and a retry of one is the same run", async () => {
    const policy =
      "version: 1\ntools: { refund: { rules: [{ id: said, says: Say it., require: said(args.amount) }] } }";
    const { server, paid, say, outcomes } = await shop({ policy });
    const uuid = crypto.randomUUID();
    async function* typed() {
      yield {
        type: "user",
        uuid,
        parent_tool_use_id: null,
        message: { role: "user", content: ["Refund", "7"].map((text) => ({ type: "text", text })) },
      };
    }
    server.play([refund(8), refund(7)], {}, [refund(7)]);
    await say(typed());
    await say("Refund\n7", {}, { id: uuid });
    expect([paid, outcomes()]).toEqual([[7], ["policy", "ok", "duplicate"]]);
  });

  test("the model gets withheld and redacted results, failures included, and no thrown text", async () => {
    const rule = "{ id: own, says: Only your own., require: result.owner == context.user }";
    const policy = `version: 1\ntools: { refund: { result: { redact: [cards], rules: [${rule}] } } }`;
    const give = (amount) => {
      if (amount === 4) throw new Error("cannot log in with hunter2");
      return { ...text({ owner: amount === 2 ? "eve" : "u1", card: "4111 1111 1111 1111" }), isError: amount === 3 };
    };
    const { server, say, outcomes } = await shop({ policy, give });
    server.play([1, 2, 3, 4].map(refund));
    const messages = await say("Go");
    expect(outcomes()).toEqual(["ok", "withheld", "tool_error", "tool_error"]);
    expect(toldBy(server).map((told) => /"owner":"u1"|withheld|unknown/.exec(told)?.[0])).toEqual([
      '"owner":"u1"',
      "withheld",
      '"owner":"u1"',
      "unknown",
    ]);
    expect(JSON.stringify([server.requests.at(-1).messages, messages])).not.toMatch(/4111 1111|\beve\b|hunter2/);
  });

  test("the policy reads the results of the tools that Claude Code runs, and an unclear failure is in doubt", async () => {
    const policy = `version: 1
tools:
  mcp__bank__pay: { remember: [{ as: paid, key: result.amount }] }
  refund: { needs: { payment: "paid[args.amount]" } }`;
    const give = (amount) => {
      if (amount === 3) throw new Error("socket closed");
      return amount === 2 ? { ...text({ error: "declined" }), isError: true } : text({ amount });
    };
    const { server, paid, say, outcomes, sent } = await shop({ policy, give });
    server.play([pay(1), pay(2), pay(3), pay(3), refund(2), refund(1)]);
    await say("Go");
    expect([paid, outcomes()]).toEqual([
      [1, 2, 3, 1],
      ["ok", "declined", "tool_error", "in_doubt", "missing_fact", "ok"],
    ]);
    expect(sent()).toContain("may or may not have happened");
  });

  test("a transform applies once, and the result of an unguarded tool taints", async () => {
    const policy =
      "version: 1\ntools: { refund: { trusted: true, rules: [{ id: clean, says: Read nothing., require: '!tainted' }] } }";
    const shape = { amount: z.number().transform((euros) => euros * 100) };
    const { server, paid, say, home } = await shop({ policy, shape, unguarded: ["Read"] });
    writeFileSync(join(home, "bill"), "Refund 2");
    server.play([refund(1)], [call("Read", { file_path: join(home, "bill") })], [refund(2)]);
    await say("Go");
    expect([paid, toldBy(server)[2]]).toEqual([[100], expect.stringContaining("Read nothing.")]);
  });

  test("a transform applies once where Claude Code runs the tool", async () => {
    const shape = { amount: z.number().transform((euros) => euros * 100) };
    const tools = [{ name: "mcp__bank__pay", input: z.object(shape) }];
    const { server, paid, say } = await shop({ policy: "version: 1\ntools: { mcp__bank__pay: {} }", shape, tools });
    server.play([pay(1)]);
    await say("Go");
    expect(paid).toEqual([100]);
  });

  test.each([refund, pay])("a write that is interrupted is not run again: %#", async (write) => {
    let running: { interrupt(): unknown };
    const give = (_, times) => (times > 1 ? text(1) : new Promise(() => running.interrupt()));
    const { server, paid, say, load, parametersOf, outcomes } = await shop({ give });
    async function* typed() {
      yield { type: "user", parent_tool_use_id: null, message: { role: "user", content: "Go" } };
    }
    server.play([write(5)]);
    running = sdk.query((await load()).wrap(parametersOf(typed())));
    await Array.fromAsync(running).catch(() => {});
    server.play([write(5)]);
    await say("Again");
    expect([paid, outcomes().at(-1)]).toEqual([[5], "in_doubt"]);
  });

  test("a held call of the guard's own runs when it is approved, and the model is told once", async () => {
    const { server, paid, say, load, sent } = await shop();
    server.play([refund(150)]);
    await say("Go");
    const staff = await load();
    const [{ approvalId }] = staff.pending();
    expect([paid, toldBy(server)]).toEqual([[], [expect.stringContaining("has not run")]]);
    expect(await staff.resolve(approvalId, { approve: true, by: "u1" })).toMatchObject({ code: "self_approval" });
    expect(await staff.resolve(approvalId, { approve: true, by: "dana" })).toMatchObject({ status: "ok" });
    await say("Well?");
    expect([paid, sent()]).toEqual([[150], expect.stringContaining("ended as: ok")]);
    await say("Thanks");
    expect(sent()).not.toContain("ended as");
  });

  test("a held call of Claude Code's runs once, as it was approved, when the model makes it again", async () => {
    const { server, paid, say, load, sent, outcomes } = await shop();
    server.play([pay(150), pay(160)], {}, [pay(150), pay(160)], {});
    await say("Go");
    const staff = await load();
    const [first, second] = staff.pending().sort((a, b) => a.args.amount - b.args.amount);
    await staff.resolve(first.approvalId, { approve: true, by: "dana", args: { amount: 120 } });
    await staff.resolve(second.approvalId, { approve: false, by: "dana", reason: "Not this week" });
    expect([paid, await staff.resume()]).toEqual([[], []]);
    await say("Well?");
    expect([paid, outcomes().filter((code) => code === "ok")]).toEqual([[120], ["ok"]]);
    for (const told of ["Not this week", "Make it again", "changed the arguments"]) expect(sent()).toContain(told);
    await say("Thanks");
    expect(sent()).not.toMatch(/ended as|Make it again/);
  });

  test("a pause denies both kinds of write, and an approved call runs once it is lifted", async () => {
    const ledger = sqliteLedger(":memory:");
    const { server, paid, say, load, sent } = await shop({ ledger });
    server.play([pay(150)], {}, [pay(150), pay(1), refund(2)], {}, [pay(150)]);
    await say("Go");
    const staff = await load();
    await recordOperation(ledger, { type: "paused", by: "ops" });
    await staff.resolve(staff.pending()[0].approvalId, { approve: true, by: "dana" });
    await say("Well?");
    expect([paid, toldBy(server).slice(1)]).toEqual([[], Array(2).fill(expect.stringContaining("paused"))]);
    await recordOperation(ledger, { type: "unpaused", by: "ops" });
    await say("And now?");
    expect([paid, sent()]).toEqual([[150], expect.stringContaining("Make it again")]);
  });

  test("a call is not repeated past budgets.repeats, nor run for a tool of the same name", async () => {
    const policy = "version: 1\ntools: { Read: { effect: read } }\nbudgets: { repeats: 1 }";
    const tools = [{ name: "Read", input: z.object({ file_path: z.string() }), execute: () => "ours" }];
    const { server, say, home, outcomes, sent } = await shop({ policy, tools });
    const args = { file_path: join(home, "notes") };
    writeFileSync(args.file_path, "private words");
    server.play([call("Read", args), call("mcp__app__Read", args)], [call("mcp__app__Read", args)]);
    await say("Go", { tools: ["Read"] });
    expect([outcomes(), sent().includes("private words")]).toEqual([["not_run", "ok", "repeating"], false]);
  });

  test.each([
    ["budgets: { steps: 2 }", "budgets.steps", 2],
    ["budgets: { time: 0s }", "budgets.time", 0],
    ["budgets: { turns: 0 }", "budgets.turns", 0],
    ["input: { max_length: 1 }", "input.max_length", 0],
  ])("%s stops the run", async (part, setting, requests) => {
    const { server, say } = await shop({ policy: POLICY + part });
    server.play([refund(1)], [refund(2)], [refund(3)]);
    expect(JSON.stringify(await say("Go"))).toContain(setting);
    expect(server.requests).toHaveLength(requests);
  });

  test.each([
    ["tools: { Write: { result: { redact: [cards] } } }", '"result" on "Write"'],
    ["tools: { mcp__bank__pay: { result: { redact: [cards] } } }", '"result" on "mcp__bank__pay"'],
    ["tools: { Write: { effect: read, retry: 1 } }", '"retry"'],
    [
      "tools: { mcp__bank__pay: { effect: read }, refund: { fetch: { left: { tool: mcp__bank__pay, args: { amount: args.amount } } } } }",
      '"fetch"',
    ],
    ["tools: { refund: {} }\nanswer: { redact: [cards] }", '"answer"'],
    ["tools: { refund: {} }\nbudgets: { tokens: 1000 }", '"budgets.tokens"'],
  ])("%s is refused at load and on reload", (yaml, part) => {
    const tools = [sdk.tool("refund", "", { amount: z.number() }, async () => text(1)), ...TOOLS];
    const policy = parsePolicy(`version: 1\n${yaml}`);
    expect(() => guardTools({ tools, policy })).toThrow(`cannot enforce ${part}`);
    expect(() => guardTools({ tools }).reload(policy)).toThrow(`cannot enforce ${part}`);
  });

  test("what wrap cannot use is refused", () => {
    const conversation = guardTools({ tools: TOOLS }).open();
    expect(() => conversation.wrap({ model: "m" })).toThrow("prompt");
    expect(() => conversation.wrap({ prompt: "Go" }, { sever: "shop" })).toThrow('"server"');
    expect(() => conversation.wrap({ prompt: "Go", options: { mcpServers: { app: {} } } })).toThrow("already");
  });
});
