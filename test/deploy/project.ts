import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative } from "node:path";
import { afterAll, onTestFinished, vi } from "vitest";
import { ROOT } from "../cli.js";

const manifestOf = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/**
 * A user's project outside the repository: the example's route, the files that docs/runtimes.md shows, and a copy of
 * the package. Bundlers treat a linked package as the project's own source, and would find its dev dependencies.
 */
export function project(packages: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-deploy-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const save = (file: string, text: string) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  };

  /** Copies a package and what it depends on, laid out as under `root`. */
  function install(name: string, root = ROOT, from = root) {
    const source = join(from, "node_modules", name);
    if (!existsSync(source)) return from === root ? undefined : install(name, root, dirname(from));
    const target = join(folder, relative(root, source));
    if (existsSync(target)) return;
    const isNeeded = (file) => !/\.(map|md|d\.[cm]?ts)$/.test(file) && file !== join(source, "node_modules");
    cpSync(source, target, { recursive: true, filter: isNeeded });
    const { dependencies, optionalDependencies } = manifestOf(source);
    for (const other of Object.keys({ ...dependencies, ...optionalDependencies })) install(other, root, source);
  }

  for (const file of ["package.json", "dist"]) {
    cpSync(join(ROOT, file), join(folder, "node_modules/checkrein", file), { recursive: true });
  }
  for (const name of [...Object.keys(manifestOf(ROOT).dependencies), ...packages]) install(name);

  save("package.json", '{ "private": true }');
  const own = ["app.mjs", "server.mjs", "shared-worker.mjs"].map((file) => `test/deploy/${file}`);
  for (const file of [...own, "examples/chat-route/route.mjs", "examples/chat-route/policy.yaml"]) {
    cpSync(join(ROOT, file), join(folder, basename(file)));
  }
  const page = readFileSync(join(ROOT, "docs/runtimes.md"), "utf8");
  for (const [, code, file] of page.matchAll(/^```javascript\n(\/\/ (\S+)\n[\s\S]*?)^```$/gm)) save(file, code);
  return { folder, save, install };
}

/** Runs a server until the test ends, and waits for its port. What it printed is shown if the test fails. */
export async function listening(command: string, args: string[], { cwd, port, env = {} }) {
  const child = spawn(command, args, { cwd, env: { PATH: process.env.PATH, PORT: String(port), ...env } });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed += text));
  const exited = once(child, "exit");
  onTestFinished(async ({ task }) => {
    child.kill("SIGKILL");
    await exited;
    if (task.result?.state === "fail") console.error(printed);
  });
  const isOpen = async () => {
    if (child.exitCode !== null) return;
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    socket.destroy();
  };
  await vi.waitFor(isOpen, { timeout: 30_000 });
  if (child.exitCode !== null) throw new Error(`${command} ended at once.`);
  return { url: `http://127.0.0.1:${port}`, printed: () => printed };
}
