import { isObject, type JsonSchema } from "../../core/index.js";
import { ALL_CAPABILITIES, rounded, Upstream } from "../../hosts/mcp/index.js";
import { logToStderr } from "../terminal.js";
import { type LiveServer, serverSpec } from "./server-spec.js";

/** A tool as a running MCP server describes it. Its schemas may not compile, and its annotations are only claims. */
export interface LiveTool {
  readonly name: string;
  readonly description: string | undefined;
  readonly input: JsonSchema;
  readonly output: JsonSchema | undefined;
  readonly annotations: Readonly<Record<string, unknown>>;
}

/** Starts or reaches an MCP server, lists its tools across pages, and ends it. It calls no tool. */
export async function liveTools(server: LiveServer): Promise<LiveTool[]> {
  const upstream = new Upstream(serverSpec(server), logToStderr);
  // The server is in a process group of its own, which Ctrl-C does not reach. Exiting ends it.
  const interrupt = (): never => process.exit(130);
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  try {
    await upstream.start(ALL_CAPABILITIES);
    return (await upstream.tools()).map(({ name, description, inputSchema, outputSchema, annotations }) => ({
      name,
      description: typeof description === "string" ? description : undefined,
      input: rounded(inputSchema) as JsonSchema,
      output: rounded(outputSchema ?? undefined) as JsonSchema | undefined,
      annotations: isObject(annotations) ? annotations : {},
    }));
  } finally {
    await upstream.close();
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}
