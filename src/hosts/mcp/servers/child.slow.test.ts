import { expect, test } from "vitest";
import { connectClient, isRunning, node, open, rawServer, startGateway, textOf, until } from "../gateway.fixture.js";

const POLICY = "tools: { pay: {} }";

test("a banner is skipped, and logged up to a bound", async () => {
  const banner = ["ledger server 2.1 is ready", '{"level":"info"}', "{broken", "", ...Array(50).fill("…")];
  const { gateway, logs } = await startGateway(rawServer([open("pay")], { banner }), POLICY);
  const { call } = await connectClient(gateway);
  expect(textOf(await call("pay", { a: 1 }))).toBe('{"a":1}');
  expect(logs[0]).toContain("ledger server 2.1 is ready");
  expect(logs).toHaveLength(20);
});

test("closing ends a launcher's child that ignores both its input's end and TERM", async () => {
  const server = rawServer([open("pay")], { stubborn: true });
  const launch = "require('child_process').spawn(process.execPath, process.argv.slice(1), { stdio: 'inherit' })";
  const { close } = await startGateway(node("-e", launch, ...server.args), POLICY);
  expect(server.pids().map(isRunning)).toEqual([true]);
  await close();
  await until(() => expect(server.pids().map(isRunning)).toEqual([false]));
});

test.each(["die", "ignore"])("a 2025 server that meets the 2026 probe with %s is still reached", async (probe) => {
  const { gateway } = await startGateway(rawServer([open("pay")], { probe }), POLICY);
  expect(await (await connectClient(gateway)).names()).toEqual(["pay"]);
});

test("a server's death is a clear error, and the other servers go on", async () => {
  const servers = [
    { ...rawServer([open("pay")]), name: "bank" },
    { ...rawServer([open("look")]), name: "shop" },
  ];
  const { gateway, outcomes } = await startGateway(servers, "tools: { pay: {}, look: { effect: read } }");
  const { call } = await connectClient(gateway);
  expect(textOf(await call("pay", { exit: 3 }))).toMatch(/"bank" exited with code 3\.\n.*may or may not have happened/);
  expect(textOf(await call("pay"))).toContain("exited with code 3");
  await call("look");
  expect(outcomes()).toEqual(["tool_error", "not_run", "ok"]);
  await call("look", { exit: 1 });
  await gateway.dead;
});

test.each([
  [{ ...node(), command: "no-such-command" }, 'Cannot start "no-such-command": no such command.'],
  [node("-e", "process.exit(7)"), "it exited with code 7."],
])("a server that does not start is named with the cause", async (server, message) => {
  await expect(startGateway(server, POLICY)).rejects.toThrow(message);
});
