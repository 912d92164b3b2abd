import { api, asApiError, path, withQuery } from "../lib/api.js";
import type { Policy } from "../lib/types.js";
import { SERVICE } from "../lib/words.js";

/** Two hosts may each have an agent of one name, with rules of their own. */
export interface Subject {
  readonly host: string;
  readonly agent: string;
}

/** The policy that judged something. Without a hash, it is not known which one did. */
export interface Version extends Subject {
  readonly hash?: string | null | undefined;
}

/** The console's page for one version of a policy, or for the present one. */
export function policyLink({ host, agent, hash }: Version, query: Record<string, string | null> = {}): string {
  const page = hash ? path`/policy/${agent}/${hash}` : path`/policy/${agent}`;
  return withQuery(page, { host: host === SERVICE ? "" : host, ...query });
}

export function policySource({ host, agent }: Subject): string {
  return withQuery(path`/v1/agents/${agent}/policy`, { host });
}

/** The present policies. A host that runs without one is left out. */
export async function policiesOf(subjects: readonly Subject[]): Promise<Policy[]> {
  const unlessMissing = (error: unknown): [] | Promise<never> =>
    asApiError(error).status === 404 ? [] : Promise.reject(error);
  return (await Promise.all(subjects.map((one) => api<Policy>(policySource(one)).catch(unlessMissing)))).flat();
}
