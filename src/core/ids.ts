import { sha256 as digest } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";

/** In hexadecimal. Web Crypto has no synchronous digest. */
export function sha256(text: string): string {
  return bytesToHex(digest(utf8ToBytes(text)));
}

let prefix = "";
let count = 0;

/** An id that no other call in any process has. It is unique, not secret. */
export function mintCallId(): string {
  if (count % 1_000_000 === 0) prefix = `call_${crypto.randomUUID().replaceAll("-", "").slice(-16)}_`;
  count += 1;
  return prefix + count;
}
