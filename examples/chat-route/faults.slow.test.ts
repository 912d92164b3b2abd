import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readUIMessageStream, simulateReadableStream, type UIMessage } from "ai";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadForReview } from "../../src/conversation/index.js";
import { databases, testLedger } from "../../src/store/databases.fixture.js";
import { scratch } from "../../test/cli.js";

const FULL = process.env.FAULTS === "full";
/** More than any request takes, which each round checks. */
const STEPS = 40;
const servers = databases();

async function start(database: string, payments: string) {
  const child = fork(new URL("server.fixture.mjs", import.meta.url), [database, payments], { execArgv: [] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [{ port }] = await once(child, "message");
  const halts = new Map<string, () => void>();
  child.on("message", ({ halted }) => halts.get(halted)?.());
  const send = async ({ path, user, body }, headers = {}) => {
    const init = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers: { "x-user": user, ...headers } };
    const response = await fetch(`http://127.0.0.1:${port}${path}`, init);
    const text = await response.text();
    expect(response.status, text).toBe(200);
    return text;
  };
  return {
    send,
    /** True once the request has halted at that step, and false if it had fewer. */
    haltAt: (step: number, request, name: string) =>
      new Promise<boolean>((resolve, reject) => {
        halts.set(name, () => resolve(true));
        send(request, { "x-halt": String(step), "x-name": name }).then(() => resolve(false), reject);
      }),
    kill: () => Promise.all([once(child, "exit"), child.kill("SIGKILL")]),
  };
}

/** The message that a browser makes of a response. */
async function messageOf(response: string) {
  const chunks = Array.from(response.matchAll(/^data: ({.*)$/gm), ([, json]) => JSON.parse(json));
  const stream = simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null });
  let message: UIMessage;
  for await (message of readUIMessageStream({ stream, terminateOnError: true }));
  return message;
}

/** Each request of the chat is cut off at `step`. If it `overlaps`, another process has a request of it meanwhile. */
function newChat(round: number, step: number, { overlaps }: { overlaps: boolean }) {
  const id = `${round}-${step}-${overlaps}`;
  const history = [];
  const typed = (text: string) => ({ id: text, role: "user", parts: [{ type: "text", text }] });
  return {
    id,
    step,
    overlaps,
    approvalId: "",
    saying: (text: string) => ({ path: "/chat", user: "ann", body: { id, messages: [...history, typed(text)] } }),
    staff: (body?: object) => ({ path: `/approvals?chat=ann/${id}`, user: "dana", body }),
    heard: async (text: string, response: string) => history.push(typed(text), await messageOf(response)),
  };
}

describe.each(servers.each)("on $name", ({ name, create }) => {
  test("through kills, overlaps and retries, nothing is paid twice, no limit is passed and no held call is lost", {
    timeout: 900_000,
  }, async () => {
    const [database, payments] = [await create(), join(scratch(), "payments.jsonl")];
    writeFileSync(payments, "");
    const survivor = await start(database, payments);
    const ledger = testLedger(database);
    let [faults, kills] = [0, 0];
    let next = start(database, payments);

    /**
     * Sends each chat's request to a process that halts it at a step of its own, and kills that process once all have
     * halted. `overlap` is sent to another process meanwhile. Gives the responses to the retries.
     */
    async function withFaults(chats, requestOf, overlap) {
      const victim = await next;
      next = start(database, payments);
      const halting = chats.map((chat) => victim.haltAt(chat.step, requestOf(chat), chat.id));
      const overlapping = Promise.all(chats.map((chat) => chat.overlaps && survivor.send(overlap(chat))));
      const halted = await Promise.all(halting);
      await victim.kill();
      expect([halted[0], halted[STEPS - 1]]).toEqual([true, false]);
      [faults, kills] = [faults + halted.filter(Boolean).length, kills + 1];
      const retries = await Promise.all(chats.map((chat) => survivor.send(requestOf(chat))));
      await overlapping;
      return retries;
    }

    for (let round = 0; faults < (FULL ? 1000 : 1); round += 1) {
      const steps = Array.from({ length: STEPS }, (_, at) => at + 1);
      const chats = [
        ...steps.map((step) => newChat(round, step, { overlaps: false })),
        ...steps.filter((step) => FULL || step % 4 === 1).map((step) => newChat(round, step, { overlaps: true })),
      ];
      const say = async (amount: number, other = amount) => {
        const text = ({ id }, sum = amount) => `Refund ${sum} on ${id}`;
        const overlap = (chat) => chat.saying(text(chat, other));
        const responses = await withFaults(chats, (chat) => chat.saying(text(chat)), overlap);
        for (const [at, chat] of chats.entries()) await chat.heard(text(chat), responses[at]);
      };

      await say(60);
      await say(150);
      for (const chat of chats) {
        const pending = JSON.parse(await survivor.send(chat.staff()));
        expect(pending, chat.id).toMatchObject([{ args: { amount: 150 } }]);
        chat.approvalId = pending[0].approvalId;
      }
      const approving = (chat) => chat.staff({ approvalId: chat.approvalId, approve: true });
      await withFaults(chats, approving, (chat) => chat.saying("Any news?"));
      // 90 is left of the order, which is enough for either of these and not for both.
      await say(80, 70);

      const paid = readFileSync(payments, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      for (const { id } of chats) {
        const amounts = paid.filter(({ order_id }) => order_id === id).map(({ amount }) => amount);
        const later = await loadForReview(ledger, `ann/${id}`, () => Date.now() + 60_000);
        // A write that was killed between its two commits is unknown, for a person to look up.
        const accounted = new Set([...amounts, ...later.unknown().map(({ args }) => args.amount)]);
        expect(amounts, id).toEqual([...new Set(amounts)]);
        expect(
          [
            [60, 70, 150],
            [60, 80, 150],
          ],
          id,
        ).toContainEqual([...accounted].sort((a, b) => a - b));
        expect(later.pending(), id).toEqual([]);
      }
    }
    await next;
    console.log(`${name}: ${faults} requests were cut off, by ${kills} kills`);
  });
});

test("guarding adds at most 10 lines to the route", () => {
  const lines = readFileSync(new URL("route.mjs", import.meta.url), "utf8").split("\n");
  const guarding = lines.filter((line) => /checkrein\/|\bguard\.|guardTools|conversation|currentCall/.test(line));
  expect(guarding.filter((line) => !line.endsWith("// guard"))).toEqual([]);
  expect(guarding.length).toBeLessThanOrEqual(10);
});
