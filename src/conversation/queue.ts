/** A call's place at the front of the queue. */
export interface Turn {
  /** A read has been decided, so the next call may be. */
  share(): void;
  leave(): void;
}

interface Waiter {
  readonly alone: boolean;
  admit(turn: Turn): void;
}

/**
 * The order of the calls made through one conversation object. They are decided one at a time, as they came.
 * A write waits until earlier calls have ended, and later calls wait for it. Reads run side by side.
 */
export class CallQueue {
  #active = 0;
  /** A call is being decided, or a write is running. */
  #locked = false;
  readonly #waiting = new Set<Waiter>();

  /** Gives nothing if the signal aborts first. */
  async enter({ alone, signal }: { alone: boolean; signal: AbortSignal | undefined }): Promise<Turn | undefined> {
    if (this.#waiting.size === 0 && this.#isFreeFor(alone)) return this.#take();
    if (signal?.aborted) return undefined;
    return new Promise((resolve) => {
      const admit = (turn: Turn | undefined): void => {
        signal?.removeEventListener("abort", giveUp);
        this.#waiting.delete(waiter);
        resolve(turn);
      };
      const giveUp = (): void => {
        admit(undefined);
        this.#advance();
      };
      const waiter = { alone, admit };
      signal?.addEventListener("abort", giveUp);
      this.#waiting.add(waiter);
    });
  }

  #isFreeFor(alone: boolean): boolean {
    return !this.#locked && !(alone && this.#active > 0);
  }

  #take(): Turn {
    this.#active += 1;
    this.#locked = true;
    let holdsLock = true;
    const share = (): void => {
      if (holdsLock) this.#locked = false;
      holdsLock = false;
      this.#advance();
    };
    const leave = (): void => {
      this.#active -= 1;
      share();
    };
    return { share, leave };
  }

  #advance(): void {
    if (this.#waiting.size === 0) return;
    const [first] = this.#waiting;
    if (first && this.#isFreeFor(first.alone)) first.admit(this.#take());
  }
}
