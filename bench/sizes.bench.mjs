// Below its limit, an input ten times the size should cost about ten times as much, and not a hundred.
import assert from "node:assert/strict";
import { createGuard, parsePolicy, runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
import { cpuPer, interleave, printRatio } from "./measure.mjs";

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const item = {
  type: "object",
  properties: { id: { type: "string", pattern: "^item-\\d+$" }, price: { type: "number" } },
};
const input = { type: "object", properties: { items: { type: "array", items: item, uniqueItems: true } } };
const items = (count) => times(count, (n) => ({ id: `item-${n}`, price: 19.99 }));
const tool = (execute = () => "done", schema = input) => ({ name: "use", input: schema, execute });
const policy = (body) => parsePolicy(`version: 1\ntools:\n  use:\n${body}`);

function call(guard, args) {
  const text = JSON.stringify(args);
  return async () => {
    const conversation = guard.open();
    const outcome = await conversation.call("use", text);
    assert.equal(outcome.status, "ok");
    conversation.describe(outcome);
  };
}

/** The usual size, and what to run at a given size. */
const INPUTS = {
  "items in the arguments": [1000, (size) => call(createGuard({ tools: [tool()] }), { items: items(size) })],
  "levels in the arguments": [
    6,
    (size) => {
      const tree = { type: "object", properties: { child: { $ref: "#" } } };
      return call(
        createGuard({ tools: [tool(undefined, tree)] }),
        times(size, () => 0).reduce((child) => ({ child }), {}),
      );
    },
  ],
  "items in a result, each one remembered": [
    1000,
    (size) => {
      const result = items(size);
      const remembering = policy("    remember: [{ as: seen, each: result, key: item.id }]");
      return call(createGuard({ tools: [tool(() => result)], policy: remembering }), {});
    },
  ],
  "items that a condition reads": [
    1000,
    (size) => {
      const summing = policy("    rules: [{ id: r, says: R., require: 'sum(args.items.map(i, i.price)) > 0' }]");
      return call(createGuard({ tools: [tool()], policy: summing }), { items: items(size) });
    },
  ],
  "rules in a policy": [
    50,
    (size) => {
      const rules = times(size, (n) => `      - { id: r${n}, says: Rule ${n}., require: size(args.items) != ${n} }`);
      return () => createGuard({ tools: [tool()], policy: policy(`    rules:\n${rules.join("\n")}`) });
    },
  ],
  "aliases in a policy": [
    100,
    (size) => () =>
      policy(`constants:\n  first: &shared [USD, EUR]\n${times(size, (n) => `  c${n}: *shared`).join("\n")}`),
  ],
  "calls in one turn": [
    6,
    (size) => {
      const guard = createGuard({ tools: [tool()] });
      const calls = times(size, (n) => ({ name: "use", arguments: { items: [{ id: `item-${n}` }] } }));
      return async () => {
        const run = await runAgent({ guard, model: scriptedModel([{ calls }, { text: "Done." }]), input: "Go." });
        assert.equal(run.status, "ok");
      };
    },
  ],
};

for (const [name, [usual, prepare]] of Object.entries(INPUTS)) {
  const side = (size) => {
    const work = prepare(size);
    const repeats = usual < 10 ? 300 : 10;
    return cpuPer(repeats, async () => {
      for (let done = 0; done < repeats; done += 1) await work();
    });
  };
  const { small, large } = await interleave({ small: side(usual), large: side(usual * 10) }, { rounds: 7 });
  printRatio(
    `${(usual * 10).toLocaleString("en")} ${name}, against ${usual.toLocaleString("en")}`,
    large.median / small.median,
  );
}
