interface Waiter<Item, Result> {
  readonly item: Item;
  readonly since: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

const MAX_GROUP = 256;
/** Work that has queued for this long is refused, so that it is never done after its caller has given up. */
const MAX_WAIT_MS = 10_000;

/**
 * Group commit: the items that arrive while one group is being handled form the next, so that many callers share one
 * transaction and one fsync. `handle` gives a result for each item, in order; an `Error` rejects that caller alone.
 * `gather` is awaited before each group is formed.
 */
export function grouped<Item, Result>(
  handle: (items: Item[]) => Promise<(Result | Error)[]>,
  { gather }: { gather?: (() => Promise<void>) | undefined } = {},
): (item: Item) => Promise<Result> {
  const waiting: Waiter<Item, Result>[] = [];
  let busy = false;

  async function drain(): Promise<void> {
    busy = true;
    while (waiting.length > 0) {
      await gather?.();
      const group = waiting.splice(0, MAX_GROUP);
      try {
        const results = await handle(group.map(({ item }) => item));
        for (const [at, { resolve, reject }] of group.entries()) {
          const result = results[at];
          if (result instanceof Error) reject(result);
          else resolve(result as Result);
        }
      } catch (error) {
        for (const { reject } of group) reject(error);
        while (waiting[0] && performance.now() - waiting[0].since > MAX_WAIT_MS) waiting.shift()?.reject(error);
      }
    }
    busy = false;
  }

  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, since: performance.now(), resolve, reject });
      if (!busy) void drain();
    });
}
