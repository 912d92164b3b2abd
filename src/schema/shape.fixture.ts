import { parseArguments, prepareTool } from "./index.js";

export const LIMITS = { maxBytes: 1 << 20, maxDepth: 64 };
export const STRICT = { coerce: false, allowExtraKeys: false };

export const text = { type: "string" };
export const number = { type: "number" };
export const object = (properties, required = [], rest = {}) => ({ type: "object", properties, required, ...rest });

export const prepare = (input, output?) => prepareTool({ name: "tool", input, output, execute: () => "ran" });

/** Both stages, as the guard runs them. */
export function check(input, args, options = {}) {
  const parsed = parseArguments(args, LIMITS);
  if (parsed.problem) throw new Error(parsed.problem.message);
  return prepare(input).checkArgs(parsed.value, { ...STRICT, ...options });
}

export const passes = async (input, args, options = {}) => !(await check(input, args, options)).problems;
export const messages = async (input, args, options = {}) =>
  (await check(input, args, options)).problems?.map((p) => p.message);
