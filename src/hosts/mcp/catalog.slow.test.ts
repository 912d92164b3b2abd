import { expect, test } from "vitest";
import {
  connectClient,
  ERAS,
  open,
  policyOf,
  rawServer,
  serveGateway,
  startGateway,
  textOf,
  until,
} from "./gateway.fixture.js";

const taking = (name, properties, more = {}) => ({ name, inputSchema: { type: "object", properties, ...more } });
const reading = (...names) => `groups: { all: { tools: ${JSON.stringify(names)}, effect: read } }`;

test("only allowed tools are listed, from every page, as their server describes them", async () => {
  const last = open("c", { title: "C", description: "Sees.", annotations: { readOnlyHint: true }, _meta: { x: 1 } });
  const { gateway } = await startGateway(rawServer([open("a"), open("b"), last]), reading("a", "c"));
  const { client } = await connectClient(gateway);
  expect((await client.listTools()).tools).toEqual([open("a"), last]);
});

test("a tool that cannot be checked is withheld with the reason, and the rest work", async () => {
  const broken = [
    open("tree", { outputSchema: { type: "object", properties: { child: { $ref: "#/$defs/Gone" } } } }),
    taking("search", { word: { type: "string", pattern: "^(?P<tag>[a-z]+)$" } }),
    taking("remote", { item: { $ref: "https://schemas.invalid/item.json" } }),
    { name: "bare" },
    open("odd", { description: 7 }),
    open("slow", { execution: { taskSupport: "required" } }),
    open("twin"),
    open("twin", { description: "Another." }),
  ];
  const names = [...new Set(broken.map(({ name }) => name))];
  const server = rawServer([...broken, null, open("fine", { title: null, outputSchema: null })]);
  const { gateway, logs } = await startGateway(server, reading("fine", ...names));
  const client = await connectClient(gateway);
  expect(await client.names()).toEqual(["fine"]);
  for (const name of names) await expect(client.call(name)).rejects.toThrow(`"${name}" is withheld`);
  expect(logs).toEqual(names.map((name) => expect.stringContaining(`The tool ${name} is withheld: `)));
  expect(logs[0]).toContain("#/$defs/Gone");
  await client.call("fine");
  expect(server.calls().map(({ name }) => name)).toEqual(["fine"]);
});

test("schemas as servers really write them load, and are enforced", async () => {
  const pair = { type: "array", items: [{ type: "number" }, { type: "number" }], additionalItems: false };
  const cases = [
    [taking("draft7", { x: pair }, { $schema: "http://json-schema.org/draft-07/schema#" }), [4, 5], [4, 5, 6]],
    [taking("rust", { x: { type: "integer", format: "uint64", minimum: 0, maximum: 2 ** 64 } }), 8, -8],
    [taking("escape", { x: { type: "string", pattern: "^no\\:[0-9]+$" } }), "no:7", "no:seven"],
    [taking("cents", { x: { type: "number", multipleOf: 0.01 } }), 4.35, 4.355],
  ];
  const server = rawServer([...cases.map(([tool]) => tool), open("bare")]);
  const { gateway } = await startGateway(server, reading("bare", ...cases.map(([tool]) => tool.name)));
  const { call } = await connectClient(gateway);
  for (const [{ name }, good, bad] of cases) {
    await call(name, { x: good });
    expect(textOf(await call(name, { x: bad })), name).toContain("bad_args");
  }
  await call("bare");
  expect(server.calls().map(({ arguments: { x } }) => x)).toEqual([...cases.map(([, good]) => good), undefined]);
});

test("names that differ only by a dot stay apart", async () => {
  const server = rawServer([open("files.drop"), open("files_drop")]);
  const { gateway } = await startGateway(server, reading("files.drop"));
  const { call } = await connectClient(gateway);
  await call("files.drop");
  await expect(call("files_drop")).rejects.toMatchObject({ code: -32602 });
  expect(server.calls().map(({ name }) => name)).toEqual(["files.drop"]);
});

