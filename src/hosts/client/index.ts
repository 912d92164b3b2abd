// What the hosts share whose history belongs to their program, and can only be added to.
export { forgetTold, noteHeld, resumeCalls, takeDecided } from "./held.js";
export * from "./run-reply.js";
