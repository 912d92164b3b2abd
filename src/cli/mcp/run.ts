import { setImmediate as nextTurn } from "node:timers/promises";
import type { JsonObject, TraceEvent } from "../../core/index.js";
import { ConfigError, quote } from "../../core/index.js";
import type { Endpoint, ServerSpec } from "../../hosts/mcp/index.js";
import { Gateway, peekCapabilities, serveOverStdio } from "../../hosts/mcp/index.js";
import { checkPolicy, loadPolicy, outlineOf, type Policy } from "../../policy/index.js";
import type { Store } from "../../store/store.js";
import { withStore } from "../store-options.js";
import { logToStderr as log } from "../terminal.js";
import { openTraceFile } from "../trace-file.js";
import { readMcpConfig } from "./config.js";
import { checkListening, type Listening, listen } from "./listen.js";
import { serverSpec } from "./server-spec.js";
import { gatewayStore } from "./store.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface McpOptions extends Listening {
  readonly policy: string;
  readonly url?: string;
  readonly header?: readonly string[];
  readonly config?: string;
  readonly db?: string;
  readonly identity: string;
  readonly context?: JsonObject;
  readonly trace?: string;
  readonly resources?: boolean;
  readonly prompts?: boolean;
  readonly clientApproval: boolean;
  readonly wait: number;
  readonly reset?: boolean;
}

export async function runGateway(command: readonly string[], options: McpOptions): Promise<void> {
  const policy = await loadPolicy(options.policy);
  const { db } = options;
  if (options.reset) {
    if (!db) throw new ConfigError("--reset needs --db. Without a database, a restart forgets everything.");
    return withStore({ db }, (store) => reset(policy, store, options.identity));
  }
  const servers = serversOf(command, options);
  const run = (store?: Store): Promise<void> => serve(policy, servers, store, options);
  return db ? withStore({ db }, run, { create: true }) : run();
}

function serversOf(command: readonly string[], { url, header, config }: McpOptions): ServerSpec[] {
  if ([command[0], url, config].filter((given) => given !== undefined).length !== 1) {
    throw new ConfigError("Name the server in one way: a command after --, or --url, or --config.");
  }
  if (header && url === undefined) throw new ConfigError("--header goes with --url.");
  if (config !== undefined) return readMcpConfig(config);
  return [serverSpec(url === undefined ? { command } : { url, headers: header })];
}

async function reset(policy: Policy, store: Store, user: string): Promise<void> {
  const whose = `the identity ${quote(user)} under the policy ${quote(policy.name)}`;
  const found = await store.identity({ agent: policy.name, user }).reset();
  log(found ? `Reset ${whose}. Limits with "across: all" keep their totals.` : `Nothing is stored for ${whose}.`);
}

async function serve(
  policy: Policy,
  servers: ServerSpec[],
  store: Store | undefined,
  options: McpOptions,
): Promise<void> {
  const allowed = [...outlineOf(policy).outline.tools.keys()];
  if (!store) checkNothingIsLost(policy, allowed, options);
  await checkListening(options, store);
  const context = { user: options.identity, ...options.context };
  warnOfMissingContext(policy, context);
  const trace = options.trace === undefined ? undefined : openTraceFile(options.trace);
  const gateway = new Gateway({
    servers,
    policy,
    allowed,
    store: store && gatewayStore(store, store.identity({ agent: policy.name, user: options.identity })),
    context,
    features: (["resources", "prompts"] as const).filter((feature) => options[feature]),
    elicit: options.clientApproval,
    waitMs: options.wait * 1000,
    onEvent(event) {
      trace?.write(event);
      report(event, store !== undefined);
    },
    log,
  });

  let stop!: () => void;
  const stopped = new Promise<"stopped">((resolve) => {
    stop = () => resolve("stopped");
  });
  for (const signal of SIGNALS) process.on(signal, stop);
  // A client that has gone leaves nobody to read the log, and the servers must still be ended.
  process.stderr.on("error", () => {});
  let endpoint: Endpoint | undefined;
  try {
    const expected = options.port === undefined ? await peekCapabilities(process.stdin) : {};
    if ((await Promise.race([gateway.start(expected), stopped])) === "stopped") return;
    log(`Offering ${gateway.catalog.offers.size} of the ${allowed.length} tools in ${policy.file}.`);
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
    trace?.close();
    for (const signal of SIGNALS) process.off(signal, stop);
  }
}

function checkNothingIsLost(policy: Policy, allowed: readonly string[], { clientApproval }: McpOptions): void {
  if (!clientApproval) throw new ConfigError("--no-client-approval needs --db, where held calls wait for a decision.");
  const { bound } = checkPolicy(
    policy.source,
    allowed.map((name) => ({ name, args: {} })),
    { file: policy.file },
  );
  const limits = [...(bound?.tools.values() ?? [])].flatMap((tool) => tool.limits);
  const shared = new Map(limits.filter(({ across }) => across === "all").map(({ id, place }) => [id, place]));
  const problems = [...shared].map(([id, place]) => ({
    message: `limit ${quote(id)} counts across all conversations, and a restart would lose its total.`,
    fix: "Add --db <file>, or --db :memory: to accept that.",
    place,
  }));
  if (problems.length > 0) throw new ConfigError(problems);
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
function report(event: TraceEvent, stored: boolean): void {
  if (event.type !== "call_ended") return;
  const { tool, outcome } = event;
  const rulesOf = (problems: readonly { rule?: string }[]): string =>
    problems.flatMap(({ rule }) => (rule ? `, ${rule}` : [])).join("");
  if (outcome.wouldDeny)
    log(`Shadow mode would have stopped ${tool} (${outcome.wouldDeny[0]?.code}${rulesOf(outcome.wouldDeny)}).`);
  if (outcome.status === "denied" && outcome.code !== "store_error")
    log(`Denied ${tool} (${outcome.code}${rulesOf(outcome.problems)}).`);
  if (outcome.status !== "unknown") return;
  const until = stored ? 'it is settled with "checkrein approvals" or in the console' : "the gateway restarts";
  log(`${tool} may or may not have happened (${outcome.code}). The same write is denied until ${until}.`);
}