test.each([
  ["a misspelt tool", "tools: { paay: {} }", 'Did you mean "pay"?'],
  ["a misspelt argument", "tools: { pay: { rules: [{ id: a, says: A., require: args.ammount < 5 }] } }", '"amount"'],
  ["a misspelt result", "tools: { pay: { remember: [{ as: paid, key: result.idd }] } }", '"id"'],
  ["answer rules", "tools: { pay: {} }\nanswer: { max_length: 5 }", 'the MCP gateway cannot enforce "answer"'],
  ["the user's words", "tools: { pay: { rules: [{ id: a, says: A., require: size(user_messages) > 0 }] } }", "gateway"],
  ["said()", "tools: { pay: { rules: [{ id: a, says: A., require: said(args.amount) }] } }", "Use known()"],
  ["budgets", "tools: { pay: {} }\nbudgets: { steps: 3 }", "--tools-only"],
  ["a limit for each run", "tools: { pay: { limits: [{ id: a, says: A., across: run, max: 1 }] } }", "gateway"],
])("a policy with %s stops the start", async (_, policy, message) => {
  const outputSchema = { type: "object", properties: { id: { type: "string" } } };
  const server = rawServer([{ ...taking("pay", { amount: { type: "number" } }), outputSchema }]);
  await expect(startGateway(server, policy)).rejects.toThrow(message);
});

test("with toolsOnly, an agent's whole policy loads and its tool rules hold", async () => {
  const policy = `
tools:
  pay: { rules: [{ id: small, says: At most 10., require: args.amount <= 10 }] }
  finish: { effect: read }
answer: { from: { tool: finish, arg: text }, max_length: 5 }
input: { max_length: 100 }
budgets: { steps: 3 }`;
  const server = rawServer([open("pay")]);
  const { call, names } = await connectClient((await startGateway(server, policy, { toolsOnly: true })).gateway);
  expect(await names()).toEqual(["pay"]);
  expect([textOf(await call("pay", { amount: 11 })), server.calls()]).toEqual([
    expect.stringContaining("At most 10."),
    [],
  ]);
});

test("a reload offers the new policy's tools and keeps the counts, and a policy that does not fit changes nothing", async () => {
  const limited = (max) => `pay: { limits: [{ id: few, says: Few., max: ${max} }] }`;
  const server = rawServer([open("pay"), open("look")]);
  const { gateway, outcomes, events } = await startGateway(server, `tools: { ${limited(1)} }`);
  const { call, names } = await connectClient(gateway);
  await call("pay", { n: 1 });
  await expect(gateway.reload(policyOf(`tools: { ${limited(9)}, lok: {} }`), "ops")).rejects.toThrow('"look"');
  await expect(gateway.reload(policyOf(`name: other\ntools: { ${limited(9)} }`), "ops")).rejects.toThrow("restart");
  await call("pay", { n: 2 });
  await gateway.reload(policyOf(`tools: { ${limited(2)}, look: {} }`), "ops");
  for (const n of [2, 3]) await call("pay", { n });
  expect([outcomes(), server.calls().length]).toEqual([["ok", "rate_limit", "ok", "rate_limit"], 2]);
  expect(await names()).toEqual(["pay", "look"]);
  expect(events.filter(({ type }) => type === "reloaded")).toMatchObject([{ by: "ops" }]);
});

test("a list whose pages never end stops the start", async () => {
  await expect(startGateway(rawServer([open("a")], { cursors: ["again"] }), reading("a"))).rejects.toThrow(
    "do not end",
  );
});

test.each([
  ["goes on after it", ["", "2"]],
  ["means the end by it, and starts over", ["1", "2", ""]],
])("an empty cursor loses no tool of a server that %s", async (_, cursors) => {
  const { gateway } = await startGateway(
    rawServer([open("a"), open("b"), open("c")], { cursors }),
    reading("a", "b", "c"),
  );
  expect(await (await connectClient(gateway)).names()).toEqual(["a", "b", "c"]);
});

test("a definition that is nested too deep is withheld, or ignored if the policy does not name it", async () => {
  const server = rawServer([open("named", { _meta: { a: "DEEP" } }), taking("other", { a: "DEEP" }), open("fine")]);
  const { gateway, logs } = await startGateway(server, reading("named", "fine"));
  expect(await (await connectClient(gateway)).names()).toEqual(["fine"]);
  expect(logs).toEqual([expect.stringMatching(/named is withheld: .*200 levels/)]);
});

test("a list that hangs after a change holds a call only for its timeout, and no call of another server", async () => {
  const [slow, other] = [rawServer([open("a")]), rawServer([open("b")])];
  const servers = [
    { ...slow, name: "slow" },
    { ...other, name: "other" },
  ];
  const { gateway } = await startGateway(servers, "tools: { a: { effect: read, timeout: 500ms }, b: {} }");
  const { call } = await connectClient(gateway);
  await call("a", { mute: true });
  expect(textOf(await call("a"))).toContain("has not listed them within this tool's timeout");
  expect(textOf(await call("b"))).toBe("{}");
  expect(slow.calls()).toHaveLength(1);
});

