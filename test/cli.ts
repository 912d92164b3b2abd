import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
export const CLI = join(ROOT, "dist/cli/main.js");

/** Runs the built command to its end. */
export function checkrein(args: string[], { input = "" as string | Buffer, env = {}, cwd = ROOT } = {}) {
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve, reject) => {
    const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, NO_COLOR: "1", ...env } });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    child.on("error", reject).on("close", (code) => resolve({ code, ...output }));
    child.stdin.on("error", () => {}).end(input);
  });
}

/** An empty folder that is removed when the test ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "checkrein-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
