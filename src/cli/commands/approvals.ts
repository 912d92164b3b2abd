import { userInfo } from "node:os";
import { type Command, Option } from "commander";
import { ConfigError, quote, stringify, visible } from "../../core/index.js";
import { alreadyDecided, isSelfApproval } from "../../hosts/http/review-handlers.js";
import { approvalView, iso, unknownWriteView } from "../../hosts/http/views.js";
import { checkUserName } from "../../store/keys.js";
import type { Review } from "../../store/reviews.js";
import type { Store } from "../../store/store.js";
import { addStoreOption, type StoreOptions, withStore } from "../store-options.js";

interface DecideOptions extends StoreOptions {
  readonly by?: string;
  readonly reason?: string;
  readonly allowSelfApproval?: boolean;
}

export function define(command: Command): void {
  command.description("List and decide what waits for a person: held calls, and writes whose outcome is unknown.");

  addStoreOption(command.command("list", { isDefault: true }))
    .description("show what waits, oldest first")
    .option("--json", "print JSON, in the form of the HTTP API")
    .action((options: StoreOptions & { json?: boolean }) =>
      withStore(options, async (store) => {
        await store.reviews.expire();
        const waiting = [...(await pending(store, "approval")), ...(await pending(store, "write"))];
        if (!options.json) return console.log(waiting.map(describe).join("\n\n") || "Nothing waits for a person.");
        const approvals = waiting.flatMap((one) => (one.kind === "approval" ? approvalView(one) : []));
        const unknown_writes = waiting.flatMap((one) => (one.kind === "write" ? unknownWriteView(one) : []));
        console.log(JSON.stringify({ approvals, unknown_writes }, null, 2));
      }),
    );

  const decision = (name: string, description: string): Command =>
    addStoreOption(command.command(name))
      .description(description)
      .argument("<id>", "as `approvals list` shows it")
      .option("--by <name>", "who decides, for the trace (default: your login name)")
      .option("--reason <text>", "goes to the trace and, for a rejection, to the model")
      .option("--allow-self-approval", "go ahead even if the call is your own");

  decision("approve", "let a held call run, once").action((id, options) => decide("approval", id, "approved", options));
  decision("reject", "turn a held call down").action((id, options) => decide("approval", id, "rejected", options));
  decision("reconcile", "record whether an unknown write happened")
    .addOption(new Option("--happened", "it did, so it stays counted").conflicts("notHappened"))
    .option("--not-happened", "it did not, so its sums come back")
    .action((id, options) => {
      if (!options.happened && !options.notHappened) throw new ConfigError("Say which: --happened or --not-happened.");
      return decide("write", id, options.happened ? "happened" : "not_happened", options);
    });
}

async function pending({ reviews }: Store, kind: Review["kind"]): Promise<Review[]> {
  const all: Review[] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await reviews.list(kind, { status: "pending", limit: 200, cursor });
    all.push(...page.items);
    cursor = page.next;
  }
  return all.reverse();
}

function describe(review: Review): string {
  const { id, agent, user, call } = review;
  const lines = [`${id}  ${agent}, for ${user}`, `  ${call.tool} ${stringify(call.args)}`];
  if (review.kind === "approval") {
    lines.push(...review.call.problems.map(({ message, rule }) => `  held${rule ? ` by ${rule}` : ""}: ${message}`));
    lines.push(...review.call.seen.map(({ expression, value }) => `  ${expression} = ${value}`));
    lines.push(`  expires ${iso(review.call.expiresAt)}`);
  } else {
    const { code, idempotency_key, created_at } = unknownWriteView(review);
    lines.push(`  outcome unknown (${code}) since ${created_at}`, `  idempotency key ${idempotency_key}`);
  }
  return lines.map(visible).join("\n");
}

function decide(
  kind: Review["kind"],
  id: string,
  status: Exclude<Review["status"], "pending">,
  options: DecideOptions,
): Promise<void> {
  const { by = userInfo().username, reason } = options;
  checkUserName(by);
  return withStore(options, async ({ reviews }) => {
    const found = await reviews.get(id);
    if (!found)
      throw new ConfigError(`Nothing has the id ${quote(id)}. \`checkrein approvals list\` shows what waits.`);
    if (found.kind !== kind) {
      throw new ConfigError(
        kind === "write" ? "This is a held call: approve or reject it." : "This is an unknown write: reconcile it.",
      );
    }
    if (isSelfApproval(found, status, by) && !options.allowSelfApproval) {
      throw new ConfigError(`This call is ${by}'s own. Have someone else decide it, or pass --allow-self-approval.`);
    }
    const { won, review } = await reviews.decide(found, status, { by, reason });
    if (!won) throw new Error(alreadyDecided(review));
    console.log(visible(`${review.call.tool} ${stringify(review.call.args)}: ${status.replace("_", " ")}.`));
  });
}
