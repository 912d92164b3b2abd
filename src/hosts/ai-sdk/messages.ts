import {
  convertToModelMessages,
  getToolName,
  isToolUIPart,
  type ModelMessage,
  type ToolContent,
  type UIMessage,
} from "ai";
import type { HostConversation } from "../../conversation/index.js";
import { ConfigError } from "../../core/index.js";
import { HELD } from "../../decide/index.js";
import { hasRun, standingOf } from "../adapter/index.js";
import { PLACEHOLDER } from "../language-model/index.js";

/** Gives each call a result, since the SDK refuses a history without, and carries the ids of the user's messages. */
export async function prepareMessages(
  conversation: HostConversation,
  history: readonly UIMessage[] | readonly ModelMessage[],
  options: Parameters<typeof convertToModelMessages>[1],
): Promise<ModelMessage[]> {
  if (!Array.isArray(history)) throw new ConfigError("messages() takes a list of UI messages or model messages.");
  const ordered = history.every((message) => "parts" in message)
    ? await withDueStepLast(conversation, history)
    : history;
  const converted = await Promise.all(ordered.map((message) => convert(message, options)));
  const messages = converted.flat();
  const parts = messages.flatMap((message) => (Array.isArray(message.content) ? (message.content as Part[]) : []));
  const hasResult = new Set(parts.flatMap((part) => (part.type === "tool-result" ? [part.toolCallId] : [])));
  const requests = new Map(
    parts.flatMap((part) => (part.type === "tool-approval-request" ? [[part.toolCallId, part.approvalId]] : [])),
  );
  const answers = new Map(
    parts.flatMap((part) => (part.type === "tool-approval-response" ? [[part.approvalId, part]] : [])),
  );
  const lastSpoken = messages.findLastIndex(({ role }) => role !== "tool");

  const prepared: ModelMessage[] = [];
  let owed: ToolContent = [];
  for (const [at, message] of messages.entries()) {
    const following = messages[at + 1];
    for (const part of message.role === "assistant" && Array.isArray(message.content) ? message.content : []) {
      if (part.type !== "tool-call" || part.providerExecuted || hasResult.has(part.toolCallId)) continue;
      const { toolCallId, toolName } = part;
      const approvalId = requests.get(toolCallId);
      const answer = answers.get(approvalId ?? "");
      if (at === lastSpoken && answer) continue;
      if (at === lastSpoken && approvalId && (await isDecided(conversation, toolCallId))) {
        // This brings the call to its tool, so that the chat shows how it ended.
        owed.push({ type: "tool-approval-response", approvalId, approved: true, reason: PLACEHOLDER });
        continue;
      }
      const output =
        answer?.approved === false
          ? ({ type: "execution-denied", reason: answer.reason } as const)
          : ({ type: "error-text", value: PLACEHOLDER } as const);
      owed.push({ type: "tool-result", toolCallId, toolName, output });
    }
    if (owed.length === 0 || following?.role === "tool") prepared.push(message);
    else if (message.role === "tool") prepared.push({ ...message, content: [...message.content, ...owed] });
    else prepared.push(message, { role: "tool", content: owed });
    if (following?.role !== "tool") owed = [];
  }
  return prepared;
}

/**
 * The SDK acts only on the answers that end a history, but a user may answer after typing more, and staff may decide
 * after the model has spoken again. So that step is moved to the end, if it is in the message that the browser continues.
 */
async function withDueStepLast(
  conversation: HostConversation,
  history: readonly UIMessage[],
): Promise<readonly UIMessage[]> {
  const last = history.at(-1);
  if (last?.role !== "assistant") return history;
  const calls = ({ parts }: Pick<UIMessage, "parts">) => parts.filter(isToolUIPart);
  const hasBrowsersResult = calls({ parts: stepsOf(last).at(-1) ?? [] }).some(
    (call) => !conversation.setup.tools.has(getToolName(call)),
  );
  const answered = history.findLast((message) => calls(message).some(({ state }) => state === "approval-responded"));
  const continued = (!hasBrowsersResult && answered) || last;

  const steps = stepsOf(continued);
  let due: UIMessage["parts"] | undefined;
  for (const parts of steps) {
    for (const call of calls({ parts })) {
      const { state, toolCallId: id } = call;
      if (state === "approval-responded" || (state === "approval-requested" && (await isDecided(conversation, id))))
        due = parts;
      // A no that comes after the call has run must not be shown as its outcome.
      if (state === "approval-responded" && (await conversation.update((step) => hasRun(standingOf(step.state, id)))))
        parts[parts.indexOf(call)] = { ...call, approval: { ...call.approval, approved: true } };
    }
  }
  if (!due) return history;
  const rest = { ...continued, parts: steps.filter((parts) => parts !== due).flat() };
  return [...history.map((message) => (message === continued ? rest : message)), { ...continued, parts: due }];
}

function stepsOf({ parts }: UIMessage): UIMessage["parts"][] {
  const starts = parts.flatMap(({ type }, at) => (type === "step-start" || at === 0 ? [at] : []));
  return starts.map((start, at) => parts.slice(start, starts[at + 1]));
}

type Part = Exclude<ModelMessage["content"], string>[number];

async function convert(
  message: UIMessage | ModelMessage,
  options: Parameters<typeof convertToModelMessages>[1],
): Promise<ModelMessage[]> {
  if (!("parts" in message)) return [message];
  const converted = await convertToModelMessages([message], options);
  if (message.role !== "user" || typeof message.id !== "string" || message.id === "") return converted;
  return converted.map((one) => ({
    ...one,
    providerOptions: { ...one.providerOptions, checkrein: { id: message.id } },
  }));
}

function isDecided(conversation: HostConversation, id: string): Promise<boolean> {
  return conversation.update(({ state, now }) => {
    const standing = standingOf(state, id);
    const held = standing?.status === "held" ? state.get(HELD, standing.approvalId) : undefined;
    return held ? held.approval !== undefined || now >= held.expiresAt : standing !== undefined;
  });
}
