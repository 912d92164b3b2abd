import { ConfigError, deepFreeze, isObject, type Json, messageOf, toJson } from "../../core/index.js";
import { CONTEXT, headOf, IN_DOUBT, ONLY, USER_MESSAGES } from "../../decide/index.js";
import { idempotencyKeyOf } from "../report.js";
import { Records } from "../steps/index.js";
import { upgradeRecords } from "./upgrade.js";

const VERSION = 2;

/** A conversation in memory, as JSON. Its records are checkrein's own business. */
export interface Snapshot {
  readonly version: number;
  readonly id: string;
  readonly revision?: number;
  readonly records: readonly Json[];
}

export function snapshotOf(id: string, { revision, values }: Records): Snapshot {
  return { version: VERSION, id, revision, records: toJson(values.list()) as Json[] };
}

/** Throws `ConfigError` for what is not a whole snapshot of a version that this release reads. */
export function restore(snapshot: Snapshot): { id: string; records: Records } {
  const { version, id, records: given } = isObject(snapshot) ? snapshot : ({} as Partial<Snapshot>);
  if (typeof version === "number" && version > VERSION) {
    throw new ConfigError(
      `The snapshot has version ${version}, and this checkrein reads version ${VERSION}. Upgrade checkrein.`,
    );
  }
  if ((version !== 1 && version !== VERSION) || typeof id !== "string" || !Array.isArray(given)) {
    throw new ConfigError("This is not a snapshot. Give open() the object that conversation.snapshot() returned.");
  }
  try {
    const copy = toJson(given) as never[];
    const { revision = 0, records: list } =
      version === 1 ? upgradeRecords(copy, Date.now()) : { ...snapshot, records: copy };
    if (!Number.isSafeInteger(revision)) throw new Error("its revision is not a whole number");
    const records = new Records({ revision, isComplete: true });
    const { values } = records;
    for (const [section, key, value] of list) {
      if (typeof section !== "string" || typeof key !== "string") throw new Error("a record has no name");
      values.set(section, key, deepFreeze(value));
    }
    if (!values.get(CONTEXT, ONLY)) throw new Error("its context is missing");
    if (values.all(USER_MESSAGES).size !== headOf(values).run) throw new Error("some of its messages are missing");
    // Nothing here can know whether a write that was running has ended, so it is past its deadline.
    for (const [callId, call] of values.all(IN_DOUBT)) {
      values.set(IN_DOUBT, callId, { ...call, deadline: 0, idempotencyKey: idempotencyKeyOf(id, call) });
    }
    return { id, records };
  } catch (error) {
    throw new ConfigError(`The snapshot is damaged: ${messageOf(error)}.`);
  }
}
