import { expect, test } from "vitest";
import { Sources, showProblem } from "./show-problems.js";

const KEY = `sk-ant-api03-${"aB3".repeat(20)}`;

function frame(text: string) {
  const sources = new Sources();
  sources.add({ file: "f", text });
  const place = { file: "f", line: 1, column: text.indexOf("HERE") + 1 };
  return showProblem({ message: "m", place }, sources, (_, plain) => plain)
    .split("\n")
    .slice(1);
}

test.each([
  ["tabs", "\t\ta: HERE"],
  ["a control character", "a\u001b[2J HERE"],
  ["a key", `a: ${KEY} HERE`],
  ["a long line, cut inside a key", `${"x ".repeat(5000)}${KEY} ${"y ".repeat(20)}HERE${" z".repeat(5000)}`],
])("the caret stays on its place after %s, and nothing harmful is shown", (_, text) => {
  const [line, caret] = frame(text);
  expect(caret.indexOf("^")).toBe(line.indexOf("HERE"));
  expect(line).not.toMatch(/aB3aB3|\p{Cc}/u);
  expect(line.length).toBeLessThan(150);
});

test("a wide character takes two columns", () => {
  const [line, caret] = frame("天気: HERE");
  expect(caret.indexOf("^")).toBe(line.indexOf("HERE") + 2);
});
