/** This process's CPU time in microseconds, the collector's threads included. */
export function cpu() {
  const { user, system } = process.cpuUsage();
  return user + system;
}

/** The median and the quartiles. */
export function summarise(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (fraction) => sorted[Math.round((sorted.length - 1) * fraction)];
  return { median: at(0.5), low: at(0.25), high: at(0.75) };
}

/** Takes one sample of each side in every round, so that the machine's moods touch them all alike. */
export async function interleave(sides, { rounds = 15, warmUp = 3 } = {}) {
  const samples = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = -warmUp; round < rounds; round += 1) {
    for (const [name, sample] of Object.entries(sides)) {
      const value = await sample();
      if (round >= 0) samples[name].push(value);
    }
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, summarise(values)]));
}

/** A side for `interleave`: the CPU time of `work`, for each of the `units` that it does. */
export function cpuPer(units, work) {
  return async () => {
    // The last side's garbage is not this side's cost, and a collection leaves threads sweeping for a moment.
    globalThis.gc({ type: "minor" });
    await new Promise((done) => setTimeout(done, 20));
    const before = cpu();
    await work();
    return (cpu() - before) / units;
  };
}

const figure = (value) => Number(value.toPrecision(3)).toLocaleString("en");

export function printSides(results, unit) {
  for (const [name, { median, low, high }] of Object.entries(results)) {
    console.log(`${name.padEnd(44)} ${figure(median).padStart(8)} ${unit}  (${figure(low)} to ${figure(high)})`);
  }
}

export function printRatio(name, ratio, { atMost, atLeast } = {}) {
  const met = ratio <= (atMost ?? ratio) && ratio >= (atLeast ?? ratio);
  const bound = atMost === undefined ? `at least ${atLeast}` : `at most ${atMost}`;
  const target = (atMost ?? atLeast) === undefined ? "" : `  target ${bound}: ${met ? "met" : "MISSED"}`;
  console.log(`=> ${name}: ${figure(ratio)} times${target}`);
}
