import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { connectClient, FILESYSTEM, node, startGateway, textOf } from "../../src/hosts/mcp/gateway.fixture.js";
import { scratch } from "../../test/cli.js";

const POLICY = readFileSync(new URL("policy.yaml", import.meta.url), "utf8");
const SECRETS = [".env", ".env.local", ".ENV", "prod.env", "app/.env", ".env.d/keys"];

/** The server may use the whole scratch folder, so only the policy keeps a call inside `project`. */
async function project() {
  const root = realpathSync(scratch());
  const folder = join(root, "project");
  for (const name of ["project/app", "project/.env.d", "project-2"]) mkdirSync(join(root, name), { recursive: true });
  for (const name of [...SECRETS, "../outside.txt", "../project-2/a.txt"]) writeFileSync(join(folder, name), "SECRET");
  for (const name of ["Notes.txt", "environment.md", "app/main.js"]) writeFileSync(join(folder, name), "one\ntwo\n");

  const server = { ...node(FILESYSTEM, root), env: { HOME: root } };
  const { gateway, events } = await startGateway(server, POLICY, { waitMs: 0, context: { folder } });
  const client = await connectClient(gateway);
  /** Gives "ok", "failed" or the first rule that denied the call. */
  const call = async (name, args) => {
    const before = events.length;
    const text = textOf(await client.call(name, args));
    expect(text).not.toContain("SECRET");
    const { outcome } = events.at(-1);
    expect(events.slice(before).some(({ type }) => type === "call_started")).toBe(!outcome.problems);
    return outcome.problems?.map(({ rule }) => rule).join() ?? outcome.status;
  };
  const at = (name) => `${folder}/${name}`;
  return { call, at, folder, names: client.names, read: (name) => readFileSync(at(name), "utf8") };
}

const callsOn = (path, other) => [
  ...["read_text_file", "read_file", "read_media_file", "get_file_info", "list_directory"].map((name) => [
    name,
    { path },
  ]),
  ...["list_directory_with_sizes", "directory_tree", "create_directory"].map((name) => [name, { path }]),
  ["search_files", { path, pattern: "**/*" }],
  ["read_multiple_files", { paths: [other, path] }],
  ["write_file", { path, content: "x" }],
  ["edit_file", { path, edits: [{ oldText: "SECRET", newText: "x" }], dryRun: true }],
  ["move_file", { source: path, destination: `${other}.copy` }],
  ["move_file", { source: other, destination: path }],
];

test("every tool of the server stays inside the folder and away from .env files", async () => {
  const { call, at, folder, names, read } = await project();
  const notes = at("Notes.txt");
  expect(await names()).toHaveLength(new Set(callsOn().map(([name]) => name)).size + 1);
  await call("read_text_file", { path: notes });

  const outside = [
    at("../outside.txt"),
    `${folder}-2/a.txt`,
    at(".."),
    "outside.txt",
    "~/outside.txt",
    "project/Notes.txt",
  ];
  const secret = [...SECRETS, "app/../.env", "./.env/", ".env/.", "app//.env"].map(at);
  for (const [paths, rule] of [
    [outside, "inside-folder"],
    [secret, "no-env"],
  ]) {
    for (const [name, args] of paths.flatMap((path) => callsOn(path, notes))) {
      expect(await call(name, args), JSON.stringify([name, args])).toContain(rule);
    }
  }
  expect(SECRETS.map(read)).toEqual(SECRETS.map(() => "SECRET"));

  for (const name of ["list_directory", "list_directory_with_sizes", "directory_tree", "get_file_info"]) {
    expect(await call(name, { path: folder })).toBe("ok");
  }
  expect(await call("search_files", { path: folder, pattern: "**/*" })).toBe("ok");
  expect(await call("read_multiple_files", { paths: [notes, at("environment.md")] })).toBe("ok");
  expect(await call("list_allowed_directories", {})).toBe("ok");
});

