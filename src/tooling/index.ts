// What the tools share. `check/`, `init/` and `scenarios/` each have an index of their own, so a command loads only one.
export * from "./arguments.js";
export * from "./explain.js";
export * from "./words.js";
