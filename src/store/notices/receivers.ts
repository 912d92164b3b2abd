import { ConfigError, checkOptions, clip, cut, type JsonObject, stringify, visible } from "../../core/index.js";

export interface NoticeOptions {
  /** Gets Standard Webhooks requests. `secret` is `whsec_` and the Base64 of 24 to 64 random bytes. */
  readonly webhook?: { readonly url: string; readonly secret: string } | undefined;
  /** A Slack incoming webhook. */
  readonly slack?: { readonly url: string } | undefined;
  /** Where people open the console. With it, a notice links to the call's page. */
  readonly consoleUrl?: string | undefined;
  /** Breaks off the requests that are under way. They are tried again later. */
  readonly signal?: AbortSignal | undefined;
}

/** Its secrets are redacted. */
export interface Notice {
  /** The same in every try, so that a receiver can tell a repeat. */
  readonly id: string;
  readonly type: "held" | "expiring" | "unknown";
  readonly timestamp: string;
  readonly data: JsonObject & {
    readonly id: string;
    readonly agent: string;
    readonly user: string;
    readonly tool: string;
    readonly problems: { message: string }[];
    readonly expires_at: string | null;
    readonly url: string | null;
  };
}

export interface Receiver {
  readonly name: "webhook" | "slack";
  readonly url: string;
  request(notice: Notice): Promise<{ headers?: Record<string, string>; body: string }>;
}

/** The most that one section of a Slack message holds. */
const SLACK_SECTION = 3000;
const SLACK_ESCAPES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const HEADLINES = {
  held: "A call waits for approval",
  expiring: "A call's approval is about to expire",
  unknown: "A write may or may not have happened",
};

/** Checks the options. Its errors repeat no URL and no secret. */
export function receiversOf(options: NoticeOptions): Receiver[] {
  checkOptions("sendNotices", options, ["webhook", "slack", "consoleUrl", "signal"]);
  const { webhook, slack, consoleUrl } = options ?? {};
  checkOptions("webhook", webhook, ["url", "secret"]);
  checkOptions("slack", slack, ["url"]);
  if (consoleUrl !== undefined) checkUrl("The console's URL", consoleUrl);
  const receivers: Receiver[] = [];
  if (webhook) {
    const key = keyOf(webhook.secret);
    const url = checkUrl("The webhook's URL", webhook.url);
    receivers.push({ name: "webhook", url, request: (notice) => signed(notice, key) });
  }
  if (slack) {
    const url = checkUrl("Slack's URL", slack.url);
    receivers.push({ name: "slack", url, request: async (notice) => ({ body: stringify(slackMessage(notice)) }) });
  }
  if (receivers.length === 0) throw new ConfigError("Notices need a receiver: `webhook`, `slack` or both.");
  return receivers;
}

function checkUrl(what: string, text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url.href;
  throw new ConfigError(`${what} must begin with https:// or http://, and have no user name or password.`);
}

function keyOf(secret: string): Uint8Array<ArrayBuffer> {
  try {
    const key = Uint8Array.from(atob(secret.replace(/^whsec_/, "")), (character) => character.charCodeAt(0));
    if (key.length >= 24 && key.length <= 64) return key;
  } catch {}
  throw new ConfigError(
    "The webhook's secret must be whsec_ and the Base64 of 24 to 64 random bytes, such as whsec_$(openssl rand -base64 32).",
  );
}

async function signed(
  { id, type, timestamp, data }: Notice,
  secret: Uint8Array<ArrayBuffer>,
): ReturnType<Receiver["request"]> {
  const body = stringify({ type: `call.${type}`, timestamp, data });
  const seconds = String(Math.floor(Date.now() / 1000));
  const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const digest = await crypto.subtle.sign("HMAC", key, new TextEncoder().encode(`${id}.${seconds}.${body}`));
  const signature = `v1,${btoa(String.fromCharCode(...new Uint8Array(digest)))}`;
  return { body, headers: { "webhook-id": id, "webhook-timestamp": seconds, "webhook-signature": signature } };
}

/** Whatever a model or a user wrote is plain text, in which Slack reads no formatting, link or mention. */
function slackMessage({ type, data }: Notice): object {
  const { id, agent, user, tool, args, problems, expires_at, url } = data;
  const plain = (lines: string[]): object => ({
    type: "section",
    text: { type: "plain_text", text: forSlack(lines.map(visible).join("\n")), emoji: false },
  });
  const link = url && {
    type: "mrkdwn",
    text: `<${forSlack(url.replaceAll("|", "%7C"))}|Open it in the console>`,
    verbatim: true,
  };
  const blocks = [
    plain([`${HEADLINES[type]}: ${clip(tool, 200)}`, `${agent}${user && `, for ${user}`}`]),
    plain([stringify(args ?? null)]),
    plain([...problems.map(({ message }) => clip(message, 500)), ...(expires_at ? [`Expires ${expires_at}`] : []), id]),
    ...(link ? [{ type: "section", text: link }] : []),
  ];
  return { text: HEADLINES[type], blocks, unfurl_links: false, unfurl_media: false };
}

function forSlack(text: string): string {
  const escaped = text.replace(/[&<>]/g, (character) => SLACK_ESCAPES[character] ?? "");
  return escaped.length <= SLACK_SECTION ? escaped : `${cut(escaped, SLACK_SECTION - 1).replace(/&\w*$/, "")}…`;
}
