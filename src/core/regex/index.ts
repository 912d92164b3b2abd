export { TooManySteps } from "./backtrack.js";
export { boundedTest, compilePattern, type Pattern } from "./pattern.js";
