import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { scratch } from "../../../../test/cli.js";
import { testStore } from "../../../store/databases.fixture.js";
import { serveAgents } from "../agents.js";
import { ROUTES } from "../contract/routes.js";
import { API_DEFAULTS } from "../settings.js";
import { POLICY, shop, testService } from "../test/service.fixture.js";
import { createApp } from "./app.js";

async function app(settings = {}, agents = [shop().agent]) {
  const folder = scratch();
  mkdirSync(join(folder, "console/assets"), { recursive: true });
  for (const file of ["console/index.html", "console/assets/app.js", "outside.txt"])
    writeFileSync(join(folder, file), file);
  const store = await testStore(":memory:");
  const api = { store, agents: serveAgents(agents, store.ledger), settings: { ...API_DEFAULTS, ...settings } };
  const idle = { version: "0", log() {}, nudge() {}, closing: new AbortController().signal };
  return createApp({ ...api, ...idle }, join(folder, "console"));
}

test("the console is served for its own links, and nothing outside its folder is", async () => {
  const { request } = await app();
  const get = async (path) => {
    const response = await request(path, { headers: { Accept: "text/html,*/*" } });
    expect(response.headers.get("Content-Security-Policy")).toMatch(/^default-src 'none'; script-src 'self';/);
    return response.ok ? [response.headers.get("Content-Type").split(";")[0], await response.text()] : response.status;
  };
  for (const path of ["/", "/runs/run_1", "/..%2foutside.txt"])
    expect(await get(path)).toEqual(["text/html", "console/index.html"]);
  expect(await get("/assets/app.js")).toEqual(["text/javascript", "console/assets/app.js"]);
  expect([await get("/assets/old.js"), await get("/v1/nothing"), await get("/v1/me")]).toEqual([404, 404, 401]);
});

test("a probe of a path that is no route is a 404, and not the console's page", async () => {
  const { request } = await app();
  const replies = await Promise.all(["/healthz", "/health/", "/health", "/"].map((path) => request(path)));
  expect(replies.map(({ status }) => status)).toEqual([404, 404, 200, 200]);
});

test("the wrong method is told which ones a route takes", async () => {
  const response = await (await app()).request("/v1/runs", { method: "PUT" });
  expect([response.status, response.headers.get("Allow")]).toEqual([405, "POST, GET"]);
});

test("a body without an end is refused once it passes the limit", async () => {
  let sent = 0;
  const body = new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(++sent && 10_000)) });
  const response = await (await app({ public: ["shop"] })).request("/v1/runs", {
    method: "POST",
    body,
    duplex: "half",
  });
  expect([response.status, sent < 10]).toEqual([413, true]);
});

test("the longest query that a policy allows fits the body, however it is escaped", async () => {
  const { request } = await app({ public: ["shop"] }, [shop(`${POLICY}input: { max_length: 20000 }`).agent]);
  const body = `\ufeff{"agent":"shop","query":"${"\\ud83d\\ude00".repeat(20_000)}"}`;
  expect((await request("/v1/runs", { method: "POST", body })).status).toBe(202);
});

test("settings that cannot work stop the start", async () => {
  const { agent } = shop();
  const unpriced = { ...agent, model: { ...agent.model, prices: undefined } };
  await expect(app({ public: ["shpo"] })).rejects.toThrow('--public names "shpo", which is not served');
  await expect(app({ dailyCost: 5 }, [unpriced])).rejects.toThrow("needs the prices");
  await expect(app({}, [agent, agent])).rejects.toThrow("Two agents are named");
});

test("the OpenAPI document has every route, and a real run fits it", async () => {
  const { anyone, ann } = await testService(":memory:");
  const { paths } = (await anyone.get("/openapi.json")).json;
  const operations = Object.values(paths).flatMap((methods) => Object.values(methods));
  expect(operations.map(({ operationId }) => operationId).sort()).toEqual(Object.keys(ROUTES).sort());
  const fits = (content, value) =>
    new Ajv2020({ validateFormats: false }).validate(content["application/json"].schema, value);
  expect(fits(paths["/v1/runs/{id}"].get.responses[200].content, await ann.ask("hello"))).toBe(true);
  const { content } = paths["/v1/runs"].post.requestBody;
  expect([fits(content, { agent: "shop", query: "hello" }), fits(content, { agent: "shop" })]).toEqual([true, false]);
});
