import { expect, test } from "vitest";
import { argumentsOf } from "./arguments.js";

const STRING = { type: "string" };
const read = (properties, name = "tool", description = "", more = {}) =>
  argumentsOf({ name, description, input: { type: "object", properties, ...more } });

test.each([
  ["run", "", "sql", "SQL"],
  ["read_query", "Execute a SELECT query on the SQLite database", "query", "SQL"],
  ["query_database", "Runs a query", "query", "SQL"],
  ["execute_sql", "", "input", "SQL"],
  ["search", "Search the database of recipes", "query", undefined],
  ["bash", "", "command", "shell command"],
  ["run_command", "", "command", "shell command"],
  ["start", "", "commandLine", "shell command"],
  ["lights", "Turn a lamp on or off", "command", undefined],
  ["run_python", "", "code", "code"],
  ["browser", "Evaluates JavaScript in the page", "script", "code"],
  ["apply_coupon", "", "code", undefined],
  ["run_report", "", "zip_code", undefined],
  ["open", "", "filePath", "path"],
  ["open", "", "file_name", "path"],
  ["move_file", "", "destination", "path"],
  ["book_flight", "", "destination", undefined],
  ["open", "", "file_id", undefined],
  ["get", "", "callbackURL", "URL"],
])("of the tool %s (%s), %s is taken for: %s", (name, description, argument, power) => {
  expect(read({ [argument]: STRING }, name, description)[0].power).toBe(power);
});

test.each([[{ enum: ["a"] }], [{ const: "a" }], [{ ...STRING, pattern: "^/data/" }], [{ type: "boolean" }]])(
  "a path that is %j is not free-form",
  (path) => expect(read({ path })[0].power).toBeUndefined(),
);

test.each([
  [STRING, "string"],
  [{ ...STRING, maxLength: 9 }, undefined],
  [{ ...STRING, format: "uuid" }, undefined],
  [{ ...STRING, format: "email" }, "string"],
  [{ ...STRING, pattern: "^[+A-Z]{3}$" }, undefined],
  [{ ...STRING, pattern: "^[A-Z]+$" }, "string"],
  [{ anyOf: [STRING, { type: "null" }] }, "string"],
  [{ anyOf: [{ ...STRING, maxLength: 9 }, { type: "null" }] }, undefined],
  [{ allOf: [STRING, { maxLength: 9 }] }, undefined],
  [{ type: "number", maximum: 9 }, "number"],
  [{ type: "number", exclusiveMinimum: 0, maximum: 9 }, undefined],
  [{ type: "integer", minimum: 0, maximum: Number.MAX_SAFE_INTEGER }, "number"],
  [{ type: "integer", enum: [1, 2] }, undefined],
])("%j is an unbounded: %s", (value, kind) => expect(read({ value })[0].unbounded).toBe(kind));

test("arguments are found in lists and behind references, and a recursive schema ends", () => {
  const node = {
    type: "object",
    properties: { url: STRING, next: { type: "array", items: { $ref: "#/$defs/node" } } },
  };
  const found = read({ root: { $ref: "#/$defs/node" } }, "crawl", "", { $defs: { node } });
  expect(found.map(({ path }) => path)).toEqual(["root", "root.url", "root.next", "root.next[]"]);
});
