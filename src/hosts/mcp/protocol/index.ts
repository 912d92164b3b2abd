export * from "./capabilities.js";
export * from "./limits.js";
export * from "./lines.js";
export * from "./long-numbers.js";
export * from "./types.js";
