import { clip, messageOf, redactJson, redactSecrets, retryAfterMs, stringify } from "../../core/index.js";
import { DAY, HOUR } from "../ledger/index.js";
import type { Database } from "../sql/index.js";
import { type Notice, type NoticeOptions, type Receiver, receiversOf } from "./receivers.js";

export interface SentNotices {
  /** How many requests a receiver accepted. */
  readonly sent: number;
  /** A sentence for each that it did not. They hold no URL and no secret. */
  readonly failures: readonly string[];
}

interface NoticeRow {
  readonly review_id: string;
  readonly type: Notice["type"];
  readonly attempts: number;
  /** The receivers that have it, with commas between. */
  readonly delivered: string;
}

interface ReviewRow {
  readonly id: string;
  readonly conversation_id: string;
  readonly host: string;
  readonly agent: string;
  readonly user_name: string;
  readonly detail: string;
  readonly created_at: number;
  readonly expires_at: number | null;
}

const BATCH = 20;
const TIMEOUT_MS = 15_000;
/** If its sender dies, a notice is due again after this long. */
const LEASE_MS = 60_000;
const RETRY_MS = [5000, 30_000, 120_000, 600_000, HOUR / 2, HOUR, 2 * HOUR, 5 * HOUR, 10 * HOUR, DAY];
const LONGEST_ARGS = 10_000;

const DUE = "SELECT review_id, type FROM checkrein.notices WHERE due_at <= ? ORDER BY due_at LIMIT ?";

/** Sends the notices that are due. Any number of processes may do so at once, and each notice goes to one of them. */
export async function sendNotices(db: Database, options: NoticeOptions): Promise<SentNotices> {
  const receivers = receiversOf(options);
  const report = { sent: 0, failures: [] as string[] };

  async function send(row: NoticeRow, review: ReviewRow | undefined): Promise<void> {
    const delivered = row.delivered.split(",").filter(Boolean);
    const retry = RETRY_MS[row.attempts - 1];
    const waits: number[] = [];
    const missing = review ? receivers.filter(({ name }) => !delivered.includes(name)) : [];
    await Promise.all(
      missing.map(async (receiver) => {
        const failure = await post(receiver, noticeOf(row, review as ReviewRow, options.consoleUrl), options.signal);
        if (failure) {
          const next = retry === undefined ? "It is given up." : "It will be tried again.";
          report.failures.push(
            `The ${receiver.name} notice of ${row.review_id} was not taken: ${failure.cause}. ${next}`,
          );
          if (retry !== undefined) waits.push(Math.min(DAY, Math.max(retry, failure.waitMs ?? 0)));
        } else {
          report.sent += 1;
          delivered.push(receiver.name);
        }
      }),
    );
    await db.transaction((tx) => {
      if (waits.length === 0) return tx.delete("notices", [{ review_id: row.review_id, type: row.type }]);
      tx.run(
        "UPDATE checkrein.notices SET due_at = ?, delivered = ? WHERE review_id = ? AND type = ?",
        ...[Date.now() + Math.ceil(Math.max(...waits)), delivered.join(), row.review_id, row.type],
      );
    });
  }

  // Only what was due at the start is sent, so that a receiver which is down cannot keep this call from ending.
  const started = Date.now();
  while (!options.signal?.aborted && (await db.all(DUE, started, 1)).length > 0) {
    const rows = await db.transaction((tx) =>
      tx.all<NoticeRow>(
        `UPDATE checkrein.notices SET due_at = ?, attempts = attempts + 1
         WHERE (review_id, type) IN (${DUE}) AND due_at <= ? RETURNING review_id, type, attempts, delivered`,
        ...[Date.now() + LEASE_MS, started, BATCH, started],
      ),
    );
    // Nobody is told of a call that has been decided, or has expired, in the meantime.
    const waiting = await db.all<ReviewRow>(
      "SELECT * FROM checkrein.reviews WHERE id = ANY(?) AND status = 'pending' AND (expires_at IS NULL OR expires_at > ?)",
      ...[rows.map(({ review_id }) => review_id), Date.now()],
    );
    await Promise.all(
      rows.map((row) =>
        send(
          row,
          waiting.find(({ id }) => id === row.review_id),
        ),
      ),
    );
  }
  return report;
}

function noticeOf({ type }: NoticeRow, review: ReviewRow, consoleUrl: string | undefined): Notice {
  const { id, conversation_id, host, agent, user_name: user, created_at, expires_at } = review;
  const { callId, tool, args, problems = [], otherwise } = JSON.parse(review.detail);
  const redacted = redactJson(args);
  const text = stringify(redacted);
  const iso = (time: number): string => new Date(Math.min(time, Date.UTC(9999, 0))).toISOString();
  const data = {
    ...(redactJson({ id, conversation_id, host, agent, user, call_id: callId, tool, problems, otherwise }) as object),
    args: text.length > LONGEST_ARGS ? clip(text, LONGEST_ARGS) : redacted,
    expires_at: expires_at === null ? null : iso(expires_at),
    url: consoleUrl ? `${consoleUrl.replace(/\/+$/, "")}/approvals/${type === "unknown" ? "unknown/" : ""}${id}` : null,
  };
  return { id: `msg_${type}_${id}`, type, timestamp: iso(created_at), data: data as unknown as Notice["data"] };
}

/** Gives nothing if the receiver took the notice. */
async function post(
  receiver: Receiver,
  notice: Notice,
  stop: AbortSignal | undefined,
): Promise<{ cause: string; waitMs?: number | undefined } | undefined> {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(new Error("no answer came in time")), TIMEOUT_MS);
  const signal = stop ? AbortSignal.any([stop, request.signal]) : request.signal;
  try {
    const { headers, body } = await receiver.request(notice);
    const response = await fetch(receiver.url, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body,
      redirect: "manual",
      signal,
    });
    await response.body?.cancel();
    return response.ok ? undefined : { cause: `HTTP ${response.status}`, waitMs: retryAfterMs(response.headers) };
  } catch (error) {
    const { code } = ((error as Error).cause ?? {}) as { code?: string };
    return { cause: code ?? redactSecrets(messageOf(error).replaceAll(receiver.url, "its URL")) };
  } finally {
    clearTimeout(timer);
  }
}
