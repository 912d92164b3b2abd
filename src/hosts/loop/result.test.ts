import { parsePolicy, runAgent } from "checkrein";
import { scriptedModel } from "checkrein/testing";
import { expect, test } from "vitest";
import { guarded } from "../../conversation/guard.fixture.js";

function start(run, answer = "Done.", more = {}) {
  const model = scriptedModel([{ calls: [{ name: "read" }] }, { text: answer }]);
  const policy = "tools: { read: { effect: read } }\nanswer: { redact: [secrets] }";
  const { guard, ran } = guarded({ read: { run } }, policy);
  return { ran, result: runAgent({ guard, model, input: "Go.", ...more }) };
}

test("a result can be logged whole: it holds no key, and no cycle of a tool's", async () => {
  const key = `sk-ant-api03-${"aB3dE9".repeat(15)}`;
  const value = { config: `key=${key}` };
  value.self = value;
  const result = await start(() => value, `It is ${key}`).result;
  expect(JSON.stringify(result)).not.toContain(key);
  expect({ ...result }.events.map(({ type }) => type)).toContain("call_ended");
});

test("a result's events end where its call to runAgent did", async () => {
  const policy = "tools: { send: { rules: [{ id: ask, says: Ask., require: false, otherwise: ask }] } }";
  const { conversation } = guarded({ send: {} }, policy);
  const held = await runAgent({ conversation, model: scriptedModel([{ calls: [{ name: "send" }] }]), input: "Go." });
  await conversation.resolve(held.pending[0].approvalId, { approve: true, by: "ops" });
  expect(held.events.at(-1)).toMatchObject({ type: "run_ended", status: "held" });
});

test("the longest result that is shown by default fits the default token budget", async () => {
  expect((await start(() => "😀".repeat(100_000)).result).status).toBe("ok");
});

test.each([
  [{ signal: new AbortController() }, "controller.signal"],
  [{ budget: { steps: 1 } }, 'Did you mean "budgets"'],
  [{ policy: parsePolicy("version: 1\ntools: {}") }, "createGuard"],
])("an option that could not take effect is refused before anything runs", async (more, fix) => {
  const { result, ran } = start(undefined, undefined, more);
  await expect(result).rejects.toMatchObject({ name: "ConfigError", message: expect.stringContaining(fix) });
  expect(ran).toEqual([]);
});
