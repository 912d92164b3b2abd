export type Ending<T> =
  | { readonly kind: "returned"; readonly value: T }
  | { readonly kind: "threw"; readonly error: unknown }
  | { readonly kind: "timeout" }
  | { readonly kind: "aborted" };

const SETTLED = Promise.resolve();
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
    let end: ((ending: Ending<T>) => void) | undefined = resolve;
    const finish = (ending: Ending<T>): void => {
      end?.(ending);
      end = undefined;
    };
    Promise.resolve(work).then(
      (value) => finish({ kind: "returned", value }),
      (error) => finish({ kind: "threw", error }),
    );
    // A timer and a listener cost more than a quick call does, so work that has already settled gets neither.
    SETTLED.then(() => {
      if (!end) return;
      const abort = (): void => finish({ kind: "aborted" });
      if (signal?.aborted) return abort();
      const timer = ms === undefined ? undefined : after(ms, () => finish({ kind: "timeout" }));
      signal?.addEventListener("abort", abort);
      end = (ending) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
        resolve(ending);
      };
    });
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