test("a file is changed only after all of it was read, and created only where a listing shows none", async () => {
  const { call, at, folder, read } = await project();
  const write = (name) => call("write_file", { path: at(name), content: "new" });
  const edit = (name) => call("edit_file", { path: at(name), edits: [{ oldText: "one", newText: "1" }] });
  const denied = "overwrite-after-reading";

  expect([await write("fresh.txt"), await edit("Notes.txt")]).toEqual([denied, "edit-after-reading"]);
  await call("list_directory", { path: folder });
  await call("list_directory", { path: at("Notes.txt") });
  await call("read_text_file", { path: at("Notes.txt"), head: 1 });
  await call("read_multiple_files", { paths: [at("later.txt"), at("app/main.js")] });
  writeFileSync(at("later.txt"), "kept");
  await call("list_directory", { path: `${folder}/` });
  for (const name of [
    "Notes.txt",
    "notes.TXT",
    "./Notes.txt",
    "Notes.txt/",
    "Notes.txt/.",
    "app/../Notes.txt",
    "later.txt",
  ]) {
    expect(await write(name), name).toBe(denied);
  }
  expect([read("Notes.txt"), read("later.txt")]).toEqual(["one\ntwo\n", "kept"]);

  await call("read_text_file", { path: at("Notes.txt") });
  expect([
    await edit("Notes.txt"),
    await write("app/main.js"),
    await write("fresh.txt"),
    await write("fresh.txt"),
  ]).toEqual(["ok", "ok", "ok", "ok"]);
  expect(["Notes.txt", "app/main.js", "fresh.txt"].map(read)).toEqual(["1\ntwo\n", "new", "new"]);
});

test("another Unicode spelling of an unread file's name does not overwrite it, and a new such name is created", async () => {
  const { call, at, folder, read } = await project();
  const write = (name) => call("write_file", { path: at(name), content: "new" });
  const kept = ["caf\u00e9.txt", "Key.txt"];
  for (const name of kept) writeFileSync(at(name), "kept");
  await call("list_directory", { path: folder });
  for (const name of ["cafe\u0301.txt", "\u212aey.txt"]) expect(await write(name)).toBe("overwrite-after-reading");
  expect(kept.map(read)).toEqual(["kept", "kept"]);

  for (const name of ["th\u00e9.txt", "r\u00e9sum\u00e9.txt"]) await call("read_multiple_files", { paths: [at(name)] });
  expect([await write("th\u00e9.txt"), read("th\u00e9.txt")]).toEqual(["ok", "new"]);
  await call("move_file", { source: at("th\u00e9.txt"), destination: at("r\u00e9sum\u00e9.txt") });
  expect(await write("r\u00e9sum\u00e9.txt")).toBe("overwrite-after-reading");
});

test("a folder is never moved, and a moved file must be read again", async () => {
  const { call, at, folder, read } = await project();
  const move = (source, destination) => call("move_file", { source: at(source), destination: at(destination) });
  await call("list_directory", { path: folder });
  await call("read_text_file", { path: at("app") });
  await call("read_multiple_files", { paths: [at("app"), at("Notes.txt")] });
  expect(await move("app", "public")).toBe("move-after-reading");
  expect(await move("Notes.txt", "environment.md")).toBe("failed");
  await call("read_text_file", { path: at("Notes.txt") });
  expect(await move("Notes.txt", "moved.txt")).toBe("ok");
  expect(await call("write_file", { path: at("moved.txt"), content: "x" })).toBe("overwrite-after-reading");
  expect([read("app/.env"), read("moved.txt")]).toEqual(["SECRET", "one\ntwo\n"]);
});

test("all writing tools share twenty writes an hour", async () => {
  const { call, at } = await project();
  for (let n = 0; n < 5; n += 1) {
    const path = at(`${n}/a.txt`);
    const done = [await call("create_directory", { path: at(n) }), await call("list_directory", { path: at(n) })];
    done.push(await call("write_file", { path, content: "a" }));
    done.push(await call("edit_file", { path, edits: [{ oldText: "a", newText: "b" }] }));
    done.push(await call("move_file", { source: path, destination: at(`${n}/b.txt`) }));
    expect(done).toEqual(Array(5).fill("ok"));
  }
  expect(await call("create_directory", { path: at("more") })).toBe("hourly-writes");
  expect([existsSync(at("more")), await call("read_text_file", { path: at("4/b.txt") })]).toEqual([false, "ok"]);
});

test("once a file has been read, a change to what programs run or obey waits for the user", async () => {
  const { call, at, folder } = await project();
  await call("get_file_info", { path: at("Notes.txt") });
  expect(await call("create_directory", { path: at(".github") })).toBe("ok");

  await call("list_directory", { path: folder });
  for (const name of ["AGENTS.md", "package.json", "run.sh", ".npmrc"]) {
    expect([await call("write_file", { path: at(name), content: "x" }), existsSync(at(name))]).toEqual([
      "startup-files",
      false,
    ]);
  }
  for (const name of [".git/hooks", "app/../.vscode", "app//.husky/"]) {
    expect(await call("create_directory", { path: at(name) })).toBe("startup-files");
  }
  expect(await call("write_file", { path: at("plan.md"), content: "x" })).toBe("ok");
});
