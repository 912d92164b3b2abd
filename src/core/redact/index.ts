export { holdsSecret, REDACTED } from "./find-secrets.js";
export * from "./redact.js";
