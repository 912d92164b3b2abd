import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { databases, hasPostgres } from "../../src/store/databases.fixture.js";
import { freePort, sql } from "../../src/store/postgres.fixture.js";
import { scratch } from "../cli.js";
import { hasPeer, PEERS } from "../peers.js";
import { backend, chatAt, expectGuarded } from "./chat.js";
import { listening, project } from "./project.js";

const run = promisify(execFile);
const servers = databases();
const { folder, install, save } = project(["ai", "pg", "hono", "@hono/node-server"]);

/** pg is CommonJS, so an ES module that holds it needs a `require`. */
const REQUIRE = 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url ?? "/");';
const BUNDLE = { absWorkingDir: folder, bundle: true, loader: { ".yaml": "text" }, logLevel: "silent" } as const;
const environmentFor = async ({ name, create }) => (name === "SQLite" ? {} : { DATABASE_URL: await create() });

describe.each([
  { format: "esm", file: "server.mjs", banner: { js: REQUIRE } },
  { format: "cjs", file: "server.cjs", banner: {} },
] as const)("bundled by esbuild as $format", ({ format, file, banner }) => {
  test.each(servers.each)("the route is guarded on $name, away from node_modules", async (database) => {
    const [cwd, port, shop] = [scratch(), await freePort(), await backend()];
    const options = { entryPoints: ["server.mjs"], platform: "node", format, banner, minify: true } as const;
    const { warnings } = await build({ ...BUNDLE, ...options, outfile: join(cwd, file) });
    expect(warnings).toEqual([]);
    if (database.name === "SQLite" && !isBuiltin("node:sqlite")) {
      for (const name of ["node_modules/@photostructure/sqlite", "node_modules/node-gyp-build"]) {
        cpSync(join(folder, name), join(cwd, name), { recursive: true });
      }
    }
    const env = { BACKEND_URL: shop.url, ...(await environmentFor(database)) };
    const { url } = await listening(process.execPath, [file], { cwd, port, env });
    await expectGuarded(url, shop);
  });
});

describe.runIf(hasPeer("next"))("in a Next.js production build with no configuration", () => {
  const next = join(folder, "node_modules/next/dist/bin/next");
  const offline = { NEXT_TELEMETRY_DISABLED: "1", NEXT_IGNORE_INCORRECT_LOCKFILE: "1" };

  beforeAll(async () => {
    for (const name of ["next", "react", "react-dom"]) install(name, dirname(PEERS));
    const policy = JSON.stringify(readFileSync(join(folder, "policy.yaml"), "utf8"));
    save(
      "app/edge/[name]/route.js",
      `import { loadPolicy, memoryLedger, parsePolicy } from "checkrein";
      import { app } from "../../../app.mjs";
      import { createRoutes } from "../../../route.mjs";
      const routes = createRoutes({ ...app, policy: parsePolicy(${policy}), ledger: memoryLedger() });
      routes.file = () => loadPolicy("policy.yaml").catch(({ message }) => new Response(message));
      export const runtime = "edge";
      export const POST = async (request, { params }) => routes[(await params).name](request);
      export const GET = POST;`,
    );
    const env = { PATH: process.env.PATH, BACKEND_URL: "http://127.0.0.1", ...offline };
    const { stdout, stderr } = await run(process.execPath, [next, "build"], { cwd: folder, env });
    expect(stdout + stderr).not.toMatch(/warning/i);
    expect(existsSync(join(folder, "chats.db"))).toBe(false);
  }, 300_000);

  async function start(settings = {}) {
    const [port, shop] = [await freePort(), await backend()];
    const env = { BACKEND_URL: shop.url, ...offline, ...settings };
    const { url } = await listening(process.execPath, [next, "start", "-H", "127.0.0.1"], { cwd: folder, port, env });
    return { url, shop };
  }

  test.each(servers.each)("the route is guarded on $name", async (database) => {
    const { url, shop } = await start(await environmentFor(database));
    await expectGuarded(url, shop);
  });

  test("the route is guarded in the edge runtime, where loadPolicy says what to use", async () => {
    const { url, shop } = await start();
    await expectGuarded(`${url}/edge`, shop);
    expect(await (await fetch(`${url}/edge/file`)).text()).toContain("Pass the policy's text to parsePolicy.");
  });
});

describe.runIf(hasPeer("workerd") && hasPostgres)("on workerd", () => {
  async function deploy(entry: string) {
    const [cwd, port, shop, database] = [scratch(), await freePort(), await backend(), await servers.postgres.create()];
    await build({
      ...BUNDLE,
      entryPoints: [entry],
      outfile: join(cwd, "worker.mjs"),
      format: "esm",
      platform: "node",
      conditions: ["workerd", "worker", "browser"],
      external: ["cloudflare:*"],
      banner: { js: REQUIRE },
    });
    const config = `using Workerd = import "/workerd/workerd.capnp";
      const config :Workerd.Config = (
        sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")],
        services = [
          (name = "internet", network = (allow = ["local"])),
          (name = "main", worker = (
            modules = [(name = "worker.mjs", esModule = embed "worker.mjs")],
            compatibilityDate = "2026-12-01",
            compatibilityFlags = ["nodejs_compat"],
            bindings = [(name = "DATABASE_URL", text = "${database}"), (name = "BACKEND_URL", text = "${shop.url}")],
          )),
        ],
      );`;
    writeFileSync(join(cwd, "config.capnp"), config);
    const workerd = createRequire(PEERS)("workerd").default;
    return { shop, database, ...(await listening(workerd, ["serve", "--verbose", "config.capnp"], { cwd, port })) };
  }

  test.each([
    ["a pool and a guard for each request", "worker.mjs"],
    ["one guard for all requests", "shared-worker.mjs"],
  ])("the route is guarded with %s", async (_, entry) => {
    const { url, shop, printed } = await deploy(entry);
    await expectGuarded(url, shop);
    expect(printed()).not.toMatch(/different request|hung/);
  });

  test("what needs Node says what to use in its place", async () => {
    save(
      "needs-node.mjs",
      `import { loadPolicy } from "checkrein";
      import { postgresLedger, sqliteLedger } from "checkrein/store";
      const tries = [() => loadPolicy("policy.yaml"), () => postgresLedger(process.env.DATABASE_URL), () => sqliteLedger("a.db").ready()];
      const messageOf = (work) => Promise.try(work).catch(({ message }) => message);
      export default { fetch: async () => Response.json(await Promise.all(tries.map(messageOf))) };`,
    );
    const { url } = await deploy("needs-node.mjs");
    const fixes = ["to parsePolicy", "takes a pg Pool", "postgresLedger"];
    expect(await (await fetch(url)).json()).toEqual(fixes.map((fix) => expect.stringContaining(fix)));
  });

  test("a payment is stored although the browser leaves while it runs", async () => {
    const { url, shop, database } = await deploy("worker.mjs");
    const leaving = new AbortController();
    shop.hooks.beforePaying = async () => {
      leaving.abort();
      await chatAt(url, "other").say("Hello");
    };
    await expect(chatAt(url, "a").say("Refund 60 on A", leaving.signal)).rejects.toThrow("aborted");
    const ended = "SELECT 1 FROM checkrein.events WHERE body LIKE '%\"refunded\":60%'";
    await vi.waitFor(async () => expect(await sql(database, ended)).not.toEqual([]), { timeout: 10_000 });
    expect(await chatAt(url, "a").say("Refund 60 on A")).toContain("It was not run a second time.");
    expect(shop.paidOn("A")).toEqual([60]);
  });
});
