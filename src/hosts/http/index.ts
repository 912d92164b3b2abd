export * from "./agents.js";
export { approvalView, iso, unknownWriteView } from "./contract/index.js";
export { unenforced } from "./handlers/index.js";
export { startService } from "./service.js";
export * from "./settings.js";
export { Worker } from "./worker/index.js";
