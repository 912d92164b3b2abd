import { createRequire } from "node:module";

export interface Pattern {
  /** False when it runs on the native engine, which may backtrack. */
  readonly linear: boolean;
  test(text: string): boolean;
  /** The start and end of each match. */
  spans(text: string): [start: number, end: number][];
}

/** Compiles a JavaScript regular expression. Throws a `SyntaxError` that says what is wrong with it. */
export function compilePattern(source: string): Pattern {
  const { RE2JS } = createRequire(import.meta.url)("re2js") as typeof import("re2js");
  const compiled = RE2JS.compile(RE2JS.translateRegExp(source));
  return {
    linear: true,
    test: (text) => compiled.matcher(text).find(),
    spans(text) {
      const found: [number, number][] = [];
      for (const matcher = compiled.matcher(text); matcher.find(); ) found.push([matcher.start(), matcher.end()]);
      return found;
    },
  };
}
