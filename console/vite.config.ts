import { fileURLToPath } from "node:url";
import { defineConfig } from "vite";

export default defineConfig({
  root: fileURLToPath(new URL(".", import.meta.url)),
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    modulePreload: { polyfill: false },
    // Preact is bundled, so its licence travels with it.
    license: { fileName: "licenses.txt" },
  },
});
