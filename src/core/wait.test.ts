import { afterEach, expect, test, vi } from "vitest";
import { waitFor } from "./index.js";

afterEach(() => vi.useRealTimers());

async function afterMicrotasks(count, then) {
  for (let done = 0; done < count; done += 1) await undefined;
  return then();
}

const COUNTS = Array.from({ length: 16 }, (_, n) => n + 1);

test("work that aborts the signal on its way counts as aborted, however few microtasks it takes", async () => {
  for (const count of COUNTS) {
    const controller = new AbortController();
    const work = afterMicrotasks(count, () => controller.abort());
    const slower = work.then(() => "late");
    expect(await waitFor(slower, 1000, controller.signal)).toEqual({ kind: "aborted" });
  }
});

test("work that has already settled beats an abort", async () => {
  expect(await waitFor(Promise.resolve(1), 1000, AbortSignal.abort())).toEqual({ kind: "returned", value: 1 });
});

test("work that ends leaves no timer behind, and work that hangs times out", async () => {
  vi.useFakeTimers();
  for (const count of COUNTS) {
    const work = afterMicrotasks(count, () => count);
    expect(await waitFor(work, 1000)).toEqual({ kind: "returned", value: count });
    await vi.advanceTimersByTimeAsync(0);
    expect(vi.getTimerCount()).toBe(0);
  }
  const hanging = waitFor(new Promise(() => {}), 1000);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await hanging).toEqual({ kind: "timeout" });
});
