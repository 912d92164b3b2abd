interface Waiter {
  readonly exclusive: boolean;
  readonly admit: () => void;
  gone: boolean;
}

/**
 * The order of one conversation's calls. They are decided one at a time, as they came.
 * A write waits until earlier calls have ended, and later calls wait for it. Reads run side by side.
 */
export class CallQueue {
  #active = 0;
  /** Someone is being decided, or a write is running. */
  #locked = false;
  #waiting: Waiter[] = [];
  #next = 0;

  /** True when it is this call's turn, and false if its signal aborted first. Whoever gets true must `leave`. */
  enter(exclusive: boolean, signal?: AbortSignal): true | Promise<boolean> {
    if (this.#next === this.#waiting.length && this.#take(exclusive)) return true;
    if (signal?.aborted) return Promise.resolve(false);
    return new Promise((resolve) => {
      const abort = (): void => {
        waiter.gone = true;
        resolve(false);
        this.#advance();
      };
      const admit = (): void => {
        signal?.removeEventListener("abort", abort);
        resolve(true);
      };
      const waiter = { exclusive, admit, gone: false };
      signal?.addEventListener("abort", abort, { once: true });
      this.#waiting.push(waiter);
    });
  }

  /** A read has been decided, so the next call may be. */
  share(): void {
    this.#locked = false;
    this.#advance();
  }

  leave(shared: boolean): void {
    this.#active -= 1;
    if (!shared) this.#locked = false;
    this.#advance();
  }

  #take(exclusive: boolean): boolean {
    if (this.#locked || (exclusive && this.#active > 0)) return false;
    this.#active += 1;
    this.#locked = true;
    return true;
  }

  #advance(): void {
    if (this.#waiting.length === 0) return;
    while (this.#waiting[this.#next]?.gone) this.#next += 1;
    const waiter = this.#waiting[this.#next];
    if (waiter && this.#take(waiter.exclusive)) {
      this.#next += 1;
      waiter.admit();
    }
    if (this.#next * 2 > this.#waiting.length) {
      this.#waiting = this.#waiting.slice(this.#next);
      this.#next = 0;
    }
  }
}
