import * as checkrein from "checkrein";
import { jsonProtocol } from "checkrein/models";
import { postgresLedger, sqliteLedger } from "checkrein/store";
import { scriptedModel } from "checkrein/testing";
import { expect, test } from "vitest";

const { createGuard, defineAgent, defineTool, loadPolicy, ModelError, memoryLedger, parsePolicy, runAgent } = checkrein;
const POLICY = "version: 1\ntools: { pay: {} }";
const tool = { name: "pay", input: { type: "object" }, execute: () => expect.unreachable() };
const guard = createGuard({ tools: [tool], ledger: memoryLedger() });
const model = scriptedModel([{ text: "Done." }]);

test.each([
  ["defineTool", (odd) => defineTool({ ...tool, ...odd })],
  ["defineAgent", (odd) => defineAgent({ name: "shop", tools: [], ...odd })],
  ["createGuard", (odd) => createGuard({ tools: [], ...odd })],
  ["createGuard, in a tool", (odd) => createGuard({ tools: [{ ...tool, ...odd }] })],
  ["parsePolicy", (odd) => parsePolicy(POLICY, odd)],
  ["loadPolicy", (odd) => loadPolicy("policy.yaml", odd)],
  ["memoryLedger", (odd) => memoryLedger(odd)],
  ["sqliteLedger", (odd) => sqliteLedger(":memory:", odd)],
  ["postgresLedger", (odd) => postgresLedger("postgres://localhost/unused", odd)],
  ["jsonProtocol", (odd) => jsonProtocol(model, odd)],
  ["ModelError", (odd) => new ModelError("No.", odd)],
  ["runAgent", (odd) => runAgent({ guard, model, input: "Hi.", ...odd })],
  ["open", (odd) => guard.open(odd)],
  ["load", (odd) => guard.load("c", odd)],
  ["delete", (odd) => guard.delete("c", odd)],
  ["reload", (odd) => guard.reload(parsePolicy(POLICY), odd)],
  ["call", (odd) => guard.open().call("pay", {}, odd)],
  ["authorize", (odd) => guard.open().authorize("pay", {}, odd)],
  ["check", (odd) => guard.open().check("pay", {}, odd)],
  ["report", (odd) => guard.open().report("id", { result: 1, ...odd })],
  ["resolve", (odd) => guard.open().resolve("id", { approve: true, by: "ops", ...odd })],
  ["resume", (odd) => guard.open().resume(odd)],
  ["reconcile", (odd) => guard.open().reconcile("id", { happened: true, ...odd })],
  ["user", (odd) => guard.open().user("Hi.", odd)],
  ["assistant", (odd) => guard.open().assistant("Hi.", odd)],
])("%s refuses an option that it does not know", async (_, use) => {
  await expect(async () => use({ needsApproval: true })).rejects.toThrow('no option "needsApproval"');
});
