export { bindPolicy, checkPolicy } from "./bind/index.js";
export { isExhausted } from "./cel/cost.js";
export { describeType } from "./cel/type.js";
export { expressionsOf, isRule, kindOf } from "./checks.js";
export { DEFAULT_BUDGETS } from "./defaults.js";
export { parseDuration } from "./duration.js";
export { EvaluationError } from "./evaluation-error.js";
export { factKey, fromFactKey } from "./fact-key.js";
export { didYouMean } from "./hints.js";
export { urlsIn } from "./library/index.js";
export { loadPolicy, outlineOf, parsePolicy, readPolicyFile } from "./load.js";
export { Problems } from "./problems.js";
export {
  about,
  choice,
  complain,
  count,
  data,
  duration,
  type Field,
  flag,
  isEmpty,
  list,
  named,
  type Placed,
  placed,
  type Read,
  type Reading,
  record,
  scalar,
  text,
} from "./read/fields.js";
export type { Document, Redaction } from "./read/grammar.js";
export { placesIn } from "./read/positions.js";
export { parseYamlResult } from "./read/yaml-result.js";
export { type Entry, type Item, MAX_SIZE, readYaml } from "./read/yaml-tree.js";
export type {
  AnswerPolicy,
  BindOptions,
  BoundPolicy,
  Budgets,
  Check,
  Definition,
  Expression,
  Facts,
  FactTable,
  Fetch,
  Forget,
  Limit,
  Memory,
  Need,
  Policy,
  PolicyPart,
  Reads,
  Remember,
  Rule,
  Scope,
  ToolPolicy,
} from "./types.js";
