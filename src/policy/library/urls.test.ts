import { expect, test } from "vitest";
import { urlsIn } from "../index.js";

test.each([
  ["See https://a.example/x?y=1, or (www.b.example).", ["https://a.example/x?y=1", "www.b.example"]],
  [
    "[a.example](https://b.example/x_(y)) ![](//c.example/p.png)",
    ["a.example", "https://b.example/x_(y)", "//c.example/p.png"],
  ],
  ['<a href="http://localhost:80/x">a</a> <s3://bucket/key>', ["http://localhost:80/x", "s3://bucket/key"]],
  ["**a.example** _b.example_ `c.example/x` 'd.example'", ["a.example", "b.example", "c.example/x", "d.example"]],
  ["a.example,b.example...c.example? d.example:8080", ["a.example", "b.example", "c.example", "d.example:8080"]],
  ["10.0.0.1/admin, 10.0.0.2.", ["10.0.0.1/admin", "10.0.0.2"]],
  ["bücher.example пример.рф a.xn--p1ai a。example", ["bücher.example", "пример.рф", "a.xn--p1ai", "a。example"]],
  ["[x](javascript:go()) HTTPS:a.example", ["javascript:go()", "HTTPS:a.example"]],
  ["setup.sh and backup.zip", ["setup.sh", "backup.zip"]],
  ["Write to ann.lee@mail.a.example.", []],
  ["notes.txt, v1.2.3, 3.14, e.g. this, 12.05.2025, rows[0](x), [top](#top). 你好。谢谢", []],
])("the links in %j", (text, links) => expect(urlsIn(text)).toEqual(links));

test.each([
  ["@evil.example", "evil.example"],
  ["evil.example@ now", "evil.example"],
  ["evil.example-based", "evil.example"],
  ["evil.example.1", "evil.example"],
  ["ann@evil.example/x", "evil.example/x"],
  [`${"_".repeat(1000)}evil.example`, "evil.example"],
  ["good.example.evil.example", "good.example.evil.example"],
  ["go\u200bod.example", "go\u200bod.example"],
  ["https://good.example@evil.example", "https://good.example@evil.example"],
  ['[a](https://good.example"x@evil.example)', 'https://good.example"x@evil.example'],
  ['good.example/a"?d=secret', 'good.example/a"?d=secret'],
  ["https://good.example/a]secret", "https://good.example/a]secret"],
  ["good.example./out?d=secret", "good.example./out?d=secret"],
  ["[1]: //2130706433/a", "//2130706433/a"],
  ['<img src="//2130706433/a"/>', "//2130706433/a"],
  ["www.good.example]x@evil.example", "www.good.example]x@evil.example"],
])("a link is neither hidden nor taken for another in disguise %#", (text, link) =>
  expect(urlsIn(text)).toEqual([link]),
);

test.each(["a", "a.", "1.", "](", "http://", "a@b.", 'http://a"', "www.a.bc,"])(
  "a link is found after a long run of %j",
  (unit) => {
    expect(urlsIn(`${unit.repeat(200_000 / unit.length)} a.example`).at(-1)).toBe("a.example");
  },
);
