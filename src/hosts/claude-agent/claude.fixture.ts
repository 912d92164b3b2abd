import { spawn } from "node:child_process";
import { chownSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as sdk from "@anthropic-ai/claude-agent-sdk";
import { parsePolicy } from "checkrein";
import { guardTools } from "checkrein/claude-agent";
import { onTestFinished } from "vitest";
import type { Setting } from "../adapter/hosts.fixture.js";
import type { Provider } from "../adapter/provider.fixture.js";

export { guardTools, sdk };

// Neither the SDK nor Claude Code may see the credentials or settings of whoever runs the tests.
for (const name of Object.keys(process.env)) if (/^(ANTHROPIC|CLAUDE)/.test(name)) delete process.env[name];

/** Options with which Claude Code has a scratch home, and talks to the loopback server alone. */
export function offline({ url }: Provider) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "checkrein-claude-")));
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  const env = {
    PATH: "/usr/bin:/bin",
    HOME: home,
    TMPDIR: home,
    CLAUDE_CONFIG_DIR: join(home, "config"),
    ANTHROPIC_BASE_URL: new URL(url).origin,
    ANTHROPIC_API_KEY: "none",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    DISABLE_AUTOUPDATER: "1",
  };
  return { cwd: home, env, model: "claude-sonnet-4-5", settingSources: [], permissionMode: "default" };
}

/** Claude Code refuses `bypassPermissions` to root, so root starts it as nobody. */
export function spawnUnprivileged({ command, args, cwd, env, signal }) {
  const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (nobody) chownSync(cwd, nobody.uid, nobody.gid);
  return spawn(command, args, { cwd, env, signal, stdio: ["pipe", "pipe", "ignore"], ...nobody });
}

/** Runs a query to its end, and gives its messages. */
export async function finish(parameters) {
  const messages = [];
  for await (const message of sdk.query(parameters)) messages.push(message);
  return messages;
}

/** The tool results in the latest request, without the reminders that Claude Code adds. */
export function toldBy(server: Provider): string[] {
  return server
    .told()
    .map((text) => (text.startsWith("[{") ? JSON.parse(text)[0].text : text).split("<system-reminder>")[0].trim());
}

export const claudeAgent = {
  name: "Claude Agent SDK",
  alwaysStreams: true,
  start({ server, tools: plain, policy }: Setting) {
    const codes: string[] = [];
    const tools = plain.map(({ name, schema, run }) => ({
      name,
      input: schema,
      execute: (args, { signal }) => run(args, signal),
    }));
    const onEvent = (event) => event.type === "call_ended" && codes.push(event.outcome.code ?? event.outcome.status);
    const conversation = guardTools({ tools, policy: parsePolicy(policy), onEvent }).open();
    const { play } = server;
    const served = (calls) => calls.map((one) => ({ ...one, name: `mcp__app__${one.name}` }));
    server.play = (...turns) =>
      play(...turns.map((turn) => (Array.isArray(turn) ? served(turn) : { ...turn, calls: served(turn.calls) })));
    return {
      say: (prompt: string) =>
        finish(conversation.wrap({ prompt, options: { ...offline(server), allowedTools: ["mcp__app"] } })),
      outcomes: () => codes,
      told: () => toldBy(server),
    };
  },
};
