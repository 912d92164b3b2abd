export { TooManySteps } from "./allowance.js";
export { boundedTest, compilePattern, type Pattern } from "./pattern.js";
