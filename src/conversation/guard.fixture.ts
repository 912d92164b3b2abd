import { createGuard, defineTool, memoryLedger, parsePolicy } from "checkrein";

export const text = { type: "string" };
export const number = { type: "number" };
export const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });

/** The code of a denial, else the status. */
export const word = (outcome) => (outcome.status === "denied" ? outcome.code : outcome.status);
export const rulesOf = (outcome) => outcome.problems.map(({ rule }) => rule);
export const never = () => new Promise(() => {});
export const tick = () => new Promise((done) => setImmediate(done));

/** A promise that the test settles. */
export function gate() {
  let open: (value?: unknown) => void;
  const passed = new Promise((resolve) => {
    open = resolve;
  });
  return { passed, open };
}

/** Does the work with every timer cut to a millisecond, to reach the timeouts that cannot be set. */
export async function hurried(work) {
  const real = globalThis.setTimeout;
  globalThis.setTimeout = (callback) => real(callback, 1);
  try {
    return await work();
  } finally {
    globalThis.setTimeout = real;
  }
}

/** A guard over `{ name: { input?, output?, run? } }`, with a clock to move and a list of what really ran. */
export function guarded(specs, policy?: string, options = {}) {
  const ran = [];
  const events = [];
  const clock = { now: Date.UTC(2030, 0, 1) };
  const tools = Object.entries(specs).map(([name, { run = () => ({ done: true }), ...schemas }]) =>
    defineTool({
      name,
      input: { type: "object" },
      ...schemas,
      execute: async (args, context) => {
        ran.push({ name, args });
        return run(args, context);
      },
    }),
  );
  const guard = createGuard({
    tools,
    policy: policy === undefined ? undefined : parsePolicy(`version: 1\n${policy}`),
    ledger: memoryLedger(),
    clock: () => clock.now,
    onEvent: (event) => events.push(event),
    ...options,
  });
  return { guard, ran, events, clock, conversation: guard.open({ context: { user: "u1" } }) };
}

/** One write, `pay(amount, to?)`, under these lines of its policy. */
export function payments(lines: string, { run = undefined, top = "", ...options } = {}) {
  const input = object({ amount: number, to: text }, ["amount"]);
  const made = guarded({ pay: { input, run } }, `${top}\ntools:\n  pay:\n${lines.replace(/^/gm, "    ")}`, options);
  const pay = (amount, to?: string, conversation = made.conversation) => conversation.call("pay", { amount, to });
  return { ...made, pay, paid: () => made.ran.map(({ args }) => args.amount) };
}

/** A journal in memory. `fail` decides which commits are refused, as a dying process or a lost lease would. */
export function memoryJournal(ledger = memoryLedger(), fail = (_batch, _count) => false) {
  const records = new Map();
  const events = [];
  let count = 0;
  const journal = {
    async commit(batch) {
      const { reserve, release, ...stored } = JSON.parse(JSON.stringify(batch));
      await Promise.resolve();
      count += 1;
      if (journal.fail(batch, count)) throw new Error("the disk is gone");
      const readings = reserve && ledger.reserve(reserve.charges, reserve.now);
      if (readings?.some(({ over }, at) => over && reserve.charges[at].enforce)) return readings;
      if (release) ledger.release(release.charges, release.at);
      for (const [key, value] of stored.records) value === null ? records.delete(key) : records.set(key, value);
      events.push(...stored.events);
      return readings;
    },
    fail,
  };
  const snapshot = () =>
    records.size > 0 ? structuredClone({ version: 1, id: "c1", records: [...records] }) : undefined;
  return { journal, events, snapshot, reopen: (guard) => guard.open({ id: "c1", snapshot: snapshot(), journal }) };
}
