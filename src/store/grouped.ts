interface Waiter<Item, Result> {
  readonly item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

const MAX_GROUP = 256;

/**
 * Group commit: the items that arrive while one group is being handled form the next, so that many callers share one
 * transaction and one fsync. `handle` gives a result for each item, in order; an `Error` rejects that caller alone.
 */
export function grouped<Item, Result>(
  handle: (items: Item[]) => Promise<(Result | Error)[]>,
): (item: Item) => Promise<Result> {
  const waiting: Waiter<Item, Result>[] = [];
  let busy = false;

  async function next(): Promise<void> {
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
    }
    busy = waiting.length > 0;
    if (busy) setImmediate(next);
  }

  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      if (!busy) setImmediate(next);
      busy = true;
    });
}
