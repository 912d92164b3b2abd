import { type RunRow, sameOwner } from "../../../store/index.js";
import { type Api, type Caller, isStaff } from "./handler.js";
import { HttpProblem, needsKey, notFound } from "./problems.js";

type Owned = Pick<RunRow, "agent" | "user_name">;

/** Gives the run or thread if the caller may see it. Someone else's looks the same as one that does not exist. */
export function seenBy<T extends Owned>({ settings }: Api, caller: Caller, found: T | undefined, what: string): T {
  const own = found !== undefined && sameOwner(found.user_name, caller.user);
  if (caller.role === "anonymous") {
    if (own && settings.public.includes(found.agent)) return found;
    throw needsKey();
  }
  if (found && (own || isStaff(caller))) return found;
  throw notFound(what);
}

export function requireOwnerOrAdmin(caller: Caller, { user_name }: Owned): void {
  if (caller.role === "admin" || sameOwner(user_name, caller.user)) return;
  throw new HttpProblem(403, "forbidden", "Only its owner or an admin may do this.");
}

/** The `user` filter of a list: what staff ask for, and for anyone else their own name. */
export function listedUser(caller: Caller, asked: string | undefined): string | undefined {
  if (isStaff(caller)) return asked;
  // No user has the empty name, so asking for someone else's gives an empty list.
  return asked === undefined || asked === caller.user ? caller.user : "";
}
