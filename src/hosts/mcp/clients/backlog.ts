const MAX_UNASKED_BYTES = 4 * 1024 * 1024;
const CHANGE_NOTICE = /^notifications\/\w+\/(?:list_changed|updated)$/;

/** Bounds what servers can pile up for a client that has stopped reading. Replies always pass. */
export class Backlog {
  #unaskedBytes = 0;
  readonly #notices = new Set<string>();

  /** `method` is absent from a reply. `unread` is how many bytes the client has yet to take. */
  admits(text: string, { method, unread }: { method: string | undefined; unread: number }): boolean {
    if (unread < this.#unaskedBytes) {
      // The client is reading again, so a notice that waited may have been delivered.
      this.#unaskedBytes = unread;
      this.#notices.clear();
    }
    if (method === undefined) return true;
    if (this.#unaskedBytes >= MAX_UNASKED_BYTES) {
      if (!CHANGE_NOTICE.test(method) || this.#notices.has(text)) return false;
      this.#notices.add(text);
    }
    this.#unaskedBytes += text.length;
    return true;
  }
}
