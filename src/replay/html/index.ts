export { HtmlReport } from "./report.js";
