import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { extname, resolve } from "node:path";
import { ConfigError, decodeFile, isObject, messageOf } from "../core/index.js";

export const MODULE_EXTENSIONS: readonly string[] = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

const ZOD_ENTRIES = ["zod", "zod/v3", "zod/v4", "zod/v4/core", "zod/mini", "zod/v4-mini"];

const requireOwn = createRequire(import.meta.url);

/**
 * Runs a user's JavaScript or TypeScript file and gives its exports; `module.exports` is also the `default`.
 * Whatever goes wrong is a `ConfigError`.
 */
export async function loadModule(path: string): Promise<Record<string, unknown>> {
  const filename = resolve(path);
  const source = await readSource(path);
  const { createJiti } = await import("jiti");
  // No cache on disk: the default is a shared temporary folder, and its files would be run as code.
  const jiti = createJiti(filename, { fsCache: false, virtualModules: suppliedModules(filename) });
  try {
    // Left to itself jiti tries a native import first, and so runs a module that throws a second time.
    const exported = await jiti.evalModule(source, { filename, async: true, forceTranspile: true });
    if (!isObject(exported)) return { default: exported };
    return Object.hasOwn(exported, "__esModule") ? { ...exported } : { default: exported, ...exported };
  } catch (error) {
    throw moduleError(path, error);
  }
}

/** A module's default export or, if that is a function, what it gives for `options`. */
export async function defaultOf(path: string, exports: Record<string, unknown>, options: object): Promise<unknown> {
  try {
    return await (typeof exports.default === "function" ? exports.default(options) : exports.default);
  } catch (error) {
    throw moduleError(path, error);
  }
}

/** An error from a user's module. A mistake in a policy keeps its own place. */
function moduleError(path: string, error: unknown): ConfigError {
  if (error instanceof ConfigError) return error;
  const text = messageOf(error);
  const syntax = /^ParseError: (.*?)\s*\n\s*(.+):(\d+):(\d+)/.exec(text);
  if (syntax) {
    const [, message = "", file = "", line, column] = syntax;
    const place = { file: file === resolve(path) ? path : file, line: Number(line), column: Number(column) + 1 };
    return new ConfigError([{ message, place }]);
  }
  const missing = /^Cannot find (?:module|package) '([^']+)'/.exec(text)?.[1];
  if (missing === undefined) return new ConfigError(`${path} threw an error while loading: ${text}`);
  const fix = /^[./]/.test(missing) ? "Check the path." : "Install it beside the module.";
  return new ConfigError([{ message: `${path} imports "${missing}", which was not found.`, fix }]);
}

async function readSource(path: string): Promise<string> {
  let bytes: Uint8Array;
  try {
    bytes = await readFile(path);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT") throw new ConfigError(`There is no file ${path}.`);
    if (code === "EISDIR") throw new ConfigError(`${path} is a folder. Name the module inside it.`);
    throw new ConfigError(`${path} cannot be read: ${messageOf(error)}`);
  }
  if (MODULE_EXTENSIONS.includes(extname(path))) return decodeFile(bytes);
  throw new ConfigError(`${path} is not a JavaScript or TypeScript module (${MODULE_EXTENSIONS.join(", ")}).`);
}

/** The running checkrein, so that there is one of each class, and its zod for a folder that has none. */
function suppliedModules(filename: string): Record<string, unknown> {
  const entries = Object.keys(requireOwn("../../package.json").exports).map((entry) => `checkrein${entry.slice(1)}`);
  const modules = {};
  for (const name of resolves("zod", filename) ? entries : [...entries, ...ZOD_ENTRIES]) {
    Object.defineProperty(modules, name, { enumerable: true, get: () => requireOwn(name) });
  }
  return modules;
}

function resolves(name: string, from: string): boolean {
  try {
    createRequire(from).resolve(name);
    return true;
  } catch {
    return false;
  }
}
