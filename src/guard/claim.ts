import { waitFor } from "../core/index.js";
import { CHECK_TIMEOUT_MS, type Runtime } from "./call.js";

/**
 * Takes a decision that may be taken only once, however many copies of the conversation are open.
 * False if another copy took it, and undefined if that cannot be known.
 */
export async function claimOnce(
  { setup, recorder }: Runtime,
  key: string,
  until?: number,
): Promise<boolean | undefined> {
  // A journal is the conversation's only writer, so there is no other copy.
  if (recorder.journal) return recorder.failure === undefined ? true : undefined;
  const claim = async (): Promise<boolean> => setup.ledger.claim(key, setup.clock(), until);
  const ending = await waitFor(claim(), CHECK_TIMEOUT_MS);
  return ending.kind === "returned" ? ending.value === true : undefined;
}
