export { readScenarioFiles, scenariosBeside } from "./files.js";
export { gapsOf, testJson, testText } from "./report.js";
