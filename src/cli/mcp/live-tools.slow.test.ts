import { expect, test } from "vitest";
import { isRunning, open, rawServer } from "../../hosts/mcp/gateway.fixture.js";
import { liveTools } from "./live-tools.js";

test("a live server's tools are listed across pages, none is called, and the server is ended", async () => {
  const output = { type: "object", properties: { id: { type: "integer", maximum: 2 ** 64 } } };
  const server = rawServer([
    open("a", { description: "A.", annotations: { readOnlyHint: true } }),
    open("b", { outputSchema: output }),
  ]);
  expect(await liveTools({ command: [server.command, ...server.args] })).toEqual([
    { name: "a", description: "A.", input: { type: "object" }, annotations: { readOnlyHint: true } },
    { name: "b", input: { type: "object" }, output, annotations: {} },
  ]);
  expect([server.calls(), server.pids().map(isRunning)]).toEqual([[], [false]]);
});
