import type { ClientCapabilities, Notification, ServerCapabilities } from "@modelcontextprotocol/client";
import { isObject, messageOf } from "../../../core/index.js";
import { type ListedTool, type Log, relayedCapabilities, type ServerSpec, TOOLS_CHANGED } from "../protocol/index.js";
import { labelOf } from "./connect.js";
import { Session } from "./session.js";

/**
 * One MCP server behind the gateway. A 2025 server learns once what its client can be asked, and its tools rely on that,
 * so it gets a session for each set of capabilities that clients come with. A 2026 server learns them with each request.
 */
export class Upstream {
  readonly name: string | undefined;
  readonly label: string;
  /** Hears that one of the server's lists has changed. */
  onNotification: ((notification: Notification) => void) | undefined;
  onDeath: (() => void) | undefined;

  readonly #server: ServerSpec;
  readonly #log: Log;
  /** In the order of their opening, the first session included. */
  readonly #sessions = new Set<Session>();
  readonly #byCapabilities = new Map<string, Promise<Session>>();
  #first!: Session;

  constructor(server: ServerSpec, log: Log) {
    this.name = server.name;
    this.label = labelOf(server);
    this.#server = server;
    this.#log = log;
  }

  get capabilities(): ServerCapabilities {
    return this.#first.capabilities;
  }

  get instructions(): string | undefined {
    return this.#first.instructions;
  }

  get modern(): boolean {
    return this.#first.modern;
  }

  /** Says that the server has gone, and how. */
  get death(): string | undefined {
    return this.#first.death;
  }

  /** `expected` is what the first client is likely to be capable of. */
  async start(expected: ClientCapabilities): Promise<void> {
    this.#first = this.#create(expected);
    this.#first.onDeath = () => this.onDeath?.();
    this.#byCapabilities.set(keyOf(expected), Promise.resolve(this.#first));
    await this.#first.start();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#sessions].map((session) => session.close()));
  }

  async sessionFor(capabilities: ClientCapabilities): Promise<Session> {
    if (this.modern || this.death) return this.#first;
    const key = keyOf(capabilities);
    const session = this.#byCapabilities.get(key) ?? this.#open(capabilities);
    this.#byCapabilities.set(key, session);
    return session;
  }

  /** The tools of all sessions. Where two sessions list one name, the later session's definition stands. */
  async tools(): Promise<ListedTool[]> {
    const offering = [...this.#sessions].filter((session) => session.capabilities.tools);
    const lists = await Promise.all(offering.map((session) => session.list("tools/list", "tools")));
    return lists
      .map((list) => list.filter((item): item is ListedTool => isObject(item) && typeof item.name === "string"))
      .reduce((earlier, later) => {
        const names = new Set(later.map(({ name }) => name));
        return [...earlier.filter(({ name }) => !names.has(name)), ...later];
      }, []);
  }

  async #open(capabilities: ClientCapabilities): Promise<Session> {
    const session = this.#create(capabilities);
    try {
      await session.start();
    } catch (error) {
      // Some servers cannot run twice, since they hold a port or a lock.
      this.#sessions.delete(session);
      if (!this.death) this.#log(`${messageOf(error)} Clients with other capabilities share its first session.`);
      return this.#first;
    }
    session.onDeath = () => {
      this.#sessions.delete(session);
      this.#byCapabilities.delete(keyOf(capabilities));
    };
    this.onNotification?.({ method: TOOLS_CHANGED });
    return session;
  }

  #create(capabilities: ClientCapabilities): Session {
    const session = new Session(this.#server, relayedCapabilities(capabilities), this.#log);
    session.onNotification = (notification) => this.onNotification?.(notification);
    this.#sessions.add(session);
    return session;
  }
}

function keyOf(capabilities: ClientCapabilities): string {
  return JSON.stringify(relayedCapabilities(capabilities));
}
