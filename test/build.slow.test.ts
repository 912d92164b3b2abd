import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { ROOT } from "./cli.js";

const read = (file) => readFileSync(join(ROOT, file), "utf8");
const manifest = JSON.parse(read("package.json"));
const entries = Object.values(manifest.exports).filter((entry) => entry.types);
const installed = ["checkrein", ...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies })];
const isMissing = (name) => !isBuiltin(name) && !installed.some((one) => `${name}/`.startsWith(`${one}/`));

function packagesLoadedBy(entryPoints) {
  const options = {
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
    outdir: "unused",
  };
  const { metafile } = buildSync({ ...options, entryPoints, absWorkingDir: ROOT, metafile: true, logLevel: "silent" });
  const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
  return [...new Set(imports.map(({ path }) => path))];
}

test("the built code imports only packages that an install has", () => {
  const agents = readdirSync(join(ROOT, "dist/agents"), { recursive: true }).filter((file) =>
    file.endsWith("index.js"),
  );
  const files = [
    ...entries.map((entry) => entry.default),
    manifest.bin.checkrein,
    ...agents.map((file) => `dist/agents/${file}`),
  ];
  expect(packagesLoadedBy(files).filter(isMissing)).toEqual([]);
});

test("the main entry imports no package, and nothing of Node's", () => {
  expect(packagesLoadedBy(["dist/index.js"])).toEqual([]);
});

test("the public types import only packages that an install has", () => {
  const files = new Set(entries.map((entry) => join(entry.types)));
  const missing = [];
  for (const file of files) {
    for (const [, name] of read(file).matchAll(/(?:^(?:import|export) .*from |import\()"([^"]+)"/gm)) {
      if (name.startsWith(".")) files.add(join(dirname(file), name.replace(/\.js$/, ".d.ts")));
      else if (isMissing(name)) missing.push(`${file}: ${name}`);
    }
  }
  expect(missing).toEqual([]);
});

test("an error from another entry is an instance of the main entry's class, and its stack names functions", () => {
  const program = `
    import { ConfigError } from "checkrein";
    import { fromAiSdk } from "checkrein/models";
    try { fromAiSdk({}, { unknown: 1 }); } catch (error) { console.log(error instanceof ConfigError, error.stack); }`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", program], {
    cwd: ROOT,
    encoding: "utf8",
  });
  expect(printed).toMatch(/^true ConfigError[\s\S]*at fromAiSdk /);
});

test("the joined library has short lines, and its stack names inner functions too", () => {
  const program = `import { parsePolicy } from "checkrein"; parsePolicy(1);`;
  const { stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], {
    cwd: ROOT,
    encoding: "utf8",
  });
  expect(stderr).toMatch(/ConfigError[\s\S]*at readPolicy .*\s+at parsePolicy /);
  expect(stderr.length).toBeLessThan(3000);
});

test("copied packages keep their licences", () => {
  expect(read("dist/vendor/LICENSES.txt")).toMatch(/^commander \d[\s\S]*^hono \d[\s\S]*^yaml \d[\s\S]*Permission/m);
});
