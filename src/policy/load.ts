import {
  ConfigError,
  checkOptions,
  decodeFile,
  fromNode,
  isWorkerd,
  messageOf,
  once,
  refuseOptions,
  sha256,
} from "../core/index.js";
import { Problems } from "./problems.js";
import { readDocument, tooLarge } from "./read/document.js";
import { type Outline, outline } from "./read/outline.js";
import { MAX_SIZE } from "./read/yaml-tree.js";
import type { Policy } from "./types.js";

/** No encoding needs more than three bytes for one UTF-16 unit. */
const MAX_BYTES = 3 * MAX_SIZE + 3;
const CAUSES = new Map([
  ["ENOENT", "there is no such file"],
  ["EISDIR", "it is a folder"],
  ["EACCES", "permission is denied"],
]);

const outlines = new WeakMap<Policy, Outline>();

/** Reads a policy from YAML or JSON text. Throws a `ConfigError` with every mistake that it can find. */
export function parsePolicy(text: string, options: { readonly file?: string | undefined } = {}): Policy {
  checkOptions("parsePolicy", options, ["file"]);
  const problems = new Problems();
  const { policy, outline } = readPolicy(text, options.file, problems);
  problems.throwIfAny();
  if (outline) outlines.set(policy, outline);
  return policy;
}

/** `parsePolicy` for a file, which may be UTF-8 or, with a byte order mark, UTF-16. */
export async function loadPolicy(path: string | URL, ...none: []): Promise<Policy> {
  refuseOptions("loadPolicy", none);
  const { text, file } = await readPolicyFile(path);
  return parsePolicy(text, { file });
}

export async function readPolicyFile(path: string | URL): Promise<{ text: string; file: string }> {
  const fs = fromNode(() => process.getBuiltinModule("node:fs"));
  const url = fromNode(() => process.getBuiltinModule("node:url"));
  // workerd has these modules, and none of the project's files.
  if (!fs || !url || isWorkerd()) {
    const fix = "Pass the policy's text to parsePolicy.";
    throw new ConfigError([{ message: "loadPolicy reads a file, which needs Node 20.19 or later.", fix }]);
  }
  let file = String(path);
  const chunks: Buffer[] = [];
  try {
    if (typeof path !== "string" || path.startsWith("file:")) file = url.fileURLToPath(path);
    for await (const chunk of fs.createReadStream(file, { end: MAX_BYTES })) chunks.push(chunk);
  } catch (error) {
    if (/^version:|\n/.test(file))
      throw new ConfigError("loadPolicy takes a path. To read a policy's text, use parsePolicy.");
    const cause = CAUSES.get((error as NodeJS.ErrnoException).code ?? "") ?? messageOf(error);
    throw new ConfigError(`Cannot read the policy ${file}: ${cause}.`);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length > MAX_BYTES) throw new ConfigError([{ message: tooLarge(), place: { file, line: 1, column: 1 } }]);
  return { text: decodeFile(bytes), file };
}

/** Reads as much as can be read, and leaves the mistakes in `problems`. */
export function readPolicy(
  text: string,
  file = "policy",
  problems: Problems,
): { policy: Policy; outline: Outline | undefined } {
  if (typeof text !== "string") throw new ConfigError("A policy's text must be a string.");
  const source = text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  const document = readDocument(source, file, problems);
  const hash = once(() => sha256(source));
  const policy = Object.freeze({
    name: document?.name ?? "default",
    get hash() {
      return hash();
    },
    file,
    source,
  });
  return { policy, outline: document && outline(document, problems) };
}

/** A policy that was copied, say to a worker, is read again from its text. */
export function outlineOf(policy: Policy): { policy: Policy; outline: Outline } {
  const outline = outlines.get(policy);
  if (outline) return { policy, outline };
  if (typeof policy?.source === "string") return outlineOf(parsePolicy(policy.source, { file: policy.file }));
  const fix = policy instanceof Promise ? "Await loadPolicy first." : "Pass what loadPolicy or parsePolicy gives.";
  throw new ConfigError([{ message: "This is not a policy.", fix }]);
}
