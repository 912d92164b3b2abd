// `npm start` plays the tour; `npm start -- <args>` is the command line.
await import("./ready.mjs");
if (process.argv.length === 2) process.argv.push("tour");
await import("../dist/cli/main.js");
