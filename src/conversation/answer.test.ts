import { expect, test } from "vitest";
import { guarded, word } from "./guard.fixture.js";

const checker = (answer: string) => {
  const { conversation } = guarded({ use: {} }, `tools: { use: {} }\nanswer: ${answer}`);
  return (text) => conversation.checkAnswer(text);
};

test.each([[""], [" \n"], [undefined], [{ text: "Done." }]])("%j is no answer", (text) => {
  expect(checker("{}")(text)).toMatchObject({ verdict: "deny", problems: [{ message: "The answer is blank." }] });
});

test("rules read the answer as the user would get it: trimmed and cut", () => {
  const check = checker(`{ max_length: 8, rules: [{ id: r, says: R., require: 'answer.endsWith(" [1]")' }] }`);
  expect(check("It is so [1]").verdict).toBe("deny");
  expect(check("  Sure [1] and more")).toEqual({ verdict: "allow", answer: "Sure [1]" });
});

test("leading blanks do not hide the start of an answer from a rule", () => {
  const check = checker(`{ rules: [{ id: r, says: R., require: '!answer.startsWith("SELECT")' }] }`);
  expect(check("  SELECT 1").verdict).toBe("deny");
});

test("a placeholder does not take the answer past its length", () => {
  const { answer } = checker("{ max_length: 8, redact: [emails] }")("a@b.io");
  expect(answer).not.toContain("a@b");
  expect(answer.length).toBeLessThanOrEqual(8);
});

test("the tool that gives the answer does not run without one", async () => {
  const policy = "tools: { finish: {} }\nanswer: { from: { tool: finish, arg: text } }";
  const { conversation, ran } = guarded({ finish: {} }, policy);
  for (const args of [{}, { text: " " }, { text: 1 }])
    expect(word(await conversation.call("finish", args))).toBe("policy");
  expect(ran).toEqual([]);
});
