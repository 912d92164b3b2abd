import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { CLI } from "../../../../test/cli.js";

/** Starts `checkrein serve` or `checkrein worker`, and waits for its first line. It is killed when the test ends. */
export async function startProcess(args: string[], { env = {}, cwd = undefined as string | undefined } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const exited = once(child, "close").then(([code]) => code as number | null);
  const kill = (signal: NodeJS.Signals = "SIGKILL") => {
    child.kill(signal);
    return exited;
  };
  onTestFinished(async () => void (await kill()));
  await Promise.race([once(child.stdout, "data"), exited]);
  if (output.stdout === "") throw new Error(`checkrein ${args[0]} did not start: ${output.stderr}`);
  return { child, output, exited, kill, url: /listening on (\S+)/.exec(output.stdout)?.[1] ?? "" };
}
