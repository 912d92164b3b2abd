import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { scratch } from "../../../test/cli.js";
import { readMcpConfig } from "./config.js";

afterEach(() => void vi.unstubAllEnvs());

function read(content) {
  const file = join(scratch(), "mcp.json");
  writeFileSync(
    file,
    typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify({ mcpServers: content }),
  );
  return readMcpConfig(file);
}

const variable = (text) => `\${${text}}`;

test("servers get their variables filled in, and none of checkrein's own", () => {
  vi.stubEnv("SHOP_KEY", "k1").stubEnv("CHECKREIN_DB", "postgres://secret");
  const [local, remote, ...rest] = read({
    local: {
      command: "shop",
      args: ["--port", 80, variable("UNSET_HERE:-x")],
      env: { KEY: variable("SHOP_KEY") },
      autoApprove: [],
    },
    remote: {
      type: "http",
      url: "https://shop.test/mcp",
      headers: { Authorization: `Bearer ${variable("env:SHOP_KEY")}` },
    },
    off: { command: "old", disabled: true },
  });
  expect(local).toMatchObject({ name: "local", command: "shop", args: ["--port", "80", "x"], env: { KEY: "k1" } });
  expect(local.env).not.toHaveProperty("CHECKREIN_DB");
  expect([remote, rest]).toEqual([
    { name: "remote", url: new URL("https://shop.test/mcp"), headers: { Authorization: "Bearer k1" } },
    [],
  ]);
});

test.each(["utf8", "utf16le"])(
  "a file saved as %s, with a byte order mark and CRLF, reads like a clean one",
  (encoding) => {
    expect(read(Buffer.from('\ufeff{\r\n"servers": {"é": {"command": "a"}}\r\n}\r\n', encoding))).toMatchObject([
      { name: "é", command: "a" },
    ]);
  },
);

test.each([
  ['{\n"mcpServers": {},\n}', "not valid JSON on line 3"],
  ['{"key": hunter2}', "not valid JSON"],
  ["{}", 'no "mcpServers"'],
  [{}, "names no server"],
  [{ a: null, b: { command: "x", args: "y" } }, /"a": Give either "command" or "url"\.\n.*"b": "args" must be a list/],
  [{ a: { type: "sse", url: "https://shop.test" } }, "HTTP+SSE"],
  [{ a: { url: "https://me:hunter2@shop.test" } }, "in a header"],
  [{ a: { url: "https://shop.test", headers: { Key: "hunter2\n" } } }, 'The header "Key"'],
  [{ a: { command: variable("UNSET_HERE") } }, "UNSET_HERE is not set"],
])("%j is refused with its cause, and no key is repeated", (content, message) => {
  expect(() => read(content)).toThrow(message);
  expect(() => read(content)).not.toThrow("hunter2");
});

test("the entry that starts a gateway on this very file is skipped", () => {
  const folder = scratch();
  const file = join(folder, "mcp.json");
  const gateway = (...flags) => ({ command: "checkrein", args: ["mcp", ...flags], cwd: folder });
  const mcpServers = {
    a: gateway("--config", file),
    b: gateway("--config=mcp.json"),
    c: gateway("--config", "other.json"),
  };
  writeFileSync(file, JSON.stringify({ mcpServers }));
  expect(readMcpConfig(file).map(({ name }) => name)).toEqual(["c"]);
});
