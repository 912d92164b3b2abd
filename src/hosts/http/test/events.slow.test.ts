import { describe, expect, test } from "vitest";
import { databases } from "../../../store/databases.fixture.js";
import { gate, look, POLICY, refund, script, shop, testService } from "./service.fixture.js";

async function* messages(response: Response) {
  let buffer = "";
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    const blocks = (buffer + chunk).split("\n\n");
    buffer = blocks.pop();
    for (const block of blocks.filter((one) => !one.startsWith(":"))) {
      const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s)));
      yield { ...fields, data: JSON.parse(fields.data) };
    }
  }
}

async function collect(response: Response, isLast = (_message) => false) {
  const all = [];
  for await (const message of messages(response)) if (all.push(message) && isLast(message)) break;
  return all;
}

async function jsonPages(who, id: string) {
  const pages = [];
  for (let after = -1; after !== null; ) {
    const { data, next_after } = (await who.get(`/v1/runs/${id}/events?after=${after}`)).json;
    pages.push(data);
    after = next_after;
  }
  return pages;
}

const steps = (all) => all.filter(({ id }) => id).map(({ data }) => data);

describe.each(databases().each)("events on $name", ({ create }) => {
  test("a stream from another process stays open through a hold, and resumes with no step lost or repeated", async () => {
    const location = await create();
    const { ann, approver, pending } = await testService(location, { worker: false });
    const { id } = (await ann.submit(script(look("line\n\ndata: x"), look(), refund(200)))).json;
    const path = `/v1/runs/${id}/events`;
    const opened = await ann.raw("GET", path);
    expect(opened.headers.get("Content-Type")).toBe("text/event-stream");
    await testService(location);
    const before = await collect(opened, ({ event, data }) => event === "status" && data.status === "held");
    const resumed = await ann.raw("GET", path, undefined, { "Last-Event-ID": before.findLast((one) => one.id).id });
    await approver.post(`/v1/approvals/${(await pending())[0].id}/approve`);
    const after = await collect(resumed);
    expect(after.at(-1)).toMatchObject({ event: "status", data: { status: "ok" } });
    expect(steps([...before, ...after])).toEqual(await ann.events(id));
    expect((await ann.get(path, { "Last-Event-ID": "x" })).status).toBe(400);
  });

  test("a slow read is seen while it runs", async () => {
    const { ann, hooks, paid } = await testService(await create());
    const tool = gate();
    hooks.look = () => tool.wait().then(() => ({}));
    const { id } = (await ann.submit(script(look(), refund(1)))).json;
    const seen = await collect(
      await ann.raw("GET", `/v1/runs/${id}/events`),
      ({ data }) => data.type === "call_started",
    );
    expect(steps(seen).map(({ type }) => type)).toEqual(["opened", "run_started", "model_replied", "call_started"]);
    expect((await ann.events(id)).at(-1).type).toBe("call_started");
    tool.open();
    expect([(await ann.until(id)).status, paid]).toEqual(["ok", [1]]);
  });

  test("a run with more events than a page arrives whole, as a stream, as JSON and as a trace", async () => {
    const shops = [shop(`${POLICY}input: { max_length: 20000 }\nbudgets: { calls: 300 }`)];
    const { admin } = await testService(await create(), { shops });
    const { id } = await admin.ask(script(Array.from({ length: 300 }, (_, n) => look(`${n}`))));
    const streamed = steps(await collect(await admin.raw("GET", `/v1/runs/${id}/events`)));
    const pages = await jsonPages(admin, id);
    const { text } = await admin.get(`/v1/runs/${id}/trace`);
    expect(streamed.filter(({ type }) => type === "call_ended")).toHaveLength(300);
    expect([pages.flat(), pages.length > 1]).toEqual([streamed, true]);
    expect(
      text
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toEqual(streamed);
  });

  test("a long result is stored cut and says so, and a page of events is bounded in size", async () => {
    const { ann, hooks } = await testService(await create());
    hooks.look = async () => "word ".repeat(200_000);
    const { id } = await ann.ask(script(look("A"), look("B"), look("C"), "Done."));
    const pages = await jsonPages(ann, id);
    const outcomes = pages.flat().flatMap(({ outcome }) => outcome ?? []);
    expect(outcomes.map(({ result, cutFrom }) => [result.length, cutFrom])).toEqual(
      Array(3).fill([256_000, 1_000_000]),
    );
    expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(530_000);
  });

  test("a trace has the runs before it, whose facts it rests on, and none after", async () => {
    const { ann } = await testService(await create());
    const { thread_id } = await ann.ask("one");
    const { id } = await ann.ask("two", { thread_id });
    await ann.ask("three", { thread_id });
    expect((await ann.get(`/v1/runs/${id}/trace`)).text.match(/(?<="input":")\w+/g)).toEqual(["one", "two"]);
  });

  test("stopping the service closes its streams", async () => {
    const { ann, stop } = await testService(await create(), { worker: false });
    const stream = await ann.raw("GET", `/v1/runs/${(await ann.submit("hello")).json.id}/events`);
    await stop(20_000);
    expect(steps(await collect(stream))).toEqual([]);
  });
});
