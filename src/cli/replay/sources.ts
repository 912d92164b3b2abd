import { createReadStream, type Stats } from "node:fs";
import { type FileHandle, mkdtemp, open, readdir, realpath, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { ConfigError, messageOf } from "../../core/index.js";
import type { LogSource } from "../../replay/index.js";

const LOG_NAME = /\.(jsonl?|ndjson)(\.gz)?$/i;
const byName = new Intl.Collator("en", { numeric: true }).compare;
/** Node treats a handle that is collected while open as an error. */
const copies: FileHandle[] = [];

export interface Logs {
  readonly sources: readonly LogSource[];
  /** Of both readings. */
  readonly totalBytes: number;
  bytesRead: number;
}

/** The logs at some paths: files, folders, or `-` for standard input. A folder's search passes over `others`. */
export async function findLogs(paths: readonly string[], others: readonly string[]): Promise<Logs> {
  const taken = new Set<string>();
  const passed = new Set(await Promise.all(others.map(identity)));
  const files: { path: string; size: number; copy?: FileHandle }[] = [];

  async function visit(path: string, named: boolean): Promise<void> {
    const [stats, real] = path === "-" && named ? [undefined, path] : [await statOf(path), await identity(path)];
    // A log that is read twice would count twice against every limit.
    if (taken.has(real)) return;
    if (stats?.isDirectory()) {
      taken.add(real);
      const entries = (await readdir(path, { withFileTypes: true })).sort((a, b) => byName(a.name, b.name));
      for (const entry of entries) {
        const wanted = entry.isDirectory() ? entry.name !== "node_modules" : LOG_NAME.test(entry.name);
        if (wanted && !entry.name.startsWith(".")) await visit(join(path, entry.name), false);
      }
    } else if (named || !passed.has(real)) {
      taken.add(real);
      files.push(stats?.isFile() ? { path, size: stats.size } : { path, ...(await copyOfPipe(path)) });
    }
  }

  for (const path of paths) await visit(path, true);
  if (files.length === 0) throw new ConfigError(`There is no .jsonl, .ndjson or .json log in ${paths.join(", ")}.`);
  const logs: Logs = {
    bytesRead: 0,
    totalBytes: 2 * files.reduce((total, { size }) => total + size, 0),
    sources: files.map(({ path, size, copy }) => ({
      name: path === "-" ? "stdin" : path,
      bytes() {
        if (size === 0) return [];
        // A log that is still being written is read as it stood at the start, each time.
        const range = { start: 0, end: size - 1 };
        const stream = createReadStream(path, copy ? { ...range, fd: copy.fd, autoClose: false } : range);
        const counted = async function* (): AsyncGenerator<Uint8Array> {
          for await (const chunk of stream.iterator({ destroyOnReturn: !copy })) {
            logs.bytesRead += chunk.length;
            yield chunk;
          }
        };
        // An error reaches the reader through the last stream.
        return /\.gz$/i.test(path) ? pipeline(counted, createGunzip(), () => {}) : counted();
      },
    })),
  };
  return logs;
}

/** Logs are read twice and a pipe only once. The copy is deleted while it is still empty, so it ends with the process. */
async function copyOfPipe(path: string): Promise<{ size: number; copy: FileHandle }> {
  try {
    const folder = await mkdtemp(join(tmpdir(), "checkrein-"));
    const copy = await open(join(folder, "log"), "w+", 0o600);
    copies.push(copy);
    await rm(folder, { recursive: true }).catch(() => {});
    await writeFile(copy, path === "-" ? process.stdin : createReadStream(path));
    return { size: (await copy.stat()).size, copy };
  } catch (error) {
    throw new ConfigError(
      `${path === "-" ? "Standard input" : path} cannot be copied to ${tmpdir()}: ${messageOf(error)}`,
    );
  }
}

export function identity(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}

async function statOf(path: string): Promise<Stats> {
  try {
    return await stat(path);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw new ConfigError(missing ? `There is no log ${path}.` : `${path} cannot be read: ${messageOf(error)}`);
  }
}
