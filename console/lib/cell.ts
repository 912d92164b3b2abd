import { useLayoutEffect, useState } from "preact/hooks";

/** A value that lives outside the components, and that they can follow. */
export class Cell<T> {
  private readonly listeners = new Set<(value: T) => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener(value);
  }

  listen(listener: (value: T) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }
}

export function useCell<T>(cell: Cell<T>): T {
  const [, seen] = useState(cell.value);
  useLayoutEffect(() => {
    seen(cell.value);
    return cell.listen(seen);
  }, [cell]);
  return cell.value;
}
