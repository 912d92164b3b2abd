import { readFile, stat } from "node:fs/promises";
import { decodeFile } from "../core/index.js";

/** The text of a regular file of at most some size, with its lines ended as places count them. */
export async function textOf(path: string, maxBytes: number): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile() || stats.size > maxBytes) return undefined;
  return readFile(path).then(
    (bytes) => decodeFile(bytes).replace(/\r\n?/g, "\n"),
    () => undefined,
  );
}
