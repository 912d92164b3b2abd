import { createReadStream, type Stats } from "node:fs";
import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { ConfigError, messageOf } from "../core/index.js";
import type { LogSource } from "../replay/read-log.js";

const LOG_NAME = /\.(jsonl?|ndjson)(\.gz)?$/i;
const byName = new Intl.Collator("en", { numeric: true }).compare;

export interface Logs {
  readonly sources: readonly LogSource[];
  /** Undefined when a pipe is among them. */
  readonly totalBytes: number | undefined;
  bytesRead: number;
}

/** The logs at some paths: files, folders, or `-` for standard input. A folder's search passes over `others`. */
export async function findLogs(paths: readonly string[], others: readonly string[]): Promise<Logs> {
  const taken = new Set<string>();
  const passed = new Set(await Promise.all(others.map(identity)));
  const files: { path: string; size: number | undefined }[] = [];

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
      files.push({ path, size: stats?.isFile() ? stats.size : undefined });
    }
  }

  for (const path of paths) await visit(path, true);
  if (files.length === 0) throw new ConfigError(`There is no .jsonl, .ndjson or .json log in ${paths.join(", ")}.`);
  const logs: Logs = {
    bytesRead: 0,
    totalBytes: files.every(({ size }) => size !== undefined)
      ? files.reduce((total, { size = 0 }) => total + size, 0)
      : undefined,
    sources: files.map(({ path, size }) => ({
      name: path === "-" ? "stdin" : path,
      repeatable: size !== undefined,
      bytes(purpose) {
        if (size === 0) return [];
        // A log that is still being written is read as it stood at the start, each time.
        const stream: Readable = path === "-" ? process.stdin : createReadStream(path, { end: size && size - 1 });
        const counted = async function* (): AsyncGenerator<Uint8Array> {
          for await (const chunk of stream) {
            if (purpose === "replay") logs.bytesRead += chunk.length;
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
