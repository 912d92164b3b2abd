import { expect, test } from "vitest";
import { payments } from "./guard.fixture.js";
import { rehearse } from "./rehearse.js";

const KNOWN = { now: Date.UTC(2030, 0, 1), hasContext: true };
const total = (more) => `limits: [{ id: total, says: Total., sum: args.amount, max: 10, ${more} }]`;

/** Plays `[arguments, ending?]` steps. Gives each one's code or verdict, with a `?` where the log lacks something. */
async function play(lines, steps, setting = KNOWN) {
  const { conversation, ran } = payments(`repeatable: true\n${lines}`);
  const words = [];
  for (const [args, ending = { kind: "returned", result: {} }] of steps) {
    const { verdict, undetermined, begin, end } = await rehearse(conversation, "pay", args, {
      ...setting,
      callId: ending.callId,
    });
    words.push(`${verdict.code ?? verdict.verdict}${undetermined ? "?" : ""}`);
    await begin();
    await end(ending);
  }
  expect(ran).toEqual([]);
  return words.join(" ");
}

test.each([["conversation"], ["all"]])(
  "a limit across %s follows the recording, whatever the verdict",
  async (across) => {
    const steps = [[{ amount: 3 }], [{ amount: 3, fee: 1 }], ["{"], [{ amount: 4 }], [{ amount: 1 }], [{ amount: 0 }]];
    expect(await play(total(`across: ${across}`), steps)).toBe("allow bad_args bad_json allow over_limit over_limit");
  },
);

test.each([
  ["an error without effect", { kind: "returned", result: { error: "declined" } }, "allow"],
  ["a flagged error without effect", { kind: "failed", result: "declined" }, "allow"],
  ["a success", { kind: "returned", result: "declined" }, "over_limit"],
  ["a timeout", { kind: "unknown" }, "over_limit"],
  ["a timeout that the log could settle", { kind: "unknown", callId: "c" }, "in_doubt"],
])("after %s, the same payment is judged as it would be live", async (_, ending, expected) => {
  const lines = `no_effect: true\n${total("across: all")}`;
  expect(await play(lines, [[{ amount: 10 }, ending], [{ amount: 10 }]])).toBe(`allow ${expected}`);
});

const rule = (condition) => `rules: [{ id: r, says: R., require: '${condition}' }]`;
const SEEN = `remember: [{ as: seen, key: 1, on: attempt, expires: 1h }]\n${rule("size(seen) == 0")}`;

test.each([
  ["the context", rule('context.user == "u1"'), "allow allow", "policy? policy?"],
  ["the time", rule("now.getHours() < 6"), "allow allow", "policy? policy?"],
  ["a fact that expires", SEEN, "allow policy", "allow policy?"],
  ["a window", total("across: all, within: 1h"), "allow over_limit", "allow over_limit?"],
  [
    "the time, beside one that fails",
    "rules: [{ id: a, says: A., require: now.getHours() < 6 }, { id: b, says: B., require: false }]",
    "policy policy",
    "policy policy",
  ],
  ["an absent argument", rule('args.to == "a"'), "policy policy", "policy policy"],
])("a check that reads %s never passes on a guess", async (_, lines, known, lacking) => {
  const steps = [[{ amount: 6 }], [{ amount: 6 }]];
  expect(await play(lines, steps)).toBe(known);
  expect(await play(lines, steps, { now: undefined, hasContext: false })).toBe(lacking);
});
