import { ApiError, api, apiKey, asApiError, refusedKey } from "../lib/api.js";
import { Cell } from "../lib/cell.js";
import { navigate } from "../lib/router.js";
import type { Agent, AgentList, Me, SignedIn } from "../lib/types.js";
import { explain } from "../lib/words.js";

const STORED = "checkrein.key";

export interface Session {
  /** Absent for a visitor, who has only the public agents. */
  readonly me?: Me | undefined;
  readonly agents: readonly Agent[];
  /** Why the visitor is not signed in. */
  readonly notice?: string | undefined;
}

/** Undefined while it is being found out. */
export const session = new Cell<Session | ApiError | undefined>(undefined);

/** The session that the pages are drawn for. They are drawn afresh whenever it changes. */
export function current(): Session & { readonly staff: boolean } {
  const known = session.value instanceof ApiError ? undefined : session.value;
  return { agents: [], ...known, staff: known?.me?.role === "admin" || known?.me?.role === "approver" };
}

/** A visitor is shown nothing but their own. */
export function isMine({ user }: { user: string }): boolean {
  const { me } = current();
  return !me || me.user === user;
}

/** The section that `/` shows. A service that only decides other programs' calls has nobody to ask. */
export function firstSection(): string {
  const { staff, agents } = current();
  return staff && agents.length === 0 ? "approvals" : "ask";
}

export function startSession(): void {
  refusedKey.listen((key) => {
    if (key === undefined || key !== apiKey.value) return;
    keep(undefined);
    void openSession("You were signed out, because your key no longer works.");
  });
  // Signing in or out in one tab does so in all.
  addEventListener("storage", ({ key }) => {
    if (key !== STORED && key !== null) return;
    apiKey.set(storedKey());
    void openSession();
  });
  addEventListener("hashchange", () => void (linkToken() && openLink()));
  apiKey.set(storedKey());
  void (linkToken() ? openLink() : openSession());
}

let attempts = 0;

export async function openSession(notice?: string): Promise<void> {
  const attempt = ++attempts;
  session.set(undefined);
  const opened = await Promise.all([apiKey.value ? api<Me>("/v1/me") : undefined, api<AgentList>("/v1/agents")]).then(
    ([me, agents]): Session => ({ me, agents: agents.data, notice: me ? undefined : notice }),
    (error) => (asApiError(error).status === 401 ? { agents: [], notice } : asApiError(error)),
  );
  if (attempt === attempts) session.set(opened);
}

export async function signIn(pasted: string, remember: boolean): Promise<void> {
  const key = pasted.trim();
  const unknown = new ApiError(401, "bad_key", "This key is not known. Check that you pasted all of it.");
  // A header cannot carry anything else.
  if (!/^[!-~]{1,200}$/.test(key)) throw unknown;
  const { role } = await api<Me>("/v1/me", { headers: { Authorization: `Bearer ${key}` } }).catch((error) => {
    throw asApiError(error).status === 401 ? unknown : error;
  });
  if (role === "host") throw new ApiError(403, "host_key", "This key is a program's. Sign in with a person's key.");
  keep(key, remember);
  await openSession();
}

export function signOut(): void {
  keep(undefined);
  void openSession();
  navigate("/");
}

function linkToken(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get("sign-in");
}

async function openLink(): Promise<void> {
  const token = linkToken();
  history.replaceState(null, "", location.pathname + location.search);
  try {
    keep((await api<SignedIn>("/auth/sign-in", { body: { token } })).key, true);
    await openSession();
  } catch (error) {
    await openSession(explain(asApiError(error)));
  }
}

// A browser may forbid storage. The key then lasts as long as the page.

function storedKey(): string | undefined {
  try {
    return sessionStorage.getItem(STORED) ?? localStorage.getItem(STORED) ?? undefined;
  } catch {
    return undefined;
  }
}

function keep(key: string | undefined, remember = false): void {
  apiKey.set(key);
  try {
    sessionStorage.removeItem(STORED);
    localStorage.removeItem(STORED);
    if (key) (remember ? localStorage : sessionStorage).setItem(STORED, key);
  } catch {}
}
