import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { ConfigError, type JsonObject, messageOf, quote, sha256, type TraceEvent } from "../../core/index.js";
import {
  conversationIdOf,
  type Endpoint,
  Gateway,
  peekCapabilities,
  type ServerSpec,
  serveOverStdio,
} from "../../hosts/mcp/index.js";
import { loadPolicy, outlineOf, type Policy } from "../../policy/index.js";
import type { Store } from "../../store/index.js";
import { type NoticeFlags, startNoticesFor } from "../notice-options.js";
import { withStore } from "../store-options.js";
import { logToStderr as log } from "../terminal.js";
import { openTraceFile } from "../trace-file.js";
import { readMcpConfig } from "./config.js";
import { checkListening, type Listening, listen } from "./listen.js";
import { serverSpec } from "./server-spec.js";

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

export interface McpOptions extends Listening, NoticeFlags {
  readonly policy: string;
  readonly url?: string;
  readonly header?: readonly string[];
  readonly config?: string;
  readonly db?: string;
  readonly trace?: string;
  readonly resources?: boolean;
  readonly prompts?: boolean;
  readonly toolsOnly?: boolean;
  readonly clientApproval: boolean;
  readonly wait: number;
  readonly reset?: boolean;
}

export async function runGateway(command: readonly string[], options: McpOptions): Promise<void> {
  const policy = await loadPolicy(options.policy);
  const identity = identityOf(options);
  const servers = options.reset ? [] : serversOf(command, options);
  if (!options.reset) checkListening(options);
  const db = options.db ?? defaultDatabase(policy);
  const run = (store: Store): Promise<void> =>
    options.reset ? reset(policy, store, identity) : serve(policy, servers, store, { ...options, identity });
  await withStore({ db }, run, { create: !options.reset || options.db === undefined });
}

/** Gateways that were given no database do not expect to share a conversation with another user's. */
function identityOf({ identity, db, context }: McpOptions): string {
  return identity ?? (db === undefined && typeof context?.user === "string" ? context.user : "default");
}

/** Clients restart their servers often, and a restart must not lift a limit. Policies without a name each get a file. */
function defaultDatabase(policy: Policy): string {
  const { XDG_STATE_HOME = "", LOCALAPPDATA = "" } = process.env;
  const state = [XDG_STATE_HOME, LOCALAPPDATA].find(isAbsolute) ?? join(homedir(), ".local", "state");
  const folder = join(state, "checkrein");
  const named = outlineOf(policy).outline.document.name !== undefined;
  const file = join(
    folder,
    named ? "gateway.db" : `${basename(policy.file)}-${sha256(resolve(policy.file)).slice(0, 8)}.db`,
  );
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new ConfigError(
      `Cannot keep the gateway's state in ${folder}: ${messageOf(error)}. Name another place with --db.`,
    );
  }
  log(`The state is in ${file}. Give that as --db to "checkrein approvals" and "checkrein keys".`);
  return file;
}

function serversOf(command: readonly string[], { url, header, config }: McpOptions): ServerSpec[] {
  if ([command[0], url, config].filter((given) => given !== undefined).length !== 1) {
    throw new ConfigError("Name the server in one way: a command after --, or --url, or --config.");
  }
  if (header && url === undefined) throw new ConfigError("--header goes with --url.");
  if (config !== undefined) return readMcpConfig(config);
  return [serverSpec(url === undefined ? { command } : { url, headers: header })];
}

async function reset(policy: Policy, store: Store, identity: string): Promise<void> {
  const whose = `the identity ${quote(identity)} under the policy ${quote(policy.name)}`;
  const found = await store.ledger.delete(conversationIdOf(policy.name, identity));
  const kept = 'Limits with "across: all" keep their totals, and its writes and their approvers stay on record.';
  log(found ? `Reset ${whose}. ${kept}` : `Nothing is stored for ${whose}.`);
}

