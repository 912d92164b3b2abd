import { scriptedModel } from "checkrein/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonProtocol } from "./index.js";
import { itemsOf, packages, request } from "./loopback.fixture.js";
import { geocode, runOn } from "./runs.fixture.js";

const [from] = packages(/compatible/);
const says = (text: string, more = {}) => ({ blocks: [{ text }], ...more });
const CALL = '{"tool":"geocode","args":{"city":"Oslo"}}';
const ANSWER = says('{"tool":"final_answer","args":{"answer":"It is cold."}}');
const run = (turns, settings = {}, on = from) => runOn(on, turns, { wrap: jsonProtocol, ...settings });

test.each([
  ["as it is", CALL],
  ["with its keys the other way round", ' {"args": {"city": "Oslo"}, "tool": "geocode"}\n'],
  ["in one code fence", `\`\`\`json\n${CALL}\n\`\`\``],
])("an action %s runs, and its result goes back as one JSON value", async (_, text) => {
  const { run: result, ran, requests } = await run([says(text), ANSWER]);
  expect([result.answer, ran]).toEqual(["It is cold.", ["geocode Oslo"]]);
  expect(requests[0].messages[0].content).toMatch(/^Be brief\.\n\n.*"tool":"geocode".*"tool":"final_answer"/s);
  expect(requests[1].messages.slice(2)).toEqual([
    { role: "assistant", content: text },
    { role: "user", content: '{"tool":"geocode","result":{"found":"Oslo"}}' },
  ]);
});

test.each([
  ["prose", "It is cold.", "not strict JSON"],
  ["prose around an action", `Sure! ${CALL}`, "not strict JSON"],
  ["two actions", CALL + CALL, "not strict JSON"],
  ["a list of actions", `[${CALL}]`, "not a JSON object"],
  ["a third key", '{"tool":"geocode","args":{"city":"Oslo"},"thought":""}', '"thought"'],
  ["a key named __proto__", '{"tool":"geocode","args":{"city":"Oslo"},"__proto__":{}}', '"__proto__"'],
  ["other keys", '{"name":"geocode","arguments":{"city":"Oslo"}}', '"name", "arguments"'],
  ["a repeated key", '{"tool":"other","tool":"geocode","args":{"city":"Oslo"}}', "not strict JSON"],
  ["a repeated argument", '{"tool":"geocode","args":{"city":"Lyon","city":"Oslo"}}', "not strict JSON"],
  ["no args", '{"tool":"geocode"}', '"args" must be an object'],
  ["args as a string", '{"tool":"geocode","args":"{\\"city\\":\\"Oslo\\"}"}', '"args" must be an object'],
  ["a tool that is no string", '{"tool":["geocode"],"args":{}}', '"tool" must be'],
  ["an answer of the wrong shape", '{"tool":"final_answer","args":{"answer":5}}', 'one key, "answer"'],
  ["nothing", " ", "empty"],
])("%s is fed back as a parse error, and three in a row end the run", async (_, text, reason) => {
  const { run: result, ran, requests } = await run([says(text)]);
  expect([result.status, result.steps, result.validationErrors, ran]).toEqual(["parse_budget", 3, 3, []]);
  expect(requests[1].messages.at(-1)).toEqual({ role: "user", content: expect.stringContaining(reason) });
});

test("a good action begins the count again", async () => {
  const { run: result } = await run([says("?"), says("?"), says(CALL), says("?"), says("?"), ANSWER]);
  expect([result.status, result.validationErrors]).toEqual(["ok", 4]);
});

test.each([
  ["a whole action in a reply that was cut off", says(CALL, { stop: "length" })],
  ["a native call", { blocks: [{ text: CALL }, geocode("Oslo")] }],
  ["an action in reasoning", { blocks: [{ thinking: CALL }] }],
])("%s does not run", async (_, turn) => {
  const { run: result, ran } = await run([turn]);
  expect([result.status, ran]).toEqual(["parse_budget", []]);
});

test("an unknown tool is the guard's to deny, and comes back as an error", async () => {
  const { outcomes, requests } = await run([says('{"tool":"shell","args":{}}'), ANSWER]);
  expect(outcomes).toEqual(["unknown_tool"]);
  expect(Object.keys(JSON.parse(requests[1].messages.at(-1).content))).toEqual(["tool", "error"]);
});

test("where the policy has a tool for answers, there is no other way to answer", async () => {
  const policy = "version: 1\ntools: { finish: {} }\nanswer: { from: { tool: finish, arg: city } }";
  const {
    run: result,
    outcomes,
    requests,
  } = await run([ANSWER, says(CALL.replace("geocode", "finish"))], { names: ["finish"], policy });
  expect([result.answer, outcomes]).toEqual(["Oslo", ["unknown_tool", "ok"]]);
  expect(requests[0].messages[0].content).not.toContain("final_answer");
});

test("a real tool named final_answer stays a tool", async () => {
  const turns = [
    says(CALL.replace("geocode", "final_answer")),
    says('{"tool":"final_answer_","args":{"answer":"Done."}}'),
  ];
  const { run: result, ran } = await run(turns, { names: ["final_answer"] });
  expect([result.answer, ran]).toEqual(["Done.", ["final_answer Oslo"]]);
});

test("signed thinking goes back with its action", async () => {
  const turn = { blocks: [{ thinking: "Look.", signature: "opaque-1" }, { text: CALL }] };
  const { requests } = await run([turn, ANSWER], {}, packages(/anthropic/)[0]);
  expect(itemsOf(requests[1]).slice(1, 3)).toMatchObject([{ signature: "opaque-1" }, { text: CALL }]);
});

test("the guard gets the text of args exactly as it was written", async () => {
  const json = fc.dictionary(fc.string(), fc.oneof(fc.string(), fc.integer(), fc.dictionary(fc.string(), fc.string())));
  const property = fc.asyncProperty(json, fc.string(), fc.nat(2), async (value, tool, indent) => {
    const args = JSON.stringify(value, null, indent);
    const reply = await jsonProtocol(
      scriptedModel([{ text: `{"tool":${JSON.stringify(tool)}, "args": ${args} }` }]),
    ).generate(request());
    expect(reply.parts).toMatchObject([{ type: "call", name: tool, arguments: args }]);
  });
  await fc.assert(property, { seed: 4 });
});
