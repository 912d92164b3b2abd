// Compiles src/ into dist/, copies the files that it reads at run time, and bundles what is slow to load or to install.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { posix as path, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { build, transform } from "esbuild";
import * as vite from "vite";

/** Packages whose code is copied into dist/vendor. Users do not install them. */
const VENDORED = [
  // The library's, for the modules outside it. yaml's build for Node is CommonJS, which breaks in an ES module bundle.
  {
    packages: ["@noble/hashes", "yaml"],
    options: { platform: "browser", minify: true, lineLimit: 200 },
  },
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
const LIBRARY = "dist/library.js";
const ESM = { bundle: true, format: "esm", target: "es2023", metafile: true, logLevel: "error" };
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
const pathFrom = (file, target) => `./${path.relative(path.dirname(file), target)}`;

writeLicences([...(await joinLibrary()), ...(await vendorPackages(modules))]);
await copyAsCommonJs();
if (compiled.status !== 0) process.exit(1);

if (existsSync("console/vite.config.ts")) {
  await vite.build({ configFile: "console/vite.config.ts", logLevel: "warn" });
}
writeFileSync("dist/.built", "");

/**
 * Joins the modules of the main entry into dist/library.js, since loading them one by one is most of a cold start. Each
 * module that the rest of dist imports keeps its path and exports its part of that file, so every class exists once.
 * Gives the files of packages that it copied.
 */
async function joinLibrary() {
  const relativeImports = (file) => importsOf(file).filter((name) => name.startsWith("."));
  const targetsOf = (file) => relativeImports(file).map((name) => path.join(path.dirname(file), name));
  const library = new Set(["dist/index.js"]);
  for (const file of library) for (const target of targetsOf(file)) library.add(target);
  const wanted = new Set(modules.filter((file) => !library.has(file)).flatMap(targetsOf));
  const entries = [...library].filter((file) => wanted.has(file) || file.endsWith("/index.js"));

  const options = { ...ESM, platform: "neutral", packages: "external", write: false };
  const { outputs } = (await build({ ...options, entryPoints: entries, outbase: "dist", outdir: "dist" })).metafile;
  // Two modules may export one name, so each name carries its module's number inside the joined file.
  const list = (file, write) => outputs[file].exports.map((name) => write(name, `${name}$${entries.indexOf(file)}`));
  const contents = entries.map(
    (file) => `export { ${list(file, (name, joined) => `${name} as ${joined}`)} } from "./${file}";`,
  );
  const { outputFiles, metafile } = await build({
    ...options,
    stdin: { contents: contents.join("\n"), resolveDir: "." },
    // Each further file costs a millisecond or two, so the library holds what it uses of its packages.
    packages: "bundle",
    platform: "browser",
    // The engine builds the sets of a literal such as /\p{L}/u while it reads the file, whether or not they are used.
    supported: { "regexp-unicode-property-escapes": false },
  });
  writeFileSync(LIBRARY, await compact(outputFiles[0].text));
  for (const file of entries) {
    const names = list(file, (name, joined) => `${joined} as ${name}`);
    writeFileSync(file, `export { ${names.join(", ")} } from "${pathFrom(file, LIBRARY)}";\n`);
  }
  return Object.keys(metafile.inputs).filter((file) => file.includes("node_modules/"));
}

/** Less text is read sooner. Functions and classes keep their names, which stack traces show. */
async function compact(source) {
  // esbuild could keep those names only by setting each one at import.
  const options = { module: true, compress: false, mangle: { keepNames: true } };
  const { code, errors } = await vite.minify(LIBRARY, source, options);
  if (errors.length > 0) throw new Error(`${LIBRARY} could not be minified: ${errors[0].message}`);
  // Node prints the line that threw an uncaught error, so lines stay short.
  return (await transform(code, { target: ESM.target, minifyWhitespace: true, minifySyntax: true, lineLimit: 100 }))
    .code;
}

/** Copies what `files` import from the vendored packages, and points the imports there. Gives the files that it copied. */
async function vendorPackages(files) {
  const imported = [...new Set(files.flatMap(importsOf))];
  const copies = new Map();
  const sources = [];
  for (const { packages, options } of VENDORED) {
    const names = imported.filter((name) => packages.some((one) => `${name}/`.startsWith(`${one}/`)));
    const entryPoints = names.map((name) => ({ in: name, out: name.replace(/^@|\.js$/g, "").replaceAll("/", "-") }));
    const external = Object.keys(manifest.dependencies).filter((name) => !packages.includes(name));
    const { metafile } = await build({
      ...ESM,
      ...options,
      entryPoints,
      external,
      splitting: true,
      outdir: "dist/vendor",
    });
    for (const entry of entryPoints) copies.set(entry.in, `dist/vendor/${entry.out}.js`);
    sources.push(...Object.keys(metafile.inputs));
  }
  for (const file of files) {
    const toCopy = (quoted, name) => (copies.has(name) ? `"${pathFrom(file, copies.get(name))}"` : quoted);
    writeFileSync(file, readFileSync(file, "utf8").replace(IMPORT, toCopy));
  }
  return sources;
}

function writeLicences(sources) {
  const folders = new Set(sources.map((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)[0]));
  writeFileSync("dist/vendor/LICENSES.txt", [...folders].sort().map(licenceOf).join("\n\n"));
}

/** Jest cannot `require` an ES module. Node and bundlers can, and package.json keeps them off this second copy. */
async function copyAsCommonJs() {
  const entryPoints = Object.values(manifest.exports).flatMap((entry) => entry.default ?? []);
  const { metafile } = await build({ ...ESM, entryPoints, packages: "external", outdir: "dist", write: false });
  const files = Object.keys(metafile.inputs);
  const options = { bundle: false, format: "cjs", platform: "node", supported: { "dynamic-import": false } };
  await build({ ...ESM, ...options, entryPoints: files, outbase: "dist", outdir: "dist/cjs" });
  writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');
}

function licenceOf(folder) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((one) => /^licen[cs]e/i.test(one));
  if (!file) throw new Error(`${name} has no licence file, so its code cannot be copied.`);
  return `${name} ${version}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
}
