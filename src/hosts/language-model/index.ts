// The guard around a model of the AI SDK's provider specification, which Mastra's models follow too.
export { guardModel, keyOf, type Wrapped } from "./model.js";
export { type Model, PLACEHOLDER, type Request } from "./prompt.js";
