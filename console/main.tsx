import { render } from "preact";
import { startRouter } from "./lib/router.js";
import { App } from "./shell/app.js";
import { startSession } from "./shell/session.js";

startRouter();
startSession();
render(<App />, document.getElementById("app") as HTMLElement);
