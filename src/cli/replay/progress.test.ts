import { expect, test } from "vitest";
import { progressBar } from "./progress.js";

function drawn(isTTY, totalBytes, times) {
  const written = [];
  let now = 0;
  const stream = { isTTY, write: (text) => written.push(text.replace("\r\x1b[K", "")) };
  const bar = progressBar({ bytesRead: 2 ** 20, totalBytes }, stream, () => now);
  for (now of times) bar.draw(1200);
  bar.clear();
  return written;
}

test("a long replay shows how far it is, now and then, and cleans up", () => {
  const line = `${"█".repeat(6)}${"░".repeat(18)} 25%  1,200 calls`;
  expect(drawn(true, 2 ** 22, [100, 600, 610, 900])).toEqual([line, line, ""]);
});

test("a pipe and a short replay get no bar", () => {
  expect([drawn(false, 9, [600]), drawn(true, 9, [100])]).toEqual([[], []]);
});
