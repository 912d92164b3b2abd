import { performance } from "node:perf_hooks";
import { compile, instantiate } from "./suite.mjs";

const timers = new Set();
const { setTimeout: realTimeout } = globalThis;

function trackedTimeout(...args) {
  const timer = realTimeout(...args);
  timers.add(timer);
  return timer;
}

const cpuMs = () => Object.values(process.cpuUsage()).reduce((sum, micros) => sum + micros / 1000, 0);
const idleMs = () => performance.eventLoopUtilization().idle;

/** Fails once the process has had nothing to do for `patienceMs`, which a busy machine does not bring about. */
function unlessStuck(work, patienceMs) {
  const start = idleMs();
  return new Promise((resolve, reject) => {
    const watch = setInterval(() => idleMs() - start > patienceMs && reject(new Error("it hangs")), 50);
    timers.add(watch);
    work.then(resolve, reject).finally(() => clearInterval(watch));
  });
}

/** Runs `work` on a fresh copy of the project, and leaves nothing of it running. */
async function withProject(hooks, work) {
  globalThis.setTimeout = trackedTimeout;
  const project = instantiate(hooks);
  try {
    return await work(project);
  } finally {
    await project.close();
    for (const timer of timers) clearTimeout(timer);
    timers.clear();
  }
}

/** Collects the mutants that would have changed something. */
function observer() {
  const reached = new Set();
  const seen = {
    steps: 0,
    isActive(id, watched) {
      seen.steps += 1;
      if (!watched) reached.add(id);
      return false;
    },
    watch(id, value, isCondition, other) {
      if (isCondition ? Boolean(value) !== other : !reached.has(id) && differs(value, other)) reached.add(id);
      return value;
    },
    take: () => [...reached].filter((id) => reached.delete(id)),
  };
  return seen;
}

function differs(value, other) {
  try {
    return !other || !Object.is(value, other());
  } catch {
    return true;
  }
}

const jobs = {
  async prepare(sources) {
    for (const [file, source] of sources) await compile(file, source);
  },

  /** The number of tests in a file, and the mutants that loading it reaches. */
  list(file) {
    const seen = observer();
    return withProject(seen, async (project) => {
      await project.load("src/index.ts");
      const atImport = seen.take();
      return { count: (await project.testsOf(file)).length, atImport, atCollection: seen.take() };
    });
  },

  /** What one test reaches and costs without a mutant. */
  measure({ file, index }) {
    const seen = observer();
    return withProject(seen, async (project) => {
      const { title, run } = (await project.testsOf(file))[index];
      seen.take();
      const [cpu, idle] = [cpuMs(), idleMs()];
      const error = await unlessStuck(run(), 10_000).catch((thrown) => String(thrown));
      return { title, error, steps: seen.steps, reached: seen.take(), cpuMs: cpuMs() - cpu, idleMs: idleMs() - idle };
    });
  },

  /** The position of the first test that the mutant fails, or -1. */
  attack({ id, tests }) {
    let steps = 0;
    const isActive = (asked) => {
      if (--steps < 0) throw new Error("it loops");
      return asked === id;
    };
    return withProject({ isActive }, async (project) => {
      for (const [at, test] of tests.entries()) {
        steps = test.steps * 20 + 200_000;
        try {
          const { run } = (await project.testsOf(test.file))[test.index];
          await unlessStuck(run(), test.idleMs * 2 + 400);
        } catch {
          steps = 0;
        }
        // The guard catches what its checks throw, so a loop may not fail the test itself.
        if (steps <= 0) return at;
      }
      return -1;
    });
  },
};

// A mutant may leave work behind that fails later. Only its tests judge it.
process.on("unhandledRejection", () => {});
process.on("uncaughtException", () => {});
process.on("disconnect", () => process.exit());
process.on("message", ([job, input]) =>
  jobs[job](input).then(
    (value) => process.send({ value }),
    (error) => process.send({ error: error.stack }),
  ),
);
