/** Whether tests that need an installed program can run. Under `CI=true` a missing one fails; elsewhere it is announced. */
export function available(part: string, found: unknown): boolean {
  if (found) return true;
  if (process.env.CI === "true") throw new Error(`${part} is not installed, and CI=true requires it.`);
  process.stderr.write(`SKIPPED: ${part} is not installed, so the tests that need it do not run.\n`);
  return false;
}
