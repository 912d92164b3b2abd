export * from "./snapshot.js";
export * from "./upgrade.js";
