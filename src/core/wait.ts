export type Ending<T> =
  | { readonly kind: "returned"; readonly value: T }
  | { readonly kind: "threw"; readonly error: unknown }
  | { readonly kind: "timeout" }
  | { readonly kind: "aborted" };

const SETTLED = Promise.resolve();
/** A timer and a listener cost more than a quick call does, so work that settles in this many microtasks gets neither. */
const QUICK_TURNS = 8;
const LONGEST_TIMER = 2 ** 31 - 1;

export function isThenable<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === "function";
}

/** `setTimeout`, without its habit of firing at once when the delay is very long. */
export function after(ms: number, callback: () => void): ReturnType<typeof setTimeout> {
  return setTimeout(callback, Math.min(ms, LONGEST_TIMER));
}

/** Waits for work until it settles, its time is up or the signal aborts, whether or not the work then stops. */
export function waitFor<T>(work: T | PromiseLike<T>, ms: number | undefined, signal?: AbortSignal): Promise<Ending<T>> {
  return new Promise((resolve) => {
    let turns = 0;
    let isOver = false;
    let disarm: (() => void) | undefined;
    const finish = (ending: Ending<T>): void => {
      isOver = true;
      disarm?.();
      // Only work that had settled at once beats an abort, with or without a listener to hear that.
      resolve(turns > 0 && signal?.aborted ? { kind: "aborted" } : ending);
    };
    Promise.resolve(work).then(
      (value) => finish({ kind: "returned", value }),
      (error) => finish({ kind: "threw", error }),
    );
    const abort = (): void => finish({ kind: "aborted" });
    const watch = (): unknown => {
      if (isOver) return;
      if (signal?.aborted) return abort();
      if (++turns < QUICK_TURNS) return void SETTLED.then(watch);
      const timer = ms === undefined ? undefined : after(ms, () => finish({ kind: "timeout" }));
      signal?.addEventListener("abort", abort);
      disarm = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
      };
    };
    SETTLED.then(watch);
  });
}

/** Puts off work until its result is first wanted, and then keeps the result. */
export function once<T>(compute: () => T): () => T {
  let computed: [T] | undefined;
  return () => {
    computed ??= [compute()];
    return computed[0];
  };
}

/** A regular expression that is built on first use. A literal with Unicode classes costs time at every import. */
export function lazyPattern(source: string, flags: string): () => RegExp {
  return once(() => new RegExp(source, flags));
}
