import { spend } from "../cel/cost.js";
import { bool, STRING } from "../cel/type.js";
import { EvaluationError } from "../evaluation-error.js";
import { type Library, overload } from "./overload.js";
import { checkPattern, matches } from "./strings.js";

// A path's text cannot always tell where it leads. Then these functions throw, since "false" would pass under `!`.

interface Resolved {
  /** "/", a drive, a home such as "~", or "." followed by one "/.." for each step above the working folder. */
  readonly root: string;
  readonly names: readonly string[];
}

const DRIVE = /^[a-z]:[\\/]/i;

function resolve(path: string): Resolved {
  spend(10 + path.length / 2);
  if (path === "" || path.includes("\0") || /^[a-z][a-z\d+.-]*:\/\//i.test(path)) {
    throw new EvaluationError("A path is empty, holds a NUL or is a URL.");
  }
  const parts = path.split("/");
  const root = /^(?:$|~|[a-z]:)/i.test(parts[0] ?? "") ? parts.shift() || "/" : ".";
  const names: string[] = [];
  let above = 0;
  for (const part of parts) {
    if (part !== "..") {
      if (part !== "" && part !== ".") names.push(part);
    } else if (names.pop() === undefined) above += 1;
  }
  return { root: isAbsolute(root) ? root : root + "/..".repeat(above), names };
}

function isAbsolute(root: string): boolean {
  return /^(?:\/|[a-z]:)$/i.test(root);
}

function sameRoot(path: Resolved, base: Resolved): boolean {
  if (path.root === base.root) return true;
  if (path.root !== "/" && base.root !== "/" && isAbsolute(path.root) && isAbsolute(base.root)) return false;
  const wanted = isAbsolute(base.root) ? "an absolute path" : "a relative path that stays below its start";
  throw new EvaluationError(`Cannot tell where the path leads. Give ${wanted}.`);
}

/** A backslash separates names on Windows only. Without a drive letter, both readings must agree. */
function onAnySystem(test: (path: string, base: string) => boolean): (path: string, base: string) => boolean {
  const slashed = (text: string): string => text.replaceAll("\\", "/");
  return (path, base) => {
    if (DRIVE.test(base) || DRIVE.test(path)) return test(slashed(path).toLowerCase(), slashed(base).toLowerCase());
    const answer = test(path, base);
    if (!`${path}${base}`.includes("\\") || test(slashed(path), slashed(base)) === answer) return answer;
    throw new EvaluationError("Cannot tell where a path with backslashes leads. Use forward slashes.");
  };
}

function inside(path: string, folder: string): boolean {
  const [inner, outer] = [resolve(path), resolve(folder)];
  return sameRoot(inner, outer) && outer.names.every((name, at) => name === inner.names[at]);
}

function glob(path: string, pattern: string): boolean {
  const [given, wanted] = [resolve(path), resolve(pattern)];
  const anywhere = wanted.names[0] === "**" && pattern.startsWith("**");
  if (!anywhere && !sameRoot(given, wanted)) return false;
  // A root such as "~notes.txt" may just as well be a file's name.
  const names = anywhere && /^[^/.]/.test(given.root) ? [given.root, ...given.names] : given.names;
  return matches(names.map((name) => `/${name}`).join(""), regexOf(wanted));
}

function regexOf({ names }: Resolved): string {
  return `^${names.map((name) => (name === "**" ? "(?:/[^/]+)*" : `/${regexOfName(name)}`)).join("")}$`;
}

function regexOfName(name: string): string {
  let open = 0;
  const regex = name.replace(/\[[!^]?[\w.-]+\]|\*+|[?{},$()+.[\\\]^|]/g, (token) => {
    if (token.startsWith("*")) return "[^/]*";
    if (token === "?") return "[^/]";
    if (token.length > 1) return token.replace(/^\[[!^](.*)\]$/, "[^/$1]").replace("[^/-", "[^/\\-");
    if (token === "[") throw new EvaluationError("A [set] in a glob holds only letters, digits, dots and ranges.");
    if (token === ",") return open > 0 ? "|" : ",";
    if (token !== "{" && (token !== "}" || open === 0)) return `\\${token}`;
    open += token === "{" ? 1 : -1;
    return token === "{" ? "(?:" : ")";
  });
  if (open > 0) throw new EvaluationError("A {choice} in a glob must close before the next slash.");
  return regex;
}

function checkGlob(pattern: string): void {
  if (pattern.startsWith("!")) throw new EvaluationError("To exclude paths, write !glob(…).");
  checkPattern(regexOf(resolve(pattern.replaceAll("\\", "/"))));
}

export const pathFunctions: Library = {
  inside: [overload([STRING, STRING], bool, onAnySystem(inside), { checks: { 1: resolve } })],
  glob: [overload([STRING, STRING], bool, onAnySystem(glob), { checks: { 1: checkGlob } })],
};
