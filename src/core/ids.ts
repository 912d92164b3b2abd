import { sha256 as digest } from "@noble/hashes/sha2.js";

/** In hexadecimal. Web Crypto has no synchronous digest. */
export function sha256(text: string): string {
  const bytes = digest(new TextEncoder().encode(text));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

let prefix = "";
let count = 0;

/** An id that no other call in any process has. It is unique, not secret. */
export function mintCallId(): string {
  if (count % 1_000_000 === 0) prefix = `call_${crypto.randomUUID().replaceAll("-", "").slice(-16)}_`;
  count += 1;
  return prefix + count;
}
