import type { Note, Placed, RecordedCall, Step } from "./recording.js";

type Finding = Pick<Note, "kind" | "note" | "detail">;

/** A prefix that ends like this, or begins with `mcp`, is a client's. One such as `partial_` may be the tool's own. */
const CLIENT_PREFIX = /(__|[./:])$|^mcp[-_]([^_]|[^_].*[^_])?[-_]$|^mcp[-_]$/;

/** Takes a client's prefix off tools' names, as in `mcp__shop__refund`, where only one tool can be meant. */
export class ToolNames {
  private readonly known: ReadonlySet<string>;
  /** Prefixes that have stood before two different tools, and so are a server's name. */
  private readonly servers = new Set<string>();
  private readonly firstAfter = new Map<string, string>();

  constructor(names: readonly string[]) {
    this.known = new Set(names);
  }

  /** Takes in a record of the first reading, so that a conversation's place in the logs makes no difference. */
  learn(fragment: Placed): void {
    const parts = "messages" in fragment ? fragment.messages.flatMap((message) => message.parts) : [];
    const calls = fragment.kind === "execution" ? [fragment.execution] : parts.filter((part) => part.kind === "call");
    for (const { tool: name } of calls.filter(({ tool }) => !this.known.has(tool))) {
      for (const { prefix, tool } of this.readingsOf(name)) {
        if ((this.firstAfter.get(prefix) ?? tool) === tool) this.firstAfter.set(prefix, tool);
        else this.servers.add(prefix);
      }
    }
  }

  removePrefixes(steps: readonly Step[]): Finding[] {
    const calls = steps.flatMap((step): RecordedCall[] => (step.kind === "turn" ? step.calls : []));
    const unknown = [...new Set(calls.map(({ tool }) => tool))].filter((name) => !this.known.has(name));
    const readings = new Map(unknown.map((name) => [name, this.readingsOf(name)]));
    const prefixes = new Set([...readings.values()].flat().map(({ prefix }) => prefix));
    // Beside `mcp_shop_find`, `mcp_shop_partial_refund` is another tool of that server.
    const hasShorter = (prefix: string): boolean =>
      !prefix.endsWith("__") && [...prefix].some((_, end) => prefixes.has(prefix.slice(0, end)));
    const meanings = new Map<string, string[]>();
    const claims = new Map<string, number>();
    for (const [name, all] of readings) {
      const byServer = all.filter(({ prefix }) => this.servers.has(prefix));
      const tools = (
        byServer.length > 0 ? byServer : all.filter(({ prefix }) => CLIENT_PREFIX.test(prefix) && !hasShorter(prefix))
      ).map(({ tool }) => tool);
      meanings.set(name, tools);
      for (const tool of tools) claims.set(tool, (claims.get(tool) ?? 0) + 1);
    }
    return calls.flatMap((call): Finding | [] => {
      const [tool, ...others] = meanings.get(call.tool) ?? [];
      if (tool === undefined) return [];
      // Two servers may each have a `refund`, and the tools file describes only one of them.
      if (others.length > 0 || claims.get(tool) !== 1)
        return { kind: "note", note: "prefixAmbiguous", detail: call.tool };
      const detail = `${call.tool} as ${tool}`;
      call.tool = tool;
      return { kind: "note", note: "prefixRemoved", detail };
    });
  }

  private readingsOf(name: string): { prefix: string; tool: string }[] {
    return [...name.slice(0, 200).matchAll(/[-_./:]/g)]
      .map(({ index }) => ({ prefix: name.slice(0, index + 1), tool: name.slice(index + 1) }))
      .filter(({ tool }) => this.known.has(tool));
  }
}
