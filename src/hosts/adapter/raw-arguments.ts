import { isObject, type JsonObject } from "../../core/index.js";
import { parseArguments } from "../../schema/index.js";

export const ROUNDED = "An integer above 9007199254740991 may have been rounded on its way here.";
const SHOWN_WHEN_DENIED = { maxBytes: 1_048_576, maxDepth: 64 };
const ALREADY_BOUNDED = { maxBytes: Number.POSITIVE_INFINITY, maxDepth: Number.POSITIVE_INFINITY };

/** The arguments as an object that a framework can store and show. Text that holds none gives an empty one. */
export function readable(text: string, { isChecked }: { isChecked: boolean }): JsonObject {
  const parsed = parseArguments(text, isChecked ? ALREADY_BOUNDED : SHOWN_WHEN_DENIED);
  return !parsed.problem && isObject(parsed.value) ? (parsed.value as JsonObject) : {};
}

/**
 * Some providers parse the model's text and hand on their own printing of it. A large integer in text of that very
 * form may be the rounding of another.
 */
export function mayBeRounded(text: string): boolean {
  if (!/\d{16}|e\+\d/.test(text)) return false;
  let large = false;
  try {
    const value = JSON.parse(text, (_, item) => {
      large ||= typeof item === "number" && Math.abs(item) > Number.MAX_SAFE_INTEGER;
      return item;
    });
    return large && JSON.stringify(value) === text;
  } catch {
    return false;
  }
}
