import { createGuard, defineTool, parsePolicy, runAgent } from "checkrein";
import { fromAiSdk } from "checkrein/models";
import { expect, test } from "vitest";
import { aiSdk, aiSdkModel, langChain, openAiAgents, type Setting } from "./hosts.fixture.js";
import { expectInDocs, POLICY, ROWS, table } from "./misbehaviours.fixture.js";

const ownLoop = {
  name: "`runAgent`",
  start(setting: Setting) {
    const codes: string[] = [];
    const tools = setting.tools.map(({ name, schema, run }) =>
      defineTool({ name, input: schema as never, execute: (args, { signal }) => run(args, signal) }),
    );
    const onEvent = (event) => event.type === "call_ended" && codes.push(event.outcome.code ?? "ok");
    const guard = createGuard({ tools, policy: parsePolicy(POLICY), onEvent });
    const model = fromAiSdk(aiSdkModel(setting));
    return { say: (input: string) => runAgent({ guard, model, input }), outcomes: () => codes };
  },
};
const FRAMEWORKS = [aiSdk(), openAiAgents, langChain];

test("with checkrein, every host stops every misbehaviour and goes on, as the docs say", async () => {
  const hosts = [ownLoop, ...FRAMEWORKS];
  const rows = await table(hosts, true);
  expect(rows).toEqual(ROWS.map(([label, , guarded]) => [label, ...hosts.map(() => guarded)]));
  expectInDocs("with checkrein", hosts, rows);
});

test("without checkrein, the frameworks do what the docs say", async () => {
  expectInDocs("without checkrein", FRAMEWORKS, await table(FRAMEWORKS, false));
});
