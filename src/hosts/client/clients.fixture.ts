// A loop written by hand on each provider's own client.
import { createGuard, defineTool, parsePolicy } from "checkrein";
import * as forAnthropic from "checkrein/anthropic";
import * as forOpenAi from "checkrein/openai";
import OpenAI from "openai";
import type { Setting } from "../adapter/hosts.fixture.js";

const openAi = ({ url }) => new OpenAI({ baseURL: url, apiKey: "none", maxRetries: 0 });

export const openAiChat = client("OpenAI Chat", forOpenAi, async (server, guard, messages, stream) => {
  const { completions } = openAi(server).chat;
  const request = { model: "m", messages, tools: forOpenAi.chatTools(guard) };
  const reply = await (stream ? completions.stream(request).finalChatCompletion() : completions.create(request));
  return { reply, said: [reply.choices[0].message] };
});

export const openAiResponses = client("OpenAI Responses", forOpenAi, async (server, guard, input, stream) => {
  const { responses } = openAi(server);
  const request = { model: "m", input, tools: forOpenAi.responsesTools(guard) };
  const reply = await (stream ? responses.stream(request).finalResponse() : responses.create(request));
  return { reply, said: reply.output };
});

export const anthropic = client("Anthropic", forAnthropic, async ({ url }, guard, history, stream) => {
  const { default: Anthropic } = await import("./anthropic.fixture.js");
  const { messages } = new Anthropic({ baseURL: new URL(url).origin, apiKey: "none", authToken: null, maxRetries: 0 });
  const request = { model: "m", max_tokens: 100, messages: history, tools: forAnthropic.messageTools(guard) };
  const reply = await (stream ? forAnthropic.finalReply(messages.stream(request)) : messages.create(request));
  return { reply, said: [{ role: "assistant", content: reply.content }] };
});

function client(name: string, { runToolCalls, resumeToolCalls }, send) {
  return {
    name,
    runToolCalls,
    start({ server, tools: plain, policy, ledger, stream }: Setting) {
      const codes: string[] = [];
      const tools = plain.map(({ name, schema, run }) =>
        defineTool({ name, input: schema as never, execute: (args, { signal }) => run(args, signal) }),
      );
      const onEvent = (event) => event.type === "call_ended" && codes.push(event.outcome.code ?? event.outcome.status);
      const guard = createGuard({ tools, ledger, policy: policy ? parsePolicy(policy) : undefined, onEvent });
      const opening = { context: { user: "u1" } };
      const inMemory = guard.open(opening);
      const self = {
        guard,
        messages: [],
        outcomes: () => codes,
        load: async () => (ledger ? guard.load("chat", opening) : inMemory),
        ask: () => send(server, guard, self.messages, stream),
        async say(content: string, id?: string) {
          const conversation = await self.load();
          self.messages.push(...(await resumeToolCalls(conversation)), { role: "user", content });
          await conversation.user(content, { id });
          for (;;) {
            const { reply, said } = await self.ask();
            const results = await runToolCalls(conversation, reply);
            self.messages.push(...said, ...results);
            if (results.length === 0) return;
          }
        },
      };
      return self;
    },
  };
}
