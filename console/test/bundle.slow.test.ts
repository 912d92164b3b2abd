import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ROOT } from "../../test/cli.js";

const BUILT = join(ROOT, "dist/console");

test("everything that a browser loads is under 100 KB gzipped", () => {
  const files = ["index.html", ...readdirSync(join(BUILT, "assets")).map((name) => `assets/${name}`)];
  expect(files.some((name) => name.endsWith(".js"))).toBe(true);
  const sizes = files.map((name) => gzipSync(readFileSync(join(BUILT, name))).length);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(100_000);
});

test("the bundle carries the licence of the library inside it", () => {
  expect(readFileSync(join(BUILT, "licenses.txt"), "utf8")).toMatch(/preact.*MIT/s);
});
