import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";

test("wrapped tools and agents keep their types", () => {
  const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));
  const options =
    "--ignoreConfig --noEmit --strict --noUncheckedIndexedAccess --skipLibCheck --target es2024 --module nodenext --types node";
  const command = [path("../../../node_modules/typescript/bin/tsc"), ...options.split(" "), path("types.fixture.ts")];
  const { stdout, status } = spawnSync(process.execPath, command, { encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});