test("a server that announces a change after each list is listed once a second, and its calls run", async () => {
  const server = rawServer([open("a")], { storm: true });
  const began = Date.now();
  const { gateway } = await startGateway(server, reading("a"));
  const lists = () => server.received().filter(({ method }) => method === "tools/list").length;
  await until(() => expect(lists()).toBeGreaterThan(1));
  expect(textOf(await (await connectClient(gateway)).call("a"))).toBe("{}");
  expect(lists()).toBeLessThanOrEqual(3 + (Date.now() - began) / 1_000);
});

const CHANGING = `
tools:
  admin: { effect: read }
  pay:
    rules: [{ id: small, says: At most 10., require: args.amount <= 10 }]
    limits: [{ id: twice, says: Twice., max: 2 }]`;
const pay = taking("pay", { amount: { type: "number" } });

test.each(ERAS)("a changed tool is checked again, and a %s client is told", async (era) => {
  const server = rawServer([open("admin"), pay]);
  const { gateway, logs } = await startGateway(server, CHANGING);
  const { client, call, names } = await connectClient(era === "modern" ? await serveGateway(gateway) : gateway, era);
  let told = 0;
  client.setNotificationHandler("notifications/tools/list_changed", () => void told++);
  if (era === "modern") await client.listen({ toolsListChanged: true });
  const retool = (...tools) => call("admin", { retool: JSON.stringify([open("admin"), open("new"), ...tools]) });

  await call("pay", { amount: 1 });
  await retool(taking("pay", { cents: { type: "number" } }));
  await expect(call("pay", { cents: 5 })).rejects.toThrow("its new definition does not fit the policy");
  expect(await names()).toEqual(["admin"]);
  expect(logs.join()).toContain('"amount"');
  await until(() => expect(told).toBe(1));

  await retool();
  await expect(call("pay", { amount: 5 })).rejects.toThrow("does not list it now");
  await retool({ ...pay, description: "Back." });
  await call("pay", { amount: 2 });
  expect(textOf(await call("pay", { amount: 3 }))).toContain("rate_limit");
  expect(server.calls().flatMap(({ name, arguments: args }) => (name === "pay" ? [args] : []))).toEqual([
    { amount: 1 },
    { amount: 2 },
  ]);
});

test("a change that the server does not announce is found when a client lists the tools", async () => {
  const { gateway } = await startGateway(rawServer([open("admin"), pay]), CHANGING);
  const { call, names } = await connectClient(gateway);
  await call("admin", {
    quiet: true,
    retool: JSON.stringify([open("admin"), taking("pay", { amount: { type: "string" } })]),
  });
  expect(await names()).toEqual(["admin"]);
});

test("a slow read does not hold up a change of tools, and a slow write is not taken for lost", async () => {
  const { gateway, outcomes } = await startGateway(
    rawServer([open("admin"), open("save")]),
    "tools: { admin: { effect: read }, save: {} }",
  );
  const { call, names } = await connectClient(gateway);
  const retool = (title) => JSON.stringify([open("admin", { title }), open("save")]);
  const slow = new AbortController();
  void call("admin", { hang: true }, { signal: slow.signal }).catch(() => {});
  await call("admin", { retool: retool("one") });
  await call("admin", { retool: retool("two"), quiet: true });
  slow.abort();
  await Promise.all([call("save", { ms: 200 }), names().then(() => call("admin"))]);
  expect(outcomes()).toEqual(["ok", "ok", "aborted", "ok", "ok"]);
});

test("with several servers, a name that two of them have needs its server's prefix", async () => {
  const [a, b] = [rawServer([open("find"), open("own")]), rawServer([open("find")])];
  const servers = [
    { ...a, name: "a" },
    { ...b, name: "b" },
  ];
  const { gateway, logs } = await startGateway(servers, reading("own", "find", "b__find"));
  const { call, names } = await connectClient(gateway);
  expect(await names()).toEqual(["own", "b__find"]);
  expect(logs).toEqual([expect.stringContaining("write a__find or b__find")]);
  await call("own");
  await call("b__find");
  expect([a, b].map((server) => server.calls().map(({ name }) => name))).toEqual([["own"], ["find"]]);
});
