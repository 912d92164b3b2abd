import { convertToModelMessages, type ModelMessage, type ToolContent, type UIMessage } from "ai";
import type { HostConversation } from "../../conversation/index.js";
import { ConfigError } from "../../core/index.js";
import { HELD } from "../../decide/index.js";
import { standingOf } from "../adapter/index.js";
import { PLACEHOLDER } from "../language-model/index.js";

/** Gives each call a result, since the SDK refuses a history without, and carries the ids of the user's messages. */
export async function prepareMessages(
  conversation: HostConversation,
  history: readonly UIMessage[] | readonly ModelMessage[],
  options: Parameters<typeof convertToModelMessages>[1],
): Promise<ModelMessage[]> {
  if (!Array.isArray(history)) throw new ConfigError("messages() takes a list of UI messages or model messages.");
  const converted = await Promise.all(history.map((message) => convert(message, options)));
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
