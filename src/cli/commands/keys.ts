import { type Command, Option } from "commander";
import { ConfigError } from "../../core/index.js";
import { iso } from "../../hosts/http/index.js";
import { checkUserName, type KeyHolder, ROLES } from "../../store/index.js";
import { addStoreOption, type StoreOptions, withStore } from "../store-options.js";

export function define(command: Command): void {
  command.description("Create, list and revoke the keys of the HTTP API. Only a key's hash is stored.");

  addStoreOption(command.command("create"))
    .description("print a new key, which cannot be shown again")
    .requiredOption("--user <name>", "who holds it; policies read this as context.user")
    .addOption(
      new Option(
        "--role <role>",
        "approvers and admins see everything and decide held calls; a host uses the decision API",
      )
        .choices(ROLES)
        .default("user"),
    )
    .action((options: StoreOptions & KeyHolder) => {
      checkUserName(options.user);
      return withStore(options, async ({ keys }) => console.log(await keys.create(options)), { create: true });
    });

  addStoreOption(command.command("list"))
    .description("list the keys by their first 12 characters")
    .option("--json", "print JSON")
    .action((options: StoreOptions & { json?: boolean }) =>
      withStore(options, async ({ keys }) => {
        const all = (await keys.list()).map(({ id, user, role, createdAt, revokedAt }) => {
          return { id, user, role, created_at: iso(createdAt), revoked_at: revokedAt === null ? null : iso(revokedAt) };
        });
        if (options.json) return console.log(JSON.stringify(all, null, 2));
        if (all.length === 0) console.log("There are no keys.");
        for (const { id, user, role, created_at, revoked_at } of all) {
          console.log(
            `${id}  ${created_at.slice(0, 10)}  ${role.padEnd(8)}  ${user}${revoked_at ? "  (revoked)" : ""}`,
          );
        }
      }),
    );

  addStoreOption(command.command("revoke"))
    .description("stop a key from working, in every process")
    .argument("<id>", "as `keys list` shows it, or the whole key")
    .action((id: string, options: StoreOptions) =>
      withStore(options, async ({ keys }) => {
        if (!(await keys.revoke(id)))
          throw new ConfigError("There is no such key. `checkrein keys list` shows their ids.");
        console.log(`Revoked ${id.slice(0, 12)}.`);
      }),
    );
}
