import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../../test/cli.js";
import { call, look, POLICY, refund, script, testService } from "../../hosts/http/test/service.fixture.js";
import { replayed } from "../replay.fixture.js";

test("the service's export of a run replays to its verdicts, for its user and for an admin", async () => {
  const { ann, bob, approver, admin, agent, pending, paid } = await testService(join(scratch(), "service.db"));
  const large = await bob.ask(script(look(), refund(300)));
  const [{ id }] = await pending();
  await approver.post(`/v1/approvals/${id}/approve`, { args: { order: "A", amount: 500 } });
  await bob.until(large.id, "ok");
  const capped = await ann.ask(script(look(), refund(60), call("refund", { order: 1 }), refund(50), refund(40)));
  await admin.post("/v1/pause", {});
  const paused = await ann.ask(script(look("B"), refund(1, "B")));
  const quiet = await ann.ask("Hello.");
  expect(paid).toEqual([500, 60, 40]);

  for (const [run, user, verdicts] of [
    [large, bob, ["allow", "hold"]],
    [capped, ann, ["allow", "allow", "bad_args", "over_limit", "allow"]],
    [paused, ann, ["allow", "paused"]],
    [quiet, ann, []],
  ]) {
    for (const reader of [user, admin]) {
      const { text } = await reader.get(`/v1/runs/${run.id}/trace`);
      const found = await replayed(text, { policy: POLICY, tools: agent.tools });
      expect([found.verdicts, found.broken, found.conversations.length]).toEqual([verdicts, [], 1]);
    }
  }
});
