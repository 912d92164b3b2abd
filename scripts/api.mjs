// Compares the public API of the build with the reports under api/. With --update, it rewrites them.
import { mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";

const update = process.argv.includes("--update");
const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
const entries = Object.entries(exports).filter(([, { types }]) => types);
const reportTempFolder = mkdtempSync(join(tmpdir(), "checkrein-api-"));
const compilerOptions = { module: "NodeNext", target: "ES2023", strict: true, skipLibCheck: true, types: ["node"] };
const silent = { default: { logLevel: "none" } };
mkdirSync("api", { recursive: true });

for (const [subpath, { types }] of entries) {
  const name = subpath === "." ? "checkrein" : subpath.slice(2);
  const config = ExtractorConfig.prepare({
    packageJsonFullPath: resolve("package.json"),
    configObject: {
      projectFolder: resolve("."),
      mainEntryPointFilePath: resolve(types),
      newlineKind: "lf",
      compiler: { overrideTsconfig: { compilerOptions, files: [resolve(types)] } },
      apiReport: {
        enabled: true,
        reportFileName: name,
        reportFolder: resolve("api"),
        reportTempFolder,
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: silent, tsdocMessageReporting: silent },
    },
  });
  const messageCallback = (message) => {
    message.handled = message.logLevel !== "error";
  };
  const { apiReportChanged, errorCount } = Extractor.invoke(config, { localBuild: update, messageCallback });
  if (errorCount > 0 || (apiReportChanged && !update)) {
    console.error(
      `api/${name}.api.md is out of date. If the change keeps every program working: npm run api -- --update`,
    );
    process.exitCode = 1;
  }
  if (/\bany\b/.test(readFileSync(`api/${name}.api.md`, "utf8"))) {
    console.error(`api/${name}.api.md has an "any".`);
    process.exitCode = 1;
  }
}
rmSync(reportTempFolder, { recursive: true });
if (!process.exitCode) console.log(`The API of ${entries.length} entry points matches api/.`);
