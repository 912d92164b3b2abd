import { type Command, InvalidArgumentError, Option } from "commander";
import { ConfigError, isObject, parseJsonText, quote, stringify, visible } from "../../core/index.js";
import { approvalView, iso, unknownWriteView } from "../../hosts/http/index.js";
import { alreadyDecided, type Decided, type Review, type ReviewOf, type Reviews } from "../../store/index.js";
import { addByOption, addStoreOption, operatorOf, type StoreOptions, withStore } from "../store-options.js";

interface DecideOptions extends StoreOptions {
  readonly by?: string;
  readonly reason?: string;
  readonly args?: object;
  readonly happened?: true;
  readonly notHappened?: true;
}

export function define(command: Command): void {
  command.description("List and decide what waits for a person: held calls, and writes whose outcome is unknown.");

  addStoreOption(command.command("list", { isDefault: true }))
    .description("show what waits, oldest first")
    .option("--json", "print JSON, in the form of the HTTP API")
    .action((options: StoreOptions & { json?: boolean }) =>
      withStore(options, async ({ reviews }) => {
        await reviews.sweep({ graceMs: 0 });
        const [held, writes] = [await pending(reviews, "approval"), await pending(reviews, "write")];
        const json = { approvals: held.map(approvalView), unknown_writes: writes.map(unknownWriteView) };
        const text = [...held, ...writes].map(describe).join("\n\n") || "Nothing waits for a person.";
        console.log(options.json ? JSON.stringify(json, null, 2) : text);
      }),
    );

  const decision = (name: string, description: string): Command =>
    addByOption(addStoreOption(command.command(name)))
      .description(description)
      .argument("<id>", "as `approvals list` shows it")
      .option("--reason <text>", "goes to the trace and, for a rejection, to the model");

  const answer = (id: string, options: DecideOptions, { approve }: { approve: boolean }): Promise<void> => {
    const { reason, args } = options;
    return decide("approval", id, options, (reviews, held, by) => reviews.decide(held, { approve, by, reason, args }));
  };
  decision("approve", "let a held call run, once")
    .option(
      "--args <json>",
      "all of the arguments to run it with, in place of the model's; they are checked again",
      jsonObject,
    )
    .action((id, options) => answer(id, options, { approve: true }));
  decision("reject", "turn a held call down").action((id, options) => answer(id, options, { approve: false }));
  decision("reconcile", "record whether an unknown write happened")
    .addOption(new Option("--happened", "it did, so it stays counted").conflicts("notHappened"))
    .option("--not-happened", "it did not, so its sums come back")
    .action((id: string, options: DecideOptions) => {
      const { happened = false, notHappened, reason } = options;
      if (!happened && !notHappened) throw new ConfigError("Say which: --happened or --not-happened.");
      return decide("write", id, options, (reviews, write, by) => reviews.reconcile(write, { happened, by, reason }));
    });
}

function jsonObject(text: string): object {
  try {
    const value = parseJsonText(text);
    if (isObject(value)) return value;
  } catch {}
  throw new InvalidArgumentError(`Give a JSON object with all of the call's arguments, such as '{"amount":250}'.`);
}

async function pending<Kind extends Review["kind"]>(reviews: Reviews, kind: Kind): Promise<ReviewOf<Kind>[]> {
  const all: ReviewOf<Kind>[] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await reviews.list(kind, { status: "pending", limit: 200, cursor });
    all.push(...page.items);
    cursor = page.next;
  }
  return all.reverse();
}

function describe(review: Review): string {
  const { id, host, agent, user, conversationId, call } = review;
  const lines = [`${call.tool} ${stringify(call.args)}`];
  if (review.kind === "approval") {
    const { problems, origins, seen, facts, limits, otherwise, expiresAt, sentArgs } = review.call;
    if (sentArgs !== undefined) lines.push(`sent as ${stringify(sentArgs)}, which is the form that --args takes`);
    lines.push(
      ...problems.map(({ message, rule }) => `held${rule ? ` by ${rule}` : ""}: ${message}`),
      ...origins.map(({ path, says }) => `origin of ${path}: ${says}`),
      ...new Set([...seen, ...facts].map(({ expression, value }) => `${expression} = ${value}`)),
      ...limits.map(({ id, used, max, amount }) => `limit ${id}: ${used} of ${max} used, and this adds ${amount}`),
      otherwise === "ask" ? "needs someone other than its user" : "its user may confirm it",
      `expires ${iso(expiresAt)}`,
    );
  } else {
    const { code, idempotencyKey } = review.call;
    lines.push(`outcome unknown (${code}) since ${iso(review.createdAt)}`, `idempotency key ${idempotencyKey}`);
  }
  lines.push(`conversation ${conversationId} (${host})`);
  return [`${id}  ${agent}${user && `, for ${user}`}`, ...lines].map(visible).join("\n  ");
}

function decide<Kind extends Review["kind"]>(
  kind: Kind,
  id: string,
  options: DecideOptions,
  act: (reviews: Reviews, review: ReviewOf<Kind>, by: string) => Promise<Decided<Review>>,
): Promise<void> {
  const by = operatorOf(options);
  return withStore(options, async ({ reviews }) => {
    const found = await reviews.get(id);
    if (!found)
      throw new ConfigError(`Nothing has the id ${quote(id)}. \`checkrein approvals list\` shows what waits.`);
    if (found.kind !== kind) {
      throw new ConfigError(
        kind === "write" ? "This is a held call: approve or reject it." : "This is an unknown write: reconcile it.",
      );
    }
    const { review, refused } = await act(reviews, found as ReviewOf<Kind>, by);
    if (refused === "self_approval")
      throw new ConfigError(`This call is ${by}'s own, so someone else must decide it. It still waits.`);
    if (refused) throw new Error(alreadyDecided(review));
    const args = stringify(options.args ?? review.call.args);
    console.log(visible(`${review.call.tool} ${args}: ${review.status.replace("_", " ")}.`));
  });
}
