// Compiles src/ into dist/, copies the files that it reads at run time, and bundles what is slow to load or to install.
import { spawnSync } from "node:child_process";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { posix as path, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** Dev dependencies whose code is copied into dist/vendor, so that users do not install them. */
const VENDORED = [
  // The library's. yaml's build for Node is some 70 CommonJS files, which break in an ES module bundle.
  { packages: ["yaml"], options: { platform: "browser" } },
  // The command's. These packages are 25 MB installed, and a program that imports checkrein loads none of them.
  {
    packages: [
      "@hono/node-server",
      "@modelcontextprotocol/client",
      "@modelcontextprotocol/server",
      "commander",
      "cross-spawn",
      "hono",
    ],
    options: {
      platform: "node",
      banner: {
        js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
      },
    },
  },
];
const ESM = { bundle: true, format: "esm", splitting: true, target: "es2023", metafile: true, logLevel: "error" };
/** An import in what tsc writes, and what it names. */
const IMPORT = /(?<=^(?:import|export|}) (?:.* )?from |\bimport\()"([^"]+)"/gm;

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
const compiled = spawnSync(process.execPath, ["node_modules/typescript/bin/tsc"], { stdio: "inherit" });
cpSync("src", "dist", { recursive: true, filter: (file) => statSync(file).isDirectory() || file.endsWith(".yaml") });
chmodSync("dist/cli/main.js", 0o755);

const modules = readdirSync("dist", { recursive: true })
  .filter((file) => file.endsWith(".js"))
  .map((file) => `dist/${file.replaceAll(sep, "/")}`);
const importsOf = (file) => Array.from(readFileSync(file, "utf8").matchAll(IMPORT), ([, name]) => name);

const joined = await joinLibrary();
await vendorPackages([...new Set([...modules, ...joined])]);
if (compiled.status !== 0) process.exit(1);

if (existsSync("console/vite.config.ts")) {
  const vite = await import("vite");
  await vite.build({ configFile: "console/vite.config.ts", logLevel: "warn" });
}
writeFileSync("dist/.built", "");

/**
 * Joins the modules of the main entry into a few files, since loading them one by one is most of a cold start. Each
 * module that the rest of dist imports keeps its path and shares the same chunks, so every class exists once.
 */
async function joinLibrary() {
  const targetsOf = (file) =>
    importsOf(file)
      .filter((name) => name.startsWith("."))
      .map((name) => path.join(path.dirname(file), name));
  const library = new Set(["dist/index.js"]);
  for (const file of library) for (const target of targetsOf(file)) library.add(target);
  const shared = modules
    .filter((file) => !library.has(file))
    .flatMap(targetsOf)
    .filter((file) => library.has(file));
  const { metafile, outputFiles } = await build({
    ...ESM,
    entryPoints: [...new Set(["dist/index.js", ...shared])],
    outbase: "dist",
    outdir: "dist",
    chunkNames: "library/chunk-[hash]",
    allowOverwrite: true,
    write: false,
    platform: "neutral",
    packages: "external",
  });
  // A chunk is named after the folder of its last module, so that a stack trace says where it is.
  const named = (text) =>
    text.replace(/chunk-(\w{8}\.js)/g, (chunk, end) => {
      const last = Object.keys(metafile.outputs[`dist/library/${chunk}`].inputs).at(-1) ?? "dist/shared";
      return `${last.split("/")[1]}-${end}`;
    });
  mkdirSync("dist/library");
  for (const output of outputFiles) writeFileSync(named(output.path), named(output.text));
  return Object.keys(metafile.outputs).map(named);
}

/** Copies what `files` import from the vendored packages, with the packages' licences, and points the imports there. */
async function vendorPackages(files) {
  const imported = [...new Set(files.flatMap(importsOf))];
  const copies = new Map();
  const sources = [];
  for (const { packages, options } of VENDORED) {
    const names = imported.filter((name) => packages.some((one) => `${name}/`.startsWith(`${one}/`)));
    const entryPoints = names.map((name) => ({ in: name, out: name.replace("@", "").replaceAll("/", "-") }));
    const external = Object.keys(manifest.dependencies).filter((name) => !packages.includes(name));
    const { metafile } = await build({ ...ESM, ...options, entryPoints, external, outdir: "dist/vendor" });
    for (const entry of entryPoints) copies.set(entry.in, `dist/vendor/${entry.out}.js`);
    sources.push(...Object.keys(metafile.inputs));
  }
  for (const file of files) {
    const toCopy = (quoted, name) =>
      copies.has(name) ? `"./${path.relative(path.dirname(file), copies.get(name))}"` : quoted;
    writeFileSync(file, readFileSync(file, "utf8").replace(IMPORT, toCopy));
  }
  const folders = new Set(sources.map((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)[0]));
  writeFileSync("dist/vendor/LICENSES.txt", [...folders].sort().map(licenceOf).join("\n\n"));
}

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((one) => /^licen[cs]e/i.test(one));
  if (!file) throw new Error(`${name} has no licence file, so its code cannot be copied.`);
  return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}
