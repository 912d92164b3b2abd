import { defineConfig } from "vitest/config";
import all from "./vitest.config.js";

// The tests that need no process, server or browser. They share one module cache, which is most of their speed.
export default defineConfig({
  ...all,
  test: {
    ...all.test,
    include: ["src/**/*.test.ts", "test/layout.test.ts"],
    exclude: ["**/*.slow.test.ts"],
    isolate: false,
  },
});
