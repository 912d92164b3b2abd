// The routes, driven by the class that is behind `useChat`.
import { readFileSync } from "node:fs";
import { AbstractChat, DefaultChatTransport } from "ai";
import { memoryLedger, parsePolicy } from "checkrein";
import { expect, test } from "vitest";
import { model as scripted } from "./model.mjs";
import { createRoutes } from "./route.mjs";

const CONFIRM = "      - { id: half, says: Confirm 50., require: args.amount != 50, otherwise: confirm }\n";
const policy = parsePolicy(
  readFileSync(new URL("policy.yaml", import.meta.url), "utf8").replace("    limits:", `${CONFIRM}    limits:`),
);

class Chat extends AbstractChat<never> {}

function shop() {
  const paid: number[] = [];
  const network = { keeps: Infinity };
  let prompt = [];
  const { chat, approvals } = createRoutes({
    policy,
    ledger: memoryLedger(),
    model: Object.assign(Object.create(scripted), {
      doStream(request) {
        prompt = request.prompt;
        return scripted.doStream(request);
      },
    }),
    authenticate: ({ headers }) => ({ user: headers.get("user"), isStaff: headers.get("user") === "dana" }),
    shop: {
      getOrder: (id) => ({ id, customer: "ann", total: 300 }),
      refund: ({ amount }) => ({ receipt: paid.push(amount) }),
    },
  });

  /** The server finishes each request, and the browser gets only the steps that the network `keeps`. */
  async function fetch(url, init) {
    const steps = (await (await chat(new Request(url, init))).text()).split(/(?=data: {"type":"start-step")/);
    const { keeps } = network;
    network.keeps = Infinity;
    if (keeps === 0) throw new Error("The connection was lost.");
    return new Response(steps.slice(0, keeps + 1).join(""));
  }

  function tab(messages = [], user = "ann") {
    const state = {
      status: "ready",
      messages: structuredClone(messages),
      pushMessage: (message) => (state.messages = [...state.messages, message]),
      replaceMessage: (at, message) => (state.messages = state.messages.with(at, structuredClone(message))),
      snapshot: (thing) => structuredClone(thing),
    };
    const transport = new DefaultChatTransport({ api: "http://localhost/", headers: { user }, fetch });
    const browser = new Chat({ id: "c1", state, transport });
    const parts = () => browser.messages.flatMap(({ parts }) => parts).filter(({ type }) => type === "tool-refund");
    return Object.assign(browser, {
      parts,
      shown: () => parts().map(({ state }) => state),
      say: (text: string) => browser.sendMessage({ text }),
      async answer(approved: boolean) {
        await browser.addToolApprovalResponse({ id: parts().at(-1).approval.id, approved });
        await browser.sendMessage();
      },
    });
  }

  async function staff(body?: object) {
    const init = { method: body ? "POST" : "GET", headers: { user: "dana" }, body: JSON.stringify(body) };
    return (await approvals(new Request("http://localhost/?chat=ann/c1", init))).json();
  }
  const decide = async (approve: boolean) => staff({ approvalId: (await staff())[0].approvalId, approve });
  return { paid, network, tab, staff, decide, ann: tab(), told: () => JSON.stringify(prompt) };
}

test.each([
  [true, [150], "output-available", "receipt"],
  [false, [], "output-error", "approval_rejected"],
])("the customer and the model learn that staff said %s, however often they asked", async (yes, sums, shown, text) => {
  const { ann, paid, decide, told } = shop();
  await ann.say("Refund 150 on A1");
  await ann.sendMessage();
  await decide(yes);
  await ann.sendMessage();
  expect([paid, ann.shown(), ann.error]).toEqual([sums, [shown], undefined]);
  expect(told()).toContain(text);
});

test.each([
  [true, [50], "output-available"],
  [false, [], "output-denied"],
])("the customer may type first, and then answer %s to an earlier question", async (yes, sums, shown) => {
  const { ann, paid, staff, told } = shop();
  await ann.say("Refund 50 on A1");
  await ann.say("One moment");
  await ann.answer(yes);
  expect([paid, ann.shown(), ann.error, await staff()]).toEqual([sums, [shown], undefined, []]);
  expect(told()).toContain("One moment");
});

test("the browser is told who must answer, and its yes is not that of staff", async () => {
  const { ann, paid, staff } = shop();
  await ann.say("Refund 150 on A1");
  expect(ann.lastMessage.metadata).toMatchObject({ waiting: [{ args: { amount: 150 }, otherwise: "ask" }] });
  await ann.answer(true);
  expect([paid, (await staff()).length]).toEqual([[], 1]);
});

test("two tabs that both say yes pay once, and a later no does not hide the payment", async () => {
  const { ann, tab, paid, told } = shop();
  await ann.say("Refund 50 on A1");
  const [second, third] = [tab(ann.messages), tab(ann.messages)];
  await Promise.all([ann.answer(true), second.answer(true)]);
  await third.answer(false);
  expect([paid, ...[ann, second, third].flatMap((one) => one.shown())]).toEqual([
    [50],
    ...Array(3).fill("output-available"),
  ]);
  expect(told()).toContain("receipt");
});

test("changed arguments and another user's yes run nothing that was not asked", async () => {
  const { ann, tab, paid } = shop();
  await ann.say("Refund 50 on A1");
  await tab(ann.messages, "bob").answer(true);
  expect(paid).toEqual([]);
  ann.parts()[0].input.amount = 99;
  await ann.answer(true);
  expect(paid).toEqual([50]);
});

test("a message that is regenerated or edited is not paid for again, and the same words after an answer are", async () => {
  const { ann, paid } = shop();
  await ann.say("Refund 60 on A1");
  await ann.say("Thanks");
  await ann.regenerate({ messageId: ann.messages[1].id });
  await ann.sendMessage({ text: "Refund 060 on A1", messageId: ann.messages[0].id });
  await ann.regenerate();
  expect(paid).toEqual([60]);
  await ann.say("Refund 60 on A1");
  expect(paid).toEqual([60, 60]);
});

test("a message whose response was lost is not paid for again when it is typed again", async () => {
  const { ann, network, paid } = shop();
  network.keeps = 0;
  await ann.say("Refund 60 on A1");
  await ann.say("Refund 60 on A1");
  expect(paid).toEqual([60]);
});

test("the model is told of a payment that a broken response left out", async () => {
  const { ann, network, paid, told } = shop();
  network.keeps = 1;
  await ann.say("Refund 60 on A1");
  expect([paid, ann.shown()]).toEqual([[60], []]);
  await ann.say("Hello?");
  expect(told()).toContain("has ended as: ok");
});
