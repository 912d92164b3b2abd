import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { ConfigError, messageOf, redactSecrets } from "../core/index.js";
import { endOverdueWrites, receiversOf, type Store, sendNotices } from "../store/index.js";

export interface NoticeFlags {
  readonly webhook?: string | undefined;
  readonly slack?: string | undefined;
  readonly consoleUrl?: string | undefined;
}

const EVERY_MS = 1000;
const AFTER_OUTAGE_MS = 12_000;

export function addNoticeOptions(command: Command): Command {
  const webhook = "tell this URL of held calls and unknown writes, signed with CHECKREIN_WEBHOOK_SECRET";
  return command
    .addOption(new Option("--webhook <url>", webhook).env("CHECKREIN_WEBHOOK"))
    .addOption(new Option("--slack <url>", "tell this Slack incoming webhook of them").env("CHECKREIN_SLACK"))
    .addOption(new Option("--console-url <url>", "the console that notices link to").env("CHECKREIN_CONSOLE_URL"));
}

/** Sends notices until the function that it gives is called. Throws at once if a flag is wrong. */
export function startNoticesFor(store: Store, flags: NoticeFlags, log: (line: string) => void): () => Promise<void> {
  if (!flags.webhook && !flags.slack) return async () => {};
  const secret = process.env.CHECKREIN_WEBHOOK_SECRET ?? "";
  if (flags.webhook && !secret) {
    throw new ConfigError("--webhook needs CHECKREIN_WEBHOOK_SECRET, such as whsec_$(openssl rand -base64 32).");
  }
  const stopping = new AbortController();
  const { signal } = stopping;
  const options = {
    webhook: flags.webhook ? { url: flags.webhook, secret } : undefined,
    slack: flags.slack ? { url: flags.slack } : undefined,
    consoleUrl: flags.consoleUrl || undefined,
    signal,
  };
  receiversOf(options);

  async function keepSending(): Promise<void> {
    let failedAt = 0;
    for (let wasDown = false; !signal.aborted; await sleep(EVERY_MS, null, { signal, ref: false }).catch(() => {})) {
      try {
        // A write that fell due while the database was down may have a result that is about to be stored.
        if (Date.now() - failedAt > AFTER_OUTAGE_MS) await endOverdueWrites(store.db, store.ledgerWith);
        for (const failure of (await sendNotices(store.db, options)).failures) log(failure);
        wasDown = false;
      } catch (error) {
        if (!wasDown) log(`Notices wait until the database is back: ${redactSecrets(messageOf(error))}`);
        [wasDown, failedAt] = [true, Date.now()];
      }
    }
  }

  const sending = keepSending();
  return () => {
    stopping.abort();
    return sending;
  };
}
