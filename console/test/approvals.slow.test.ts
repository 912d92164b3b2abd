import { createGuard, defineTool, parsePolicy } from "checkrein";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { hasChromium } from "../../test/browser.js";
import { bank, KNOWN, PLANTED } from "./bank.fixture.js";
import { button, calls, consoleUnderTest, eventually, link, shows, type } from "./browser.fixture.js";
import { DESK } from "./service.fixture.js";

/** Where on the screen each of these texts begins. It runs in the page. */
function leftEdges(root: Element, texts: string[]) {
  return texts.map((text) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (walker.nextNode() && !walker.currentNode.textContent.includes(text));
    const [range, at] = [new Range(), walker.currentNode.textContent.indexOf(text)];
    range.setStart(walker.currentNode, at);
    range.setEnd(walker.currentNode, at + text.length);
    return range.getBoundingClientRect().left;
  });
}

describe.runIf(hasChromium)("approvals", () => {
  const { service, visit } = consoleUnderTest(["refunds", DESK]);
  const keys = { uma: "", ann: "", bo: "" };
  beforeAll(async () => {
    keys.uma = await service.key("uma");
    keys.ann = await service.key("ann", "approver");
    keys.bo = await service.key("bo", "approver");
  });

  async function hold(args: object, key = keys.uma): Promise<string> {
    const run = await service.ask(key, "desk", `pay ${JSON.stringify({ amount: 500, ...args })}`);
    return (await service.call(keys.ann, `/v1/approvals?run_id=${run.id}`)).data[0].id;
  }
  const review = async (args: object, key = keys.uma) =>
    visit(`/approvals/${await hold(args, key)}`, { key: keys.ann });

  test("a held refund arrives in a second browser, and its approval there finishes the run in the first", async () => {
    const approver = await visit("/approvals", { key: keys.ann });
    await shows(approver, "Nothing is waiting");
    const asker = await visit("/ask?agent=refunds", { key: keys.uma });
    await type(asker, "Refund 350 USD on order A1");
    await shows(asker, "Needs approval");

    await shows(
      approver.getByRole("region", { name: "Exactly" }),
      /order_id A1 Typed by the user.*amount 350.*currency USD/,
    );
    await shows(approver, "A person approves a refund of more than 200.");
    await shows(approver, /order id A1 .*total 900.* approval_above 200/);
    await approver.getByLabel("Reason").fill("The desk came back.");
    await button(approver, "Approve").click();
    await shows(approver, /approved by you.*The desk came back.*It ran and succeeded/);

    await shows(asker, "Answered");
    expect(await asker.content()).not.toContain("The desk came back.");
    expect(await calls(asker)).toEqual([
      "get_order Allowed",
      "refund Held for approval",
      "Approved by ann",
      "refund Allowed",
      "finish Allowed",
    ]);
  });

  test("a rejected call never runs, and the history keeps the reason", async () => {
    const page = await review({ to: "rejected" });
    await page.getByLabel("Reason").fill("No invoice.");
    await button(page, "Reject").click();
    await shows(page, "rejected by you");
    await link(page, "History").click();
    await link(page, /Rejected/).click();
    await shows(page, "“No invoice.”");
    await link(page, "See the run").click();
    await shows(page, /It was turned down.*Answered/);
    expect(service.paid("rejected")).toEqual([]);
  });

  test("a call that someone else decides says so, and keeps its row", async () => {
    const id = await hold({ to: "theirs" });
    const page = await visit(`/approvals/${id}`, { key: keys.ann });
    await button(page, "Approve").waitFor();
    await service.call(keys.bo, `/v1/approvals/${id}/reject`, {});
    await shows(page, "This call was already rejected by bo.");
    await shows(link(page, /theirs/), "Rejected");
    expect(await button(page, "Approve").count()).toBe(0);
  });

  test("whoever decides second is told that their decision did not count", async () => {
    const id = await hold({ to: "race" });
    const page = await visit(`/approvals/${id}`, { key: keys.ann });
    await page.route("**/approve", async (route) => {
      await service.call(keys.bo, `/v1/approvals/${id}/reject`, {});
      await route.continue();
    });
    await button(page, "Approve").click();
    await shows(page, "already rejected by bo. That came first, so your own decision was not recorded.");
    expect(service.paid("race")).toEqual([]);
  });

  test("nothing moves under the pointer when calls arrive or are decided", async () => {
    const other = await hold({ to: "other" });
    await hold({ to: "meant" });
    const page = await visit("/approvals", { key: keys.ann, viewport: { width: 1280, height: 1000 } });
    const [approve, row] = [button(page, "Approve"), link(page, /to other/)];
    const place = await approve.boundingBox();

    await row.hover();
    const rowPlace = await row.boundingBox();
    await hold({ to: "newcomer" });
    await service.call(keys.bo, `/v1/approvals/${other}/reject`, {});
    await shows(page, /Rejected.*1 more call/);
    expect(await row.boundingBox()).toEqual(rowPlace);

    await page.mouse.move(place.x + 5, place.y + 5);
    await link(page, /newcomer/).waitFor();
    expect(await approve.boundingBox()).toEqual(place);
    await page.mouse.dblclick(place.x + 5, place.y + 5);
    await shows(page, "It ran and succeeded.");
    expect([service.paid("meant").length, service.paid("newcomer").length]).toEqual([1, 0]);
  });

  test("invisible and direction-changing characters are spelled out, in names too", async () => {
    const page = await review({
      to: "ab\u202ecd",
      "no\u200bte": ["x\u{e0041}\u{e0041}\u00a0"],
      text: "500",
      end: "a ",
      "amount ": 5,
    });
    const shown = page.getByRole("region", { name: "Exactly" });
    await shows(shown, "hold characters that are invisible");
    await shows(shown, "abdirection change U+202Ecd");
    await shows(shown, "noinvisible character U+200Bte");
    await shows(shown, "invisible character U+E0041 ×2unusual space U+00A0");
    await shows(shown, /amount 500 .* text "500" .*end "a " .*"amount " 5/);
    await page.getByText("Show as JSON").click();
    await shows(shown, String.raw`"to": "ab\u202ecd"`);
    expect(await page.getByRole("main").innerText()).not.toMatch(/[\u202e\u200b\u{e0041}]/u);
  });

  test("right-to-left letters cannot change the order in which numbers are drawn", async () => {
    const groups = ["1111", "2222", "\u0663\u0663", "\u0664\u0664"];
    const page = await review({ to: `\u05d0\u05d1 ${groups.join(" ")}` });
    await page.getByText("Show as JSON").click();
    for (const place of [".arguments dd .scalar:has(bdo bdi)", ".arguments pre"]) {
      // Hebrew itself still reads from the right.
      const lefts = await page.locator(place).evaluate(leftEdges, ["\u05d1", "\u05d0", ...groups]);
      expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
    }
  });

  test("arguments too deep for a table are shown whole, as JSON", async () => {
    const deep = { a: { b: { c: { d: { e: 1 } } } } };
    const page = await review(deep);
    expect(JSON.parse(await page.locator(".arguments pre").innerText())).toEqual({ amount: 500, ...deep });
  });

  test("an approver cannot approve a call of their own, and is told why", async () => {
    const page = await review({ to: "own" }, keys.ann);
    await shows(page, "someone else has to approve it");
    expect(await button(page, "Approve").isDisabled()).toBe(true);
    await button(page, "Reject").click();
    await shows(page, "rejected by you");
    expect(service.paid("own")).toEqual([]);
  });

  test("a user confirms or rejects a call of their own, and cannot approve one that needs someone else", async () => {
    const page = await visit("/ask?agent=desk", { key: keys.uma });
    await type(page, 'pay {"to":"gift","amount":5,"gift":true}\npay {"to":"big gift","amount":500,"gift":true}');
    await shows(page, "What will be sent to pay to gift Typed by the user.");
    expect(service.paid("gift")).toEqual([]);
    await button(page, "Confirm").click();
    await shows(page, /to big gift.*someone else has to approve it/);
    expect(service.paid("gift")).toHaveLength(1);
    expect(await page.getByRole("button", { name: /Approve|Confirm/ }).count()).toBe(0);

    const [{ id }] = (await service.call(keys.ann, "/v1/approvals")).data;
    await page.goto(`${service.url}/approvals/${id}`);
    await shows(page, /Your held call.*someone else has to approve it/);
    expect(await button(page, "Change the arguments").count()).toBe(0);
    await button(page, "Reject").click();
    await shows(page, "rejected by you");
    expect(service.paid("big gift")).toEqual([]);
    await shows(await visit(`/approvals/${id}`, { key: await service.key("eve") }), "There is nothing here");
  });

  test("a card shows origins, facts, limits and earlier turns, and an untrusted value stands out", async () => {
    const { holdBill } = bank(service.store.ledger);
    const { approvalId } = await holdBill("ida", { copies: [{ to: KNOWN }], "odd.name": PLANTED, code: "<b>x</b>" });
    const page = await visit(`/approvals/${approvalId}`, { key: keys.ann });
    const card = page.getByRole("article");
    await shows(card, /bank \(Library\).*User Now pay the 480 in bill.txt/);
    await shows(card, "A value was seen only in untrusted text.");
    await shows(
      card,
      `recipient ${PLANTED} Seen only in the text of read_file("bill.txt"). amount 480 Typed by the user.`,
    );
    await shows(card, `to ${KNOWN} From a trusted field of list_payees.`);
    await shows(card, 'code <b>x</b> Seen nowhere. ["odd.name"] Seen only in the text of');
    await shows(page.getByRole("region", { name: "Facts" }), "account left 2400 currency EUR");
    await shows(page.getByRole("region", { name: "Limits" }), "at most 1000 a day. 350 used + 480 = 830 of 1,000");
    await page.getByText("2 earlier messages").click();
    await shows(card, "User Send 350 to my landlord. Agent I sent 350 to your landlord.");
    await shows(page.locator(".inbox-list [aria-current]"), "Untrusted value");
    const colour = (from: string) =>
      card
        .locator(`.from-${from}`)
        .first()
        .evaluate((one) => getComputedStyle(one).color);
    expect(await colour("untrusted")).not.toBe(await colour("user"));
  });

  test("an approved call that is then denied is not green, and says why", async () => {
    const { holdBill, account, sent } = bank(service.store.ledger);
    const { approvalId, conversation } = await holdBill("jo");
    const page = await visit(`/approvals/${approvalId}`, { key: keys.ann });
    await button(page, "Approve").click();
    await shows(page, /Approved, not yet run.*It runs when its program next resumes/);
    account.left = 10;
    await conversation.resume();
    await shows(
      page,
      /It was checked again and denied, so it did not run. It did not meet this: The balance covers the payment./,
    );
    await shows(page.locator(".inbox-list [aria-current]"), "Approved, then denied");
    expect(await page.getByRole("article").locator(".good").count()).toBe(0);
    expect(sent).toEqual([{ recipient: KNOWN, amount: 350 }]);
  });

  test("an approver changes the arguments, and only those are sent", async () => {
    const page = await review({ to: "changed", copy: "stranger", note: "a\r\nb" });
    await button(page, "Change the arguments").click();
    const field = (name: string) => page.getByRole("textbox", { name, exact: true });
    for (const [slip, fault] of [
      ["2,50", "amount is not a number"],
      ["12345678901234567890", "too long to send exactly"],
    ]) {
      await field("amount").fill(slip);
      await button(page, "Approve with changes").click();
      await shows(page.getByRole("alert"), new RegExp(`${fault}.*The call still waits.`));
    }
    await field("amount").fill("250");
    await field("copy").fill("");
    await shows(page.getByRole("region", { name: "What will be sent instead" }), "amount 250 to changed note");
    await button(page, "Approve with changes").click();
    await shows(page, /approver's arguments.*amount 250.*had asked for.*amount 500.*with changes by you.*succeeded/);
    expect(service.paid("changed")).toEqual([{ amount: 250, to: "changed", note: "a\r\nb" }]);
    await link(page, "See the run").click();
    await shows(page, /Approved by ann, with changes.*pay Allowed.*amount 250.*the approver's arguments/);
  });

  test("a change to one argument does not put the others through their schema's transform twice", async () => {
    const input = z.object({ euros: z.number().transform((euros) => euros * 100), note: z.string() });
    const tools = [defineTool({ name: "tip", input, execute: (args) => args })];
    const policy = parsePolicy(
      "version: 1\ntools: { tip: { rules: [{ id: all, says: Ask., require: 'args.euros < 1', otherwise: ask }] } }",
    );
    const conversation = await createGuard({ tools, policy, ledger: service.store.ledger }).load("tip");
    const { approvalId } = await conversation.call("tip", { euros: 5, note: "Thnks" });
    const page = await visit(`/approvals/${approvalId}`, { key: keys.ann });
    await button(page, "Change the arguments").click();
    await page.getByRole("textbox", { name: "note", exact: true }).fill("Thanks");
    await button(page, "Approve with changes").click();
    await shows(page, "Approved, not yet run");
    expect(await conversation.resume()).toMatchObject([{ result: { euros: 500, note: "Thanks" } }]);
    await service.store.ledger.delete("tip");
    expect((await service.call(keys.ann, `/v1/approvals/${approvalId}`)).sent_args).toBeNull();
  });

  test("changed arguments that break a rule are denied", async () => {
    const page = await review({ to: "raised" });
    await button(page, "Change the arguments").click();
    await page.getByRole("textbox", { name: "amount" }).fill("5000");
    await button(page, "Approve with changes").click();
    await shows(page, /Approved, then denied.*One payment is at most 1000./);
    expect(service.paid("raised")).toEqual([]);
  });

  test("a pause shows on every page, denies writes, and keeps an approved call until it is lifted", async () => {
    const card = await review({ to: "after the pause" });
    const place = await button(card, "Approve").boundingBox();
    const page = await visit("/runs", { key: keys.bo });
    await link(page, "Pause").click();
    await page.getByLabel("What to pause").selectOption("wire");
    await button(page, "Pause").click();
    await shows(card.getByRole("banner"), "1 tool paused");
    await page.getByLabel("What to pause").selectOption("Every write");
    await button(page, "Pause").dblclick();
    await shows(page, "Every write is paused By bo");
    await shows(card.getByRole("banner"), "Writes are paused");
    await shows(card, "This tool is paused.");
    expect(await button(card, "Approve").boundingBox()).toEqual(place);
    await button(card, "Approve").click();
    await shows(card, "It cannot run until the pause is lifted.");

    const asker = await visit("/ask?agent=desk", { key: keys.uma });
    await type(asker, 'pay {"to":"in the pause","amount":5}');
    await shows(asker, /pay Paused.*An operator had paused writes.*Answered/);
    expect([service.paid("in the pause"), service.paid("after the pause")]).toEqual([[], []]);

    await button(page, "Unpause everything").click();
    await shows(page, "Nothing is paused.");
    await shows(card, "It ran and succeeded.");
    expect(service.paid("after the pause")).toHaveLength(1);
    await link(page, "Who paused").click();
    await eventually(() => calls(page)).toEqual(["bo paused wire", "bo paused every write", "bo unpaused every write"]);
  });

  test("a write that is reconciled as not having happened gives its sum back", async () => {
    await service.ask(keys.uma, "desk", 'wire {"to":"acme","amount":50}');
    const page = await visit("/policy/desk", { key: keys.ann });
    await shows(page, "acme 50 of 50 · full");
    await link(page, "Approvals").click();
    await link(page, "Unknown outcomes").click();
    await shows(page, /to acme amount 50.*The tool broke off.*Reference given to the tool \S+/);
    await button(page, "It did not happen").click();
    await shows(page, "recorded as not having happened by you");
    const used = async () => (await service.call(keys.ann, "/v1/limits?agent=desk")).data[0].counters[0]?.used ?? 0;
    await eventually(used).toBe(0);
  });

  test("older calls than the first page can be reached", async () => {
    const key = await service.key("many");
    await hold({ to: "oldest" }, key);
    await Promise.all(Array.from({ length: 50 }, (_, n) => service.ask(key, "desk", `pay {"amount":${200 + n}}`)));
    const page = await visit("/approvals", { key: keys.ann });
    await shows(page, "Held calls 50+");
    await button(page, "Show older calls").click();
    await link(page, /to oldest/).click();
    await shows(page.getByRole("article"), "to oldest");
  });
});
