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

/** Does the work with every timer up to `longest` cut to a millisecond, to reach the waits that cannot be set. */
export async function hurried(work, longest = Infinity) {
  const real = globalThis.setTimeout;
  globalThis.setTimeout = (callback, ms) => real(callback, ms <= longest ? 1 : ms);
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
    policy:
      policy === undefined
        ? undefined
        : parsePolicy(`version: 1\n${/^name:/m.test(policy) ? "" : "name: test\n"}${policy}`),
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

/**
 * A memory ledger that stands for a database, and keeps the events that it stores. `before` and `after` hear of each
 * commit, and may make it wait or fail. Failing `after` is a commit that was stored and whose answer was lost.
 */
export function watchedLedger(hooks = {}) {
  const inner = memoryLedger();
  let count = 0;
  const ledger = {
    ...inner,
    durable: true,
    events: [],
    reads: [],
    before: (_commit, _count) => {},
    after: (_commit, _count) => {},
    ...hooks,
    async read(id, query) {
      const found = await inner.read(id, query);
      ledger.reads.push(found.records.length);
      return found;
    },
    async commit(commit) {
      const number = ++count;
      await ledger.before(commit, number);
      if (commit.write && ledger.paused)
        return {
          status: "conflict",
          readings: (await inner.commit({ at: commit.at, charges: commit.charges })).readings,
          paused: true,
        };
      const result = await inner.commit(commit);
      if (result.status === "stored") ledger.events.push(...JSON.parse(JSON.stringify(commit.changes?.events ?? [])));
      await ledger.after(commit, number);
      return result;
    },
  };
  return ledger;
}

export const down = () => Promise.reject(new Error("the disk is gone"));
