export { withdrawHeldCalls } from "./thread-runner.js";
export { Worker } from "./worker.js";
