// Only a test that has found the package imports this.
export { default } from "@anthropic-ai/sdk";
