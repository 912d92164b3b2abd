import { execFile, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { startProcess } from "../../src/hosts/http/test/process.fixture.js";
import { testService } from "../../src/hosts/http/test/service.fixture.js";
import { freePort } from "../../src/store/postgres.fixture.js";
import { checkrein, ROOT, scratch } from "../../test/cli.js";
import { available } from "../../test/parts.js";

const POLICY = `version: 1
name: shop
tools:
  balance: { effect: read, hidden: true }
  pay:
    fetch: { account: { tool: balance, args: {} } }
    rules:
      - { id: covered, says: The balance covers it., require: args.amount <= account.left }
      - { id: large, says: You confirm more than 100., require: args.amount <= 100, otherwise: confirm }
`;
const TOOLS = [
  { name: "balance", input: { type: "object" }, annotations: { readOnlyHint: true } },
  { name: "pay", input: { type: "object", properties: { amount: { type: "number" } } } },
];
const PRELUDE = `import json, os
from checkrein import Conversation
paid, result = [], {"id": 9007199254740993}
def pay(amount):
    paid.append(amount)
    return result
tools = {"pay": pay, "balance": lambda: {"left": 500}}
def chat(**options):
    return Conversation(os.environ["CHECKREIN_URL"], os.environ["CHECKREIN_KEY"], "a/b ü", tools=tools, **options)
def show(*values):
    print(json.dumps([*values, paid]))
`;

async function python(program: string, url: string, key: string) {
  const env = {
    ...{ ...process.env, CHECKREIN_URL: url, CHECKREIN_KEY: key },
    ...{ PYTHONPATH: join(ROOT, "examples/python"), PYTHONDONTWRITEBYTECODE: "1" },
  };
  return (await promisify(execFile)("python3", ["-c", program], { env })).stdout;
}

/** A service behind a proxy that loses the requests, or only the replies, that `loses` picks. */
async function service(loses = (_verb: string): "request" | "reply" | false => false) {
  const served = await testService(join(scratch(), "a.db"), { shops: [], decisions: { policy: POLICY, tools: TOOLS } });
  const host = await served.as("backend", "host");
  const proxy = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    const lost = loses(request.url.split("/").at(-1));
    const reply = lost === "request" ? undefined : await host.raw("POST", request.url, body);
    if (lost) response.destroy();
    else response.writeHead(reply.status).end(await reply.text());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  const run = async (program: string, url = `http://127.0.0.1:${proxy.address().port}`) =>
    JSON.parse(await python(PRELUDE + program, url, host.key));
  return { ...served, run };
}

describe.runIf(available("Python", spawnSync("python3", ["--version"]).status === 0))("the Python client", () => {
  test("runs the manual's example", async () => {
    const cwd = scratch();
    const page = readFileSync(join(ROOT, "docs/python.md"), "utf8");
    const block = (language: string) => new RegExp(`\`\`\`${language}\n(?://.*\n)?([^\`]*)`).exec(page)[1];
    writeFileSync(join(cwd, "policy.yaml"), block("yaml"));
    writeFileSync(join(cwd, "tools.json"), block("json"));
    const key = (await checkrein(["keys", "create", "--user", "backend", "--role", "host"], { cwd })).stdout.trim();
    const { url } = await startProcess(["serve", "--policy", "policy.yaml", "--tools", "tools.json", "--port", "0"], {
      cwd,
    });
    expect((await python(block("python"), url, key)).replace(/ $/gm, "")).toBe(block("text"));
  });

  test("makes the policy's look-ups, keeps long integers, and runs a confirmed call once", async () => {
    const { run } = await service();
    const shown = await run(`c = chat()
denied, held = c.call("pay", {"amount": 501}), c.call("pay", '{"amount": 200}')
c.confirm(held["approval_id"], approve=True)
show(denied["code"], [one["message"] for one in c.resume()], c.resume())`);
    expect(shown).toEqual(["policy", ['{"id": 9007199254740993}'], [], [200]]);
  });

  test("runs no tool when the service is not there, or its answer is lost", async () => {
    const { run } = await service((verb) => verb === "authorize" && "reply");
    const program = 'outcome = chat().call("pay", {"amount": 5})\nshow(outcome["status"], outcome["code"])';
    expect(await run(program)).toEqual(["denied", "unreachable", []]);
    expect(await run(program, `http://127.0.0.1:${await freePort()}`)).toEqual(["denied", "unreachable", []]);
  });

  test("sends a report again until it is answered, and never runs the tool again", async () => {
    const losses = ["request", "reply"] as const;
    let reports = 0;
    const { run } = await service((verb) => verb === "report" && (losses[reports++] ?? false));
    expect(await run('show(chat().call("pay", {"amount": 5})["status"])')).toEqual(["ok", [5]]);
    expect(reports).toBe(3);
  });

  test("keeps a result that it could not report, and sends it before the model's next try", async () => {
    let reports = 0;
    const { run, pending } = await service((verb) => verb === "report" && reports++ === 0 && "request");
    const shown = await run(`c = chat(report_for=0)
show(c.call("pay", {"amount": 5})["status"], c.call("pay", {"amount": 5})["code"], c.unreported)`);
    expect([shown, await pending("unknown-writes")]).toEqual([["unknown", "duplicate", {}, [5]], []]);
  });

  test("takes a key with its file's line ending, and repeats no key in an error", async () => {
    const { run } = await service();
    const shown = await run(`os.environ["CHECKREIN_KEY"] += "\\n"
status = chat().call("pay", {"amount": 5})["status"]
os.environ["CHECKREIN_KEY"] += "second line"
try:
    chat().user("Hello")
except Exception as error:
    show(status, str(error))`);
    expect(shown).toEqual(["ok", "key must be one line, as `checkrein keys create` prints it", [5]]);
  });

  test("runs no async or generator tool, whose work would start after its report", async () => {
    const { run } = await service();
    const shown = await run(`def later(amount):
    yield pay(amount)
async def awaited(amount):
    pay(amount)
errors = []
for tools["pay"] in (later, awaited):
    try:
        errors.append(chat().call("pay", {"amount": len(errors)})["status"])
    except TypeError as error:
        errors.append(str(error))
show(errors)`);
    expect(shown).toEqual([Array(2).fill(expect.stringContaining("plain function")), []]);
  });

  test("makes a write unknown whose result is too large or is not JSON", async () => {
    const { run } = await service();
    const shown = await run(`statuses = []
for amount, result in enumerate(["x" * 9_000_000, float("nan")]):
    statuses.append(chat().call("pay", {"amount": amount})["status"])
show(statuses)`);
    expect(shown).toEqual([
      ["unknown", "unknown"],
      [0, 1],
    ]);
  });
});
