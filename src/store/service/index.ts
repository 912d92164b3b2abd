export * from "./admission.js";
export * from "./figures.js";
export * from "./keys.js";
export * from "./policies.js";
export * from "./postgres-queue.js";
export type * from "./queue.js";
export * from "./runs.js";
export * from "./sqlite-queue.js";
export * from "./threads.js";
