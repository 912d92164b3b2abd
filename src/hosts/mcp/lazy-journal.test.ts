import { expect, test } from "vitest";
import { LazyJournal } from "./lazy-journal.js";

function setUp(stored = []) {
  const batches = [];
  const journal = new LazyJournal({ commit: async (batch) => void batches.push(batch) }, stored);
  let seq = 0;
  const commit = (records = [], more = {}) => {
    seq += 1;
    return journal.commit({ records: [...records, ["head", { seq }]], events: [{ seq }], ...more });
  };
  return { journal, commit, batches, events: () => batches.map(({ events }) => events.map(({ seq }) => seq)) };
}

test("put-off events are stored once, never with a batch that may be refused, and under the latest head", async () => {
  const { journal, commit, batches, events } = setUp();
  await commit();
  await commit([["held:a", {}]]);
  await commit();
  await commit([], { reserve: { charges: [], now: 0 } });
  await journal.flush();
  await journal.flush();
  expect(events()).toEqual([[1, 2], [4], [3]]);
  expect(batches.at(-1).records).toEqual([["head", { seq: 4 }]]);
});

test("a fact is put off only when the disk surely holds the same", async () => {
  const fact = (value) => [["fact:t:k", value === null ? null : { value }]];
  const { commit, batches } = setUp(fact(1));
  const isStored = async (...batch) => {
    const before = batches.length;
    await commit(...batch);
    return batches.length > before;
  };
  for (const [value, stored, more] of [
    [1, false],
    [2, true],
    [2, false],
    [null, true],
    [2, true],
    [3, true, { reserve: {} }],
    [3, true],
  ]) {
    expect(await isStored(fact(value), more)).toBe(stored);
  }
});
