/** What a JSON Pointer such as `/$defs/order` names, if anything. `decode` is for one that comes from a URL. */
export function pointedAt(root: unknown, pointer: string, decode = (step: string): string => step): unknown {
  let at = root;
  for (const step of pointer.split("/").slice(1)) {
    const key = decode(step).replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof at !== "object" || at === null || !Object.hasOwn(at, key)) return undefined;
    at = (at as Record<string, unknown>)[key];
  }
  return at;
}
