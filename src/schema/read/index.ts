export { type LoadedSchema, loadSchema } from "./load-schema.js";
