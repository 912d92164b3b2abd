import { defineConfig } from "vitest/config";
import { settings, UNIT } from "./vitest.config.js";

// The unit tests alone, in a file of their own since Stryker cannot choose a project.
export default defineConfig({ ...settings, test: { ...settings.test, ...UNIT } });
