import { useRef, useState } from "preact/hooks";

type PointerHandlers = Record<"onPointerEnter" | "onPointerLeave", () => void>;

/** Keeps giving the same value while the pointer is over the element with the handlers, so no row moves under it. */
export function useSteady<T>(latest: T): [T, PointerHandlers] {
  const [pointed, setPointed] = useState(false);
  const shown = useRef(latest);
  if (!pointed) shown.current = latest;
  return [shown.current, { onPointerEnter: () => setPointed(true), onPointerLeave: () => setPointed(false) }];
}
