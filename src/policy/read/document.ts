import { figure } from "../../core/index.js";
import type { Problems } from "../problems.js";
import { type Document, policyField } from "./grammar.js";
import { placesIn } from "./positions.js";
import { MAX_SIZE, readYaml } from "./yaml-tree.js";

// This is a function because the first call of `figure` loads the locale's data, which would slow every import.
export const tooLarge = (): string => `The policy is longer than ${figure(MAX_SIZE)} characters.`;
const START = 'A policy begins with "version: 1" and lists its tools under "tools".';

/** Reads as much of a policy as can be read. Undefined when that is nothing. */
export function readDocument(text: string, file: string, problems: Problems): Document | undefined {
  const start = { file, line: 1, column: 1 };
  const refuse = (message: string, fix?: string): undefined => void problems.add(start, message, fix);
  if (text.length > MAX_SIZE) return refuse(tooLarge(), "Have the host seed large tables as facts.");
  if (text.includes("\0")) return refuse("The policy holds NUL characters.", "Save it as UTF-8.");
  const placeOf = placesIn(file, text);
  const undecoded = text.indexOf("\ufffd");
  if (undecoded >= 0)
    problems.add(placeOf(undecoded), "This character is not valid UTF-8.", "Save the policy as UTF-8.");

  const root = readYaml(text, (offset, message, fix) => problems.add(placeOf(offset), message, fix));
  if (!root) return undefined;
  if (root.kind === "scalar" && root.value === null) return refuse("The policy is empty.", START);
  if (root.kind !== "map") {
    const isPath = root.kind === "scalar" && /^\S+\.(ya?ml|json)$/.test(root.raw);
    return refuse("This is not a policy.", isPath ? "To read a file, use loadPolicy." : START);
  }
  // A later version may mean anything by its keys, so nothing else is worth reporting.
  const version = root.entries.find(({ key }) => key === "version")?.value;
  if (version?.kind === "scalar" && Number.isInteger(version.value) && Number(version.value) > 1) {
    problems.add(
      placeOf(version.at),
      `The policy is of version ${version.value}, and this release reads version 1.`,
      "Upgrade checkrein.",
    );
    return undefined;
  }
  const document = policyField.read(root, { problems, placeOf, label: "", key: "the policy" });
  if (!document.tools && !document.groups)
    refuse('The policy has neither "tools" nor "groups".', "List the tools that it allows.");
  return document;
}
