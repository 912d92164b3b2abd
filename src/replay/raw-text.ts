import { rawMembers, stringify } from "../core/index.js";

/** Arguments sit a few levels into a record. Each level reads the text again, so the search stops here. */
const DEEPEST = 12;

/** Finds the text that each object inside `record` was parsed from. It does no work until it is first asked. */
export function rawTexts(record: unknown, text: string): (value: object) => string {
  const texts = new Map<unknown, string>();

  function index(value: unknown, source: string, depth: number): void {
    if (typeof value !== "object" || value === null) return;
    texts.set(value, source);
    if (depth === DEEPEST) return;
    for (const [key, member] of new Map(rawMembers(source))) {
      index((value as Record<string | number, unknown>)[key], member, depth + 1);
    }
  }

  return (value) => {
    if (texts.size === 0) index(record, text, 0);
    return texts.get(value) ?? stringify(value);
  };
}
