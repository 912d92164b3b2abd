import { z } from "zod";
import { isObject } from "../../core/index.js";
import {
  Anything,
  blockText,
  endingOf,
  type Fields,
  Id,
  idOf,
  isListOfObjects,
  isMessage,
  listed,
  type Message,
  Name,
  readMessage,
  refuseUnreadCall,
  shaped,
  textOf,
  timeOf,
  typeOf,
  Unreadable,
} from "../messages/index.js";
import { conversationIn, dig, type FileState, type Fragment, inner, type RecordReader } from "./fragment.js";

/** These clients send their own notices in the user's name. They open with a tag, which `said()` must not trust. */
const NOTICE =
  /^\s*(<(system-reminder|local-command-\w+|bash-std\w+|task-notification|environment_context|user_instructions|session_context|turn_aborted|user_shell_command|subagent_notification|skill)>|# AGENTS\.md instructions|\[Request interrupted by user)/;

function withoutNotices(message: Fields): Fields {
  if (message.role !== "user") return message;
  const content = listed(message.content).filter((block) => !NOTICE.test(blockText(block) ?? ""));
  return content.length > 0 ? { ...message, content } : { role: "system" };
}

function addition(
  record: Fields,
  message: Message,
  about: Pick<Fragment, "format" | "conversation" | "links">,
): Fragment[] {
  return [{ ...about, kind: "addition", at: timeOf(record), messages: [message] }];
}

/** Only a file's first line names its session. Lines that come before any such line belong together. */
function sessionOf(record: Fields, file: FileState): Pick<Fragment, "conversation" | "links"> {
  const conversation = conversationIn(record) ?? file.session;
  return conversation ? { conversation } : { links: ["session"] };
}

const CLAUDE_BOOKKEEPING =
  /^(summary|mode|tag|file-history-\w+|queue-operation|last-prompt|\w+-title|permission-mode|agent-(name|color|setting)|pr-link|worktree-state)$/;

/** A line of Claude Code's transcript, or of the Claude Agent SDK's stream. */
export const claudeCode: RecordReader = (record, file) => {
  const format = "Claude Code";
  const type = typeOf(record);
  const marked =
    "parentUuid" in record || "parent_tool_use_id" in record || ("uuid" in record && "session_id" in record);
  // New kinds of bookkeeping keep coming. A list of objects under another session's id may be a conversation.
  const session = conversationIn(record);
  const isFlat = !Object.values(record).some(isListOfObjects);
  const isKnown = isFlat && CLAUDE_BOOKKEEPING.test(type);
  const follows =
    file.format === format &&
    session &&
    (isFlat || session === file.claudeSession) &&
    !isMessage(record) &&
    !("messages" in record);
  if (type === "" || "role" in record || !(marked || follows || isKnown)) return undefined;
  file.format = format;
  if (marked && session) file.claudeSession = session;
  if (!isMessage(record.message)) {
    if (type === "user" || type === "assistant") throw new Unreadable(`this ${type} line has no message.`);
    // Progress lines and stream events show calls that have lines of their own.
    if (!/progress|stream_event|result/.test(type)) refuseUnreadCall(record, 4);
    return [{ kind: "bookkeeping" }];
  }
  const { parts } = readMessage(withoutNotices(record.message));
  // A subagent's prompt and a summary of earlier turns are a model's words.
  const typed = !(record.isMeta || record.isSidechain || record.isCompactSummary || record.parent_tool_use_id);
  const message = { id: idOf(record.uuid), at: undefined, parts: parts.filter(({ kind }) => typed || kind !== "user") };
  // A session that is resumed or forked copies the lines of the one before it, under a new session id.
  const links = record.parentUuid === null && session ? [message.id] : [];
  return addition(record, message, { format, conversation: session, links });
};

const CODEX_LINES = ["session_meta", "response_item", "event_msg", "turn_context", "compacted"];
const CODEX_HEADER = /^Wall time: [\d.]+ seconds\nOutput:\n?/;
const McpCallEnd = z.object({
  call_id: Id,
  invocation: z.object({ server: Name, tool: Name, arguments: Anything }),
  result: z.object({ Ok: Anything, Err: Anything }),
});

/** A line of a Codex rollout. Events repeat what the items say, but only an event says that an MCP call failed. */
export const codex: RecordReader = (record, file) => {
  const format = "Codex";
  const { payload } = record;
  if (!isObject(payload) || !(CODEX_LINES.includes(typeOf(record)) || file.format === format)) return undefined;
  file.format = format;
  if (record.type === "session_meta") file.session = idOf(payload.id);
  const about = { format, ...sessionOf(record, file) };
  if (record.type === "response_item") {
    const output = listed(dig(payload.output, "content") ?? payload.output).flatMap((block) => {
      const text = blockText(block)?.replace(CODEX_HEADER, "");
      return text === undefined ? [block] : text === "" ? [] : [{ type: "text", text }];
    });
    return addition(record, readMessage(withoutNotices({ ...payload, output })), about);
  }
  // Newer rollouts write a completed item in place of the event.
  const item = isObject(payload.item) && payload.item.type === "McpToolCall" ? payload.item : undefined;
  const Err = item?.status === "failed" ? (item.error ?? item.result ?? null) : undefined;
  const ended = item?.tool ? { call_id: item.id, invocation: item, result: { Ok: item.result, Err } } : payload;
  if (ended === payload && payload.type !== "mcp_tool_call_end") {
    if (!CODEX_LINES.includes(typeOf(record))) refuseUnreadCall(record, 4);
    return [{ kind: "bookkeeping" }];
  }
  const { call_id: id, invocation, result } = shaped(McpCallEnd, ended, "an mcp_tool_call_end event");
  const failed = result.Err !== undefined || dig(result.Ok, "isError") === true;
  const tool = `mcp__${invocation.server}__${invocation.tool}`;
  const execution = {
    id,
    tool,
    arguments: textOf(invocation.arguments ?? {}),
    ending: endingOf(result.Ok ?? result.Err, { failed }),
  };
  return [{ ...about, kind: "execution", at: timeOf(record), execution }];
};

const ToolCalls = z.array(z.object({ id: Id, name: Name, args: Anything, result: Anything, status: Id })).nullish();

/** A session of Gemini CLI, or a line of one. It writes a message again each time that the message grows. */
export const geminiCli: RecordReader = (record, file) => {
  const format = "Gemini CLI";
  const header = "projectHash" in record ? record : record.$set;
  if (isObject(header)) {
    file.format = format;
    if (header.sessionId) file.session = idOf(header.sessionId);
    return [{ kind: "bookkeeping" }, ...listed(header.messages).map(inner)];
  }
  // Calls that were rewound out of the chat had run all the same.
  if ("$rewindTo" in record) return [{ kind: "bookkeeping" }];
  if ("$patch" in record) {
    const updates = [record.$patch, ...listed(dig(record.$patch, "updates"))].filter(isObject);
    const calls = updates.filter(({ toolCalls }) => toolCalls != null);
    return [{ kind: "bookkeeping" }, ...calls.map(({ id, toolCalls }) => inner({ id, type: "gemini", toolCalls }))];
  }
  const type = typeOf(record);
  const isUser = type === "user" && "content" in record && !("role" in record);
  if (/^(info|warning|error)$/.test(type) && "content" in record && "timestamp" in record)
    return [{ kind: "bookkeeping" }];
  if (type !== "gemini" && !isUser) return undefined;
  const calls = shaped(ToolCalls, record.toolCalls, "`toolCalls`") ?? [];
  const content = [
    ...listed(record.content),
    ...calls.map((functionCall) => ({ functionCall })),
    ...calls.flatMap(({ id, name, status, result }) => {
      const responses = listed(result).filter((part) => dig(part, "functionResponse"));
      if (responses.length > 0 || (status !== "error" && status !== "success")) return responses;
      return [{ type: "tool_result", tool_use_id: id, name, content: result, is_error: status === "error" }];
    }),
  ];
  const message = readMessage(withoutNotices({ id: record.id, role: isUser ? "user" : "model", content }));
  return addition(record, message, { format, ...sessionOf(record, file) });
};
