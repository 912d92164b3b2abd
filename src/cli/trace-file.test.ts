import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../test/cli.js";
import { openTraceFile } from "./trace-file.js";

test("a trace grows by a line an event, hides secrets and is its owner's alone", () => {
  const path = join(scratch(), "trace.jsonl");
  const key = `sk-ant-api03-${"aB3dE5gH7j".repeat(5)}`;
  for (const input of ["one\ntwo", `my key is ${key}`]) {
    const trace = openTraceFile(path);
    trace.write({ version: 1, conversationId: "c", run: 1, seq: 1, at: 0, type: "run_started", input });
    trace.close();
  }
  const lines = readFileSync(path, "utf8").trimEnd().split("\n");
  expect(lines.map((line) => JSON.parse(line).input)).toEqual(["one\ntwo", expect.stringMatching(/^my key is \[/)]);
  if (process.platform !== "win32") expect(statSync(path).mode & 0o777).toBe(0o600);
});
