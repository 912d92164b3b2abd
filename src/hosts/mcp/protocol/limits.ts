export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
export const REQUEST_TOO_LARGE = "The message is larger than the gateway's limit of 4 MiB.";

export const MAX_REPLY_BYTES = 32 * 1024 * 1024;
export const REPLY_TOO_LARGE = "The server's reply is larger than the gateway's limit of 32 MiB.";

const MAX_DEPTH = 200;
export const TOO_DEEP = `nested deeper than the gateway's limit of ${MAX_DEPTH} levels`;

/** `JSON.parse` reads any depth, but `JSON.stringify` and the schema checks overflow the stack on a deep value. */
export function isTooDeep(value: unknown, levels = MAX_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => isTooDeep(member, levels - 1));
}
