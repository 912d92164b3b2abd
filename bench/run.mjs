// Runs each *.bench.mjs file of this folder in its own process, or those whose names are given.
import { runEach } from "../scripts/run-each.mjs";

runEach(new URL(".", import.meta.url), ".bench.mjs");
