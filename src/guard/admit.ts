import { canonical, deepFreeze, isThenable, listOf, type MaybePromise, quote, waitFor } from "../core/index.js";
import { type PreparedTool, parseArguments } from "../schema/index.js";
import { ABORTED, type Call, CHECK_TIMEOUT_MS, type Denial, denial } from "./call.js";
import type { AllowedTool, Setup } from "./setup.js";

type ShapeResult = Awaited<ReturnType<PreparedTool["checkArgs"]>>;

/** The allowlist and parse stages. They run at once, so the caller cannot change the arguments while the call waits. */
export function admit(setup: Setup, call: Call): AllowedTool | Denial {
  const tool = setup.tools.get(call.name);
  const parsed = parseArguments(call.input, setup.argumentLimits);
  if (!parsed.problem) call.parsed = parsed.value;
  if (!tool) {
    const names = setup.tools.size > 0 ? `The tools are: ${listOf([...setup.tools.keys()])}.` : "There are no tools.";
    return denial("unknown_tool", `There is no tool named ${quote(call.name)}. ${names}`);
  }
  if (parsed.problem) return { kind: "deny", code: "bad_json", problems: [parsed.problem] };
  call.fixes = parsed.fixes;
  return tool;
}

/** The shape stage. It leaves on the call the one value that every later stage and the tool get. */
export function checkShape(tool: AllowedTool, call: Call): MaybePromise<Denial | undefined> {
  const checked = tool.prepared.checkArgs(call.parsed ?? null, tool.policy);
  if (!isThenable(checked)) return takeArgs(call, checked);
  return waitFor(checked, CHECK_TIMEOUT_MS, call.signal).then((ending) => {
    if (ending.kind === "returned") return takeArgs(call, ending.value);
    return ending.kind === "aborted" ? ABORTED : denial("bad_args", "The arguments could not be checked in time.");
  });
}

function takeArgs(call: Call, checked: ShapeResult): Denial | undefined {
  if (checked.problems) return { kind: "deny", code: "bad_args", problems: checked.problems };
  if (checked.fixes) call.fixes = [...(call.fixes ?? []), ...checked.fixes];
  const { approved } = call;
  // Validating again may give another default, such as a new id, and the person approved the first.
  if (approved && !approved.plain && canonical(checked.args) !== canonical(approved.args)) {
    return denial("bad_args", "The arguments no longer come out as they did when they were approved.");
  }
  call.args = deepFreeze(approved?.plain ? approved.args : checked.args);
  return undefined;
}
