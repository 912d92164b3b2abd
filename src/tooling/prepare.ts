import { ConfigError, type ConfigProblem } from "../core/index.js";
import { type PreparedTool, prepareTool } from "../schema/index.js";
import type { DescribedTool } from "./arguments.js";

export type Candidate = { readonly tool: DescribedTool } & (
  | { readonly prepared: PreparedTool; readonly problems?: undefined }
  | { readonly prepared?: undefined; readonly problems: readonly ConfigProblem[] }
);

/** A tool compiled, or with the reasons why it cannot be. */
export function tryTool(tool: DescribedTool): Candidate {
  try {
    return { tool, prepared: prepareTool(tool) };
  } catch (error) {
    if (error instanceof ConfigError) return { tool, problems: error.problems };
    throw error;
  }
}
