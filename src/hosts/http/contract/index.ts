export type * as Decisions from "./decision-schemas.js";
export * from "./openapi.js";
export * from "./routes.js";
export type * as Json from "./schemas.js";
export * from "./user-events.js";
export * from "./views.js";
