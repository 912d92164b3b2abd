// What a fresh process pays: the import, and a guard up to its first call.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { cpu, interleave, printRatio, printSides } from "./measure.mjs";

function toolsOf(count, defineTool) {
  return Array.from({ length: count }, (_, n) => {
    const address = {
      type: "object",
      properties: { city: { type: "string" }, zip: { type: "string", pattern: `^\\d{${3 + (n % 7)}}$` } },
    };
    const properties = {
      [`id_${n}`]: { type: "string", description: "What to act on.", maxLength: 40 },
      amount: { type: "number", minimum: 0 },
      mode: { enum: ["fast", "safe", `mode_${n}`] },
      tags: { type: "array", items: { type: "string" }, maxItems: 10 },
      address,
    };
    return defineTool({
      name: `tool_${n}`,
      input: { type: "object", properties, required: [`id_${n}`] },
      execute: () => "done",
    });
  });
}

/** Each gives the CPU time of the part that it measures. */
const CHILDREN = {
  async import(...names) {
    const before = cpu();
    for (const name of names) await import(name);
    return cpu() - before;
  },
  async guard(count) {
    const { createGuard, defineTool } = await import("checkrein");
    const tools = toolsOf(Number(count), defineTool);
    const before = cpu();
    assert.equal((await createGuard({ tools }).open().call("tool_1", '{"id_1":"a"}')).status, "ok");
    const spent = cpu() - before;
    tools.at(-1).input.properties.address = { $ref: "#/$defs/missing" };
    assert.throws(
      () => createGuard({ tools: tools.map((tool) => ({ ...tool, input: structuredClone(tool.input) })) }),
      /missing/,
    );
    return spent;
  },
};

const [child, ...args] = process.argv.slice(2);
if (child) {
  console.log(await CHILDREN[child](...args));
} else {
  const fresh =
    (...words) =>
    () =>
      Number(execFileSync(process.execPath, [fileURLToPath(import.meta.url), ...words])) / 1000;
  const results = await interleave(
    {
      'import "checkrein"': fresh("import", "checkrein"),
      'import "ai" and "zod"': fresh("import", "ai", "zod"),
      "a guard over 2 tools, to its first call": fresh("guard", "2"),
      "a guard over 200 tools, to its first call": fresh("guard", "200"),
    },
    { warmUp: 1 },
  );
  printSides(results, "ms");
  const [ours, theirs, two, many] = Object.values(results).map(({ median }) => median);
  printRatio("our import against theirs", ours / theirs, { atMost: 1 });
  printRatio("200 tools against 2", many / two, { atMost: 3 });
}
