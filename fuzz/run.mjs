// Runs each *.fuzz.mjs file of this folder in its own process, or those whose names are given.
import { runEach } from "../scripts/run-each.mjs";

runEach(new URL(".", import.meta.url), ".fuzz.mjs");
