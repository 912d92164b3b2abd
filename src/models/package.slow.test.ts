import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "../../test/cli.js";

test("models of both specifications type-check, and the declarations need neither installed", () => {
  const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  const tsc = [join(ROOT, "node_modules/typescript/bin/tsc"), ...flags, "src/models/types.fixture.ts"];
  expect(spawnSync(process.execPath, tsc, { cwd: ROOT, encoding: "utf8" })).toMatchObject({ stdout: "", status: 0 });
  for (const file of ["index", "from-ai-sdk", "ai-sdk-types", "json-protocol"]) {
    expect(readFileSync(join(ROOT, `dist/models/${file}.d.ts`), "utf8")).not.toMatch(/from "[^.]/);
  }
});

test.each(["models/index", "models/testing", "otel/index"])("%s bundles for a runtime without Node", async (entry) => {
  const entryPoints = [join(ROOT, `src/${entry}.ts`)];
  const { outputFiles } = await build({ entryPoints, bundle: true, platform: "browser", format: "esm", write: false });
  expect(outputFiles[0].text).not.toMatch(/\bimport\(|\brequire\(|\bprocess\.\w|\bBuffer\.(from|concat|byteLength)/);
});