async function serve(
  policy: Policy,
  servers: ServerSpec[],
  store: Store,
  options: McpOptions & { readonly identity: string },
): Promise<void> {
  const { identity, context = {}, toolsOnly } = options;
  const stopNotices = startNoticesFor(store, options, log);
  const trace = options.trace === undefined ? undefined : openTraceFile(options.trace);
  const gateway = new Gateway({
    servers,
    policy,
    ledger: store.ledger,
    identity,
    context,
    features: (["resources", "prompts"] as const).filter((feature) => options[feature]),
    toolsOnly,
    elicit: options.clientApproval,
    waitMs: options.wait * 1000,
    onEvent(event) {
      trace?.write(event);
      report(event);
    },
    log,
  });
  const announce = (loaded: Policy): void => {
    warnOfMissingContext(loaded, { user: identity, ...context });
    const { tools, document } = outlineOf(loaded).outline;
    const left = (["answer", "input", "budgets"] as const).filter((part) => document.places[part]);
    if (left.length > 0) log(`Not enforced here, since the gateway sees no model: ${left.join(", ")}.`);
    log(`Offering ${gateway.definitions().length} of the ${tools.size} tools in ${loaded.file}.`);
  };
  let started!: () => void;
  let reloads = new Promise<void>((resolve) => {
    started = resolve;
  });
  const reload = (): void => {
    reloads = reloads.then(async () => {
      try {
        const next = await loadPolicy(options.policy);
        await gateway.reload(next, "SIGHUP");
        log("Reloaded the policy.");
        announce(next);
      } catch (error) {
        for (const line of `The old policy stays. ${messageOf(error)}`.split("\n")) log(line);
      }
    });
  };

  let stop!: () => void;
  const stopped = new Promise<"stopped">((resolve) => {
    stop = () => resolve("stopped");
  });
  for (const signal of SIGNALS) process.on(signal, stop);
  process.on("SIGHUP", reload);
  // A client that has gone leaves nobody to read the log, and the servers must still be ended.
  process.stderr.on("error", () => {});
  let endpoint: Endpoint | undefined;
  try {
    const expected = options.port === undefined ? await peekCapabilities(process.stdin) : {};
    if ((await Promise.race([gateway.start(expected), stopped])) === "stopped") return;
    announce(policy);
    started();
    endpoint =
      options.port === undefined
        ? serveOverStdio(gateway, process.stdin, process.stdout)
        : await listen(gateway, options, store);
    if ((await Promise.race([endpoint.ended, stopped, gateway.dead.then(() => "dead")])) === "dead")
      process.exitCode = 1;
  } finally {
    await gateway.close();
    // The calls that this has ended are being answered.
    await nextTurn();
    await endpoint?.close();
    // After a start that failed, a client's open input would keep the process alive.
    if (options.port === undefined) process.stdin.destroy();
    await stopNotices();
    trace?.close();
    for (const signal of SIGNALS) process.off(signal, stop);
    process.off("SIGHUP", reload);
  }
}

/** Only a warning, since a condition may test for the key with `has`. */
function warnOfMissingContext({ source }: Policy, context: JsonObject): void {
  const read = source.replace(/^[ \t]*#.*/gm, "").match(/(?<=(?<![\w.])context\.)\w+/g);
  for (const key of new Set(read)) {
    if (Object.hasOwn(context, key)) continue;
    log(
      `The policy reads context.${key}, which is not set, so a call that needs it is denied. Add --context '{"${key}":…}'.`,
    );
  }
}

/** Tells the operator of the calls that did not simply run. Arguments stay out of the log. */
function report(event: TraceEvent): void {
  if (event.type !== "call_ended") return;
  const { tool, outcome } = event;
  const rulesOf = (problems: readonly { rule?: string }[]): string =>
    problems.flatMap(({ rule }) => (rule ? `, ${rule}` : [])).join("");
  if (outcome.wouldDeny)
    log(`Shadow mode would have stopped ${tool} (${outcome.wouldDeny[0]?.code}${rulesOf(outcome.wouldDeny)}).`);
  if (outcome.status === "denied") log(`Denied ${tool} (${outcome.code}${rulesOf(outcome.problems)}).`);
  if (outcome.status === "withheld") log(`Withheld the result of ${tool} (${rulesOf(outcome.problems).slice(2)}).`);
  if (outcome.status === "unknown") {
    const until = 'it is settled with "checkrein approvals" or in the console';
    log(`${tool} may or may not have happened (${outcome.code}). The same write is denied until ${until}.`);
  }
  // A note says why a fact was dropped, a request failed or the database refused a call.
  for (const note of event.notes ?? []) log(`${tool}: ${note}`);
}
