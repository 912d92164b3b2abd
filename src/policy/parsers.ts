import { createRequire } from "node:module";

// Both load on first use, so that importing checkrein stays quick.

type Yaml = typeof import("yaml");
type Cel = typeof import("@marcbachmann/cel-js");

let loadedYaml: Yaml | undefined;
let loadedCel: Cel | undefined;

export function yaml(): Yaml {
  loadedYaml ??= createRequire(import.meta.url)("yaml") as Yaml;
  return loadedYaml;
}

export function cel(): Cel {
  loadedCel ??= createRequire(import.meta.url)("@marcbachmann/cel-js") as Cel;
  return loadedCel;
}
