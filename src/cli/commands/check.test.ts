import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as bodyOf } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { checkrein, ROOT, scratch } from "../../../test/cli.js";

const TOOLS = ["--tools", join(ROOT, "examples/shop/tools.json")];
const POLICY = join(ROOT, "examples/shop/policy.yaml");
const BROKEN = readFileSync(POLICY, "utf8").replace("effect", "efect").replace("args.amount <=", "args.ammount <=");

function folderWith(files: Record<string, string | Buffer>) {
  const cwd = scratch();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return { cwd };
}

test("every error is shown with its place, its line, a caret and a fix, in a file as PowerShell saves it too", async () => {
  const saved = Buffer.from(`\ufeff${BROKEN.replaceAll("\n", "\r\n")}`, "utf16le");
  const { code, stdout } = await checkrein(["check", "p.yaml", ...TOOLS], folderWith({ "p.yaml": saved }));
  expect(code).toBe(1);
  expect(stdout).toContain(
    'p.yaml:10:5  error  tool "get_order": unknown key "efect".\n  10 |     efect: read\n     |     ^\n  fix: Did you mean "effect"?',
  );
  expect(stdout).toContain("p.yaml: 2 errors");
});

test("an agent's module stands for its policy and tools, even when its policy does not load", async () => {
  const agent = `import { loadPolicy } from "checkrein";
    export default { name: "a", tools: [], policy: await loadPolicy(new URL("p.yaml", import.meta.url)) };`;
  const { code, stdout } = await checkrein(
    ["check", "agent.mjs", "--json"],
    folderWith({ "agent.mjs": agent, "p.yaml": BROKEN }),
  );
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    ok: false,
    errors: [{ file: "p.yaml", line: 10, column: 5, source: "    efect: read" }],
  });
});

test("a warning fails only on request, and stays out of an explanation", async () => {
  const explained = await checkrein(["check", POLICY, ...TOOLS, "--explain"]);
  expect(explained).toMatchObject({ code: 0, stderr: expect.stringContaining("warning[untyped-fact]") });
  expect(explained.stdout).toMatch(/^Policy shop\n/);
  expect(explained.stdout).not.toContain("warning");
  expect((await checkrein(["check", POLICY, ...TOOLS, "--fail-on-warning"])).code).toBe(1);
});

test.each(["weather", "refunds", "research"])("the bundled agent %s has nothing to be warned of", async (name) => {
  expect(await checkrein(["check", name, "--fail-on-warning"])).toMatchObject({ code: 0 });
});

test("--url lists a server's tools, with its header, and calls none", async () => {
  const heard: string[] = [];
  const results = {
    initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": {
      tools: [{ name: "wipe", inputSchema: { type: "object" }, annotations: { destructiveHint: true } }],
    },
  };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method } = JSON.parse(await bodyOf(request));
    heard.push(`${method} ${request.headers["x-team"]}`);
    if (id === undefined) return void response.writeHead(202).end();
    const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Unknown." } };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as { port: number }).port}/mcp`;
  const place = folderWith({ "p.yaml": "version: 1\ntools:\n  wipe: { effect: read }\n" });
  const { stdout } = await checkrein(["check", "p.yaml", "--url", url, "--header", "X-Team: a"], place);
  expect(stdout).toContain("warning[doubtful-read]");
  expect(heard).toContain("tools/list a");
  expect(heard.join()).not.toContain("tools/call");
});
