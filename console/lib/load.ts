import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, api, asApiError } from "./api.js";

const HIDDEN_TAB_MS = 30_000;

export interface Loaded<T> {
  readonly data?: T | undefined;
  /** Of the last attempt. Earlier data is kept beside it. */
  readonly error?: ApiError | undefined;
  /** Loads again, and shows `known` meanwhile. A reply that is already on its way is dropped, as it may be older. */
  reload(known?: T): void;
}

interface Options<T> {
  /** Loads again this long after each reply. */
  readonly everyMs?: number | undefined;
  readonly fetch?: (path: string) => Promise<T>;
}

/** What the API has at `path`. Data of another path is never given, not even for one frame. */
export function useLoad<T>(path: string | undefined, { everyMs, fetch = api<T> }: Options<T> = {}): Loaded<T> {
  const [state, setState] = useState<{ path?: string; data?: T; error?: ApiError }>({});
  const restart = useRef(() => {});
  const fetcher = useRef(fetch);
  fetcher.current = fetch;

  useEffect(() => {
    if (path === undefined) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    let latest = 0;
    const load = async (): Promise<void> => {
      clearTimeout(timer);
      const mine = ++latest;
      const result: { data?: T; error?: ApiError } = await fetcher.current(path).then(
        (data) => ({ data }),
        (error) => ({ error: asApiError(error) }),
      );
      if (mine !== latest) return;
      const passing = result.error?.passing;
      setState((before) => ({ path, ...(passing && before.path === path && { data: before.data }), ...result }));
      const wait = result.error ? (passing ? 3000 : undefined) : everyMs;
      if (wait) timer = setTimeout(load, document.hidden ? Math.max(wait, HIDDEN_TAB_MS) : wait);
    };
    const onShown = (): void => void (everyMs && !document.hidden && load());
    restart.current = load;
    document.addEventListener("visibilitychange", onShown);
    void load();
    return () => {
      latest += 1;
      restart.current = () => {};
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", onShown);
    };
  }, [path, everyMs]);

  return {
    ...(state.path === path && { data: state.data, error: state.error }),
    reload(known) {
      if (known !== undefined) setState({ path, data: known });
      restart.current();
    },
  };
}

export interface Action {
  readonly busy: boolean;
  readonly error: ApiError | undefined;
  /** Does nothing while earlier work is under way, so a second click sends no second request. */
  run(work: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const working = useRef(false);
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (working.current) return;
    working.current = true;
    setState({ busy: true });
    const error = await work().then(() => undefined, asApiError);
    working.current = false;
    setState({ busy: false, error });
  }
  return { busy: state.busy, error: state.error, run };
}
