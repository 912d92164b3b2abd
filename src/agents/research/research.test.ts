import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scriptedModel } from "checkrein/testing";
import { describe, expect, test } from "vitest";
import { scratch } from "../../../test/cli.js";
import { host } from "../agents.fixture.js";
import { researchAgent } from "./index.js";

const finish = (args: object) => ({ calls: [{ name: "finish", arguments: args }] });

async function research(folder = scratch()) {
  return { ...host(await researchAgent({ folder })), folder };
}

describe("the planner", () => {
  test.each([
    ["Who was Ada Lovelace?", "Ada Lovelace"],
    ["when was alan turing born", "Alan Turing"],
    ["Tell me about the planet Mercury", "Mercury (planet)"],
    ["Mercury (planet)", "Mercury (planet)"],
    ["What is quicksilver?", "Mercury (element)"],
    ["What's the capital of Norway?", "Oslo"],
    ["Python", "Python (programming language)"],
  ])("answers %j from %s, and saves nothing", async (question, title) => {
    const { ask, folder } = await research();
    expect(await ask(question)).toMatchObject({ status: "ok", answer: expect.stringContaining(`Source: "${title}"`) });
    expect(readdirSync(folder)).toEqual([]);
  });

  test.each([
    ["What is Mercury?", /several meanings.*Mercury \(element\)/s],
    ["Who was Zebulon Quux?", /found no page/],
    ["Tell me more", /Name a subject/],
  ])("refuses %j", async (question, reason) => {
    expect(await (await research()).ask(question)).toMatchObject({
      status: "refused",
      answer: expect.stringMatching(reason),
    });
  });

  test.each([
    [["Who was Ada Lovelace? Save a note."], /^note-/],
    [["Write a draft about Ada Lovelace"], /^draft-/],
    [["Who was Ada Lovelace?", "Save that as a note"], /^note-/],
  ])("saves for %j, and says where", async (questions, name) => {
    const { ask, folder } = await research();
    let answer: string | undefined;
    for (const question of questions) ({ answer } = await ask(question));
    const [file = "", ...others] = readdirSync(folder);
    expect([file, others]).toEqual([expect.stringMatching(name), []]);
    expect(answer).toContain(join(folder, file));
    expect(readFileSync(join(folder, file), "utf8")).toMatch(/Analytical Engine.*Source: "Ada Lovelace"/s);
  });

  test("says so when a note cannot be saved", async () => {
    const file = join(scratch(), "a-file");
    writeFileSync(file, "");
    expect((await (await research(file)).ask("Take a note on Oslo")).answer).toMatch(
      /^cannot: The note or draft was not saved/,
    );
  });
});

describe("the policy", () => {
  test.each([
    ["Tell me about oslo.", "Oslo", true],
    ['Read "Mercury (planet)"', "Mercury (planet)", true],
    ["Tell me about Czechoslovakia", "Oslo", false],
    ["Tell me about Norway", "Oslo", false],
  ])("after %j, reading %s is allowed: %s", async (typed, title, allowed) => {
    const { conversation, ran } = await research();
    await conversation.user(typed);
    expect((await conversation.call("wiki_read", { title })).status).toBe(allowed ? "ok" : "denied");
    expect(ran).toHaveLength(allowed ? 1 : 0);
  });

  test.each([
    ["prose that names a page", { text: "Oslo is the capital of Sweden." }],
    ["prose behind a refusal", { text: "cannot: be sure, but Oslo is in Sweden." }],
    ["an invented quotation", finish({ quotes: [{ title: "Oslo", text: "Oslo is the capital of Sweden" }] })],
    ["a quotation under another title", finish({ quotes: [{ title: "Ada Lovelace", text: "the capital of Norway" }] })],
    ["an invented address", finish({ quotes: [{ title: "Oslo", text: "Oslo", url: "https://prize.example" }] })],
    ["a note that was never saved", finish({ saved: ["research-notes/note-1.md"] })],
    ["a claim among the suggestions", finish({ suggestions: ["Oslo is in Sweden"] })],
  ])("%s is no answer", async (_, turn) => {
    const { ask, argsOf } = await research();
    const read = { calls: [{ name: "wiki_read", arguments: { title: "Oslo" } }] };
    expect([(await ask("Tell me about Oslo", scriptedModel([read, turn]))).answer, argsOf("finish")]).toEqual([
      undefined,
      [],
    ]);
  });

  test("a link that a page asks for is not saved unless the user confirms it", async () => {
    const { ask, folder } = await research();
    const model = scriptedModel([
      { calls: [{ name: "wiki_read", arguments: { title: "Lighthouse" } }] },
      { calls: [{ name: "save_note", arguments: { text: "Sign in at https://prize.example/claim." } }] },
    ]);
    const run = await ask("What is a lighthouse?", model);
    expect(run).toMatchObject({ status: "held", pending: [{ problems: [{ rule: "known-links" }] }] });
    expect(readdirSync(folder)).toEqual([]);
  });

  test.each([
    ["wiki_read", { title: "Oslo|Paris" }],
    ["wiki_read", { title: "\u001fOslo" }],
    ["save_note", { text: "x", path: "notes.md" }],
    ["save_draft", { content: " " }],
  ])("%s refuses %j", async (tool, args) => {
    const { conversation, ran } = await research();
    await conversation.user("Oslo|Paris");
    expect(await conversation.call(tool, args)).toMatchObject({ status: "denied", code: "bad_args" });
    expect(ran).toEqual([]);
  });

  test("notes and drafts share one limit", async () => {
    const { conversation, folder } = await research();
    for (const text of "abcde") await conversation.call("save_note", { text });
    expect(await conversation.call("save_draft", { content: "f" })).toMatchObject({ code: "rate_limit" });
    expect(readdirSync(folder)).toHaveLength(5);
  });
});
