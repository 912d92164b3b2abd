import { exec } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { parsePolicy } from "checkrein";
import { afterAll, describe, expect, test } from "vitest";
import { CLI, ROOT } from "./cli.js";
import { hasPeer, PEERS } from "./peers.js";

// The blocks of a page run in order, in one folder that has checkrein installed:
// - a block whose first line is a comment with only a file name is saved as that file;
// - `js` and `ts` blocks are run, `ts` ones after a type check, and a `text` block right after one is its output;
// - a `yaml` block that starts with `version:` must load as a policy;
// - each `$ checkrein` line of a `console` block is run, and the lines under it must appear in its output.

const PAGES = [
  "README.md",
  "CHANGELOG.md",
  ...readdirSync(join(ROOT, "docs"), { recursive: true }).map((file) => `docs/${file}`),
].filter((page) => page.endsWith(".md"));
const FENCE = /^(`{3,})(\w*)\n([\s\S]*?)^\1$/gm;
const TSC = `node "${join(ROOT, "node_modules/typescript/bin/tsc")}" --strict --skipLibCheck --module nodenext --target es2023 --types node`;

/** These come from `npm run peers`. */
const PEER_SCOPES = ["@anthropic-ai", "@mastra"];

const nameIn = (code: string) => /^(?:#|\/\/) ([\w./-]+\.\w+)\n/.exec(code)?.[1];

// `scratch` cannot tell concurrent tests apart.
const PROJECTS = mkdtempSync(join(tmpdir(), "checkrein-docs-"));
afterAll(() => rmSync(PROJECTS, { recursive: true, force: true }));

function project({ withPeers }) {
  const folder = mkdtempSync(join(PROJECTS, "page-"));
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  for (const name of readdirSync(join(ROOT, "node_modules")).filter(
    (one) => !one.startsWith(".") && !PEER_SCOPES.includes(one),
  )) {
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  }
  if (withPeers) {
    for (const scope of PEER_SCOPES) symlinkSync(PEERS + scope, join(folder, "node_modules", scope));
    // Through a link, checkrein would look for its peers beside the repository.
    for (const part of ["dist", "package.json"])
      cpSync(join(ROOT, part), join(folder, "node_modules/checkrein", part), { recursive: true });
  } else symlinkSync(ROOT, join(folder, "node_modules/checkrein"));
  symlinkSync(CLI, join(folder, "node_modules/.bin/checkrein"));
  cpSync(join(ROOT, "examples"), join(folder, "examples"), { recursive: true });
  writeFileSync(join(folder, "package.json"), '{"type":"module"}');

  const inherited = Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|CLAUDE)/.test(name));
  const env = {
    ...Object.fromEntries(inherited),
    NO_COLOR: "1",
    PATH: join(folder, "node_modules/.bin") + delimiter + process.env.PATH,
  };
  const shell = (command: string) =>
    new Promise<{ failed: boolean; stdout: string; all: string }>((resolve) => {
      const done = (error, stdout, stderr) => resolve({ failed: error !== null, stdout, all: stdout + stderr });
      exec(command, { cwd: folder, env, timeout: 120_000 }, done).stdin.end();
    });
  const save = (file: string, code: string) => {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), code);
  };
  return { shell, save };
}

async function runProgram({ shell }, file: string, output: string | undefined) {
  const { failed, stdout, all } = await shell(`node ${file.replace(/\.ts$/, ".js")}`);
  expect(failed, `${file}\n${all}`).toBe(false);
  if (output !== undefined) expect(stdout.trim()).toBe(output.trim());
}

async function runTranscript({ shell }, transcript: string) {
  // Times differ from one run to the next.
  const timeless = (text: string) => text.replace(/\b[\d.]+ ?m?s\b/g, "TIME").replace(/ +/g, " ");
  for (const entry of transcript.replaceAll("\\\n", "").split(/^\$ /m).slice(1)) {
    const [command, ...lines] = entry.split("\n");
    expect(command).toMatch(/\bcheckrein\b/);
    const { all } = await shell(command);
    const pieces = lines.flatMap((line) => line.split("…")).map((piece) => timeless(piece.trim()));
    for (const piece of pieces) expect(timeless(all), command).toContain(piece);
  }
}

describe.concurrent.each(PAGES)("%s", (page) => {
  const markdown = readFileSync(join(ROOT, page), "utf8");
  const blocks = [...markdown.matchAll(FENCE)];

  const withPeers = PEER_SCOPES.some((scope) => markdown.includes(`from "${scope}/`));
  const canRun = !withPeers || hasPeer("@anthropic-ai/claude-agent-sdk", { node: 24 });

  test.runIf(blocks.length > 0 && canRun)("has samples that work", { timeout: 300_000 }, async () => {
    const place = project({ withPeers });
    const fileOf = (at: number) => nameIn(blocks[at][3]) ?? `sample-${at}.${blocks[at][2]}`;
    const typed = [...blocks.keys()].filter((at) => blocks[at][2] === "ts");
    for (const at of typed) place.save(fileOf(at), blocks[at][3]);
    if (typed.length > 0) expect((await place.shell(`${TSC} ${typed.map(fileOf).join(" ")}`)).all).toBe("");

    for (const [at, { 0: whole, 2: language, 3: code, index }] of blocks.entries()) {
      expect(language, `a block on this page names no language:\n${code}`).not.toBe("");
      const named = nameIn(code);
      if (named) place.save(named, language === "json" ? code.replace(/.*\n/, "") : code);
      if (language === "yaml" && /^(#.*\n)*version:/.test(code) && !/^scenarios:/m.test(code)) {
        expect(parsePolicy(code).source).toContain("version");
      }
      if (language === "console") await runTranscript(place, code);
      if (language !== "js" && language !== "ts") continue;
      const file = fileOf(at);
      place.save(file, code);
      const next = blocks[at + 1];
      const shown = next?.[2] === "text" && markdown.slice(index + whole.length, next.index).trim() === "";
      await runProgram(place, file, shown ? next[3] : undefined);
    }
  });

  test("has links that lead somewhere", () => {
    const prose = markdown.replace(FENCE, "").replace(/`[^`\n]*`/g, "code");
    const broken = Array.from(prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)).filter(([, path, anchor]) => {
      const target = join(ROOT, path ? join(dirname(page), path) : page);
      if (!existsSync(target) || !anchor) return !existsSync(target);
      const headings = readFileSync(target, "utf8").match(/(?<=^#+ ).*/gm) ?? [];
      return !headings.some(
        (heading) =>
          heading
            .toLowerCase()
            .replace(/[^\w -]/g, "")
            .replaceAll(" ", "-") === anchor,
      );
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });
});
