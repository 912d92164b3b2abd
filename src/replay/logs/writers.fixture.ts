/** One story, written as each tool writes its logs. A look-up fails, two run at once, and the user says "Yes." twice. */
export function story(name) {
  const call = (n, tool, args, result, failed = false) => ({
    id: `call_${name}_000000${n}`,
    tool,
    args,
    result,
    failed,
  });
  return [
    { user: `Lamp ${name} flickers.` },
    { calls: [call(1, "get_order", { id: "?" }, "No such order.", true)] },
    { text: "Is it in both boxes?" },
    { user: "Yes." },
    { calls: [call(2, "get_order", { id: name }, { total: 40 }), call(3, "get_invoice", { id: name }, { due: 0 })] },
    { text: "Shall I refund it?" },
    { user: "Yes." },
    { calls: [call(4, "refund", { id: name, amount: 40 }, { paid: 40 })] },
    { text: "Done." },
  ].map((step, at) => ({ ...step, name, at, chat: `conversation-${name}-0001`, key: `message-${name}-000${at}` }));
}

const json = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const ms = ({ at }, later = 0) => Date.UTC(2025, 2, 1) + at * 1000 + later;
const iso = (step, later = 0) => new Date(ms(step, later)).toISOString();
const blocks = (value) => [{ type: "text", text: json(value) }];
const mcp = ({ result, failed }) => ({ content: blocks(result), isError: failed });

/** Makes a writer of messages from how it writes the user, the model's text, its calls and their results. */
const messages = (user, text, calls, results) => (step) =>
  step.user
    ? [user(step.user, step)]
    : step.text
      ? [text(step.text, step)]
      : [calls(step.calls, step), results(step.calls, step)].flat();

const chat = messages(
  (content) => ({ role: "user", content }),
  (content) => ({ role: "assistant", content }),
  (calls) => ({
    role: "assistant",
    content: null,
    tool_calls: calls.map(({ id, tool, args }) => ({
      id,
      type: "function",
      function: { name: tool, arguments: json(args) },
    })),
  }),
  (calls) =>
    calls.map(({ id, result, failed }) => ({
      role: "tool",
      tool_call_id: id,
      content: json(failed ? { content: blocks(result), isError: true } : { result: json(result) }),
    })),
);
const python = (value) => json(value).replaceAll('"', "'");
const items = messages(
  (content) => ({ role: "user", content }),
  (text) => ({ type: "message", role: "assistant", content: [{ type: "output_text", text }] }),
  (calls) => [
    { type: "reasoning", summary: [] },
    ...calls.map(({ id, tool, args }) => ({ type: "function_call", call_id: id, name: tool, arguments: json(args) })),
  ],
  (calls) =>
    calls.map(({ id, result, failed }) => ({
      type: "function_call_output",
      call_id: id,
      output: failed ? `An error occurred while running the tool. ${result}` : python(result),
    })),
);
const anthropic = messages(
  (content) => ({ role: "user", content }),
  (text) => ({ role: "assistant", content: [{ type: "thinking", thinking: "Hm." }, ...blocks(text)] }),
  (calls) =>
    calls.map(({ id, tool, args }) => ({
      role: "assistant",
      content: [{ type: "tool_use", id, name: `mcp__shop__${tool}`, input: args }],
    })),
  (calls) =>
    calls.map(({ id, result, failed }) => ({
      role: "user",
      content: [{ type: "tool_result", tool_use_id: id, content: blocks(result), is_error: failed }],
    })),
);
const bedrock = messages(
  (text) => ({ role: "user", content: [{ text }] }),
  (text) => ({ role: "assistant", content: [{ text }] }),
  (calls) => ({
    role: "assistant",
    content: calls.map(({ id, tool, args }) => ({ toolUse: { toolUseId: id, name: tool, input: args } })),
  }),
  (calls) => ({
    role: "user",
    content: calls.map(({ id, result, failed }) => ({
      toolResult: {
        toolUseId: id,
        content: [failed ? { text: result } : { json: result }],
        status: failed ? "error" : "success",
      },
    })),
  }),
);
const gemini = messages(
  (text) => ({ role: "user", parts: [{ text, function_call: null }] }),
  (text) => ({ role: "model", parts: [{ text: "Hm.", thought: true }, { text }] }),
  (calls) => ({ role: "model", parts: calls.map(({ tool, args }) => ({ function_call: { name: tool, args } })) }),
  (calls) => ({
    role: "user",
    parts: calls.map((one) => ({
      functionResponse: { name: one.tool, response: { result: one.failed ? mcp(one) : json(one.result) } },
    })),
  }),
);
const langChain = messages(
  (content, { key }) => ({ type: "human", content, id: key }),
  (content, { key }) => ({ type: "ai", content, id: key, tool_calls: [] }),
  (calls, { key }) => ({
    type: "ai",
    id: key,
    content: calls.map(({ id, tool }) => ({ type: "tool_use", id, name: tool, input: "" })),
    tool_calls: calls.map(({ id, tool, args }) => ({ id, name: tool, args })),
  }),
  (calls) =>
    calls.map(({ id, result, failed }) => ({
      type: "tool",
      tool_call_id: id,
      content: blocks(result),
      status: failed ? "error" : "success",
    })),
);
const CLASSES = { human: "HumanMessage", ai: "AIMessageChunk", tool: "ToolMessage" };
const serialised = (step) =>
  langChain(step).map(({ type, ...kwargs }) => ({
    lc: 1,
    type: "constructor",
    id: ["langchain_core", "messages", CLASSES[type]],
    kwargs,
  }));
const pydantic = messages(
  (content) => ({ kind: "request", parts: [{ part_kind: "user-prompt", content }] }),
  (content) => ({ kind: "response", parts: [{ part_kind: "text", content }] }),
  (calls) => ({
    kind: "response",
    parts: calls.map(({ id, tool, args }) => ({ part_kind: "tool-call", tool_call_id: id, tool_name: tool, args })),
  }),
  (calls) => ({
    kind: "request",
    parts: calls.map(({ id, tool, result, failed }) => ({
      part_kind: failed ? "retry-prompt" : "tool-return",
      tool_call_id: id,
      tool_name: tool,
      content: result,
    })),
  }),
);
const shareGpt = messages(
  (value) => ({ from: "human", value }),
  (text) => ({ from: "gpt", value: `<think>\nNot <tool_call>{ this }\n</think>\n${text}` }),
  (calls) => ({
    from: "gpt",
    value: calls
      .map(({ tool, args }) => `<tool_call>\n${json({ name: tool, arguments: args })}\n</tool_call>`)
      .join("\n"),
  }),
  (calls) => ({
    from: "tool",
    value: calls
      .map(
        (one) =>
          `<tool_response>\n${json({ tool_call_id: one.id, name: one.tool, content: mcp(one) })}\n</tool_response>`,
      )
      .join("\n"),
  }),
);
const genAi = messages(
  (content) => ({ role: "user", parts: [{ type: "text", content }] }),
  (content) => ({ role: "assistant", parts: [{ type: "text", content }] }),
  (calls) => ({
    role: "assistant",
    parts: calls.map(({ id, tool, args }) => ({ type: "tool_call", id, name: tool, arguments: args })),
  }),
  (calls) =>
    calls.map(({ id, result }) => ({ role: "tool", parts: [{ type: "tool_call_response", id, response: result }] })),
);
const ui = (part) =>
  messages(
    (text, { key }) => ({ id: key, role: "user", parts: blocks(text) }),
    (text, { key }) => ({ id: key, role: "assistant", parts: blocks(text) }),
    (calls, { key }) => ({ id: key, role: "assistant", parts: [{ type: "step-start" }, ...calls.map(part)] }),
    () => [],
  );
const aiSdk = ui(({ id, tool, args, result, failed }) => ({
  type: `tool-${tool}`,
  toolCallId: id,
  input: args,
  ...(failed
    ? { state: "output-error", errorText: result }
    : { state: "output-available", output: mcp({ result, failed }) }),
}));
const mastra = ui(({ id, tool, args, result, failed }) => ({
  type: "tool-invocation",
  toolInvocation: { state: "result", toolCallId: id, toolName: `shop_${tool}`, args, result, isError: failed },
}));

/** One record for each message. */
const rows = (write, wrap) => (steps) =>
  steps.flatMap((step) => write(step).map((message, n) => wrap(message, step, n)));
/** One record for each step, with all that came before it. */
const snapshots = (write, wrap) => (steps) =>
  steps.map((step, at) => wrap(steps.slice(0, at + 1).flatMap(write), step));
/** The records of each request to the model. */
const requests = (write, wrap) => (steps) =>
  steps.flatMap((step, at) => {
    if (step.user) return [];
    const trace = `trace-${step.name}-00000${steps.slice(0, at).filter(({ user }) => user).length}`;
    const reply = write(step).filter(
      (one) => !/"(tool_call_id|tool_call_response|function_call_output|toolResult)"/.test(json(one)),
    );
    return wrap({ sent: steps.slice(0, at).flatMap(write), reply, step, trace, calls: step.calls ?? [] });
  });
const attributes = (fields) =>
  Object.entries(fields).flatMap(([key, value]) => (value ? { key, value: { stringValue: json(value) } } : []));
const span = (step, traceId, n, fields, status = {}) => ({
  resourceSpans: [
    {
      scopeSpans: [
        {
          spans: [
            {
              traceId,
              spanId: `${step.key}-${n}`,
              startTimeUnixNano: `${ms(step, n)}000000`,
              attributes: attributes(fields),
              status,
            },
          ],
        },
      ],
    },
  ],
});
const flat = (prefix, value) =>
  typeof value === "object" && value
    ? Object.entries(value).flatMap(([key, member]) => flat(`${prefix}.${key}`, member))
    : [[prefix, value]];
const toolSpans = ({ step, trace, calls }) =>
  calls.map(({ id, tool, args, result, failed }, n) =>
    span(
      step,
      trace,
      n + 1,
      {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": tool,
        "gen_ai.tool.call.id": id,
        "gen_ai.tool.call.arguments": args,
        "gen_ai.tool.call.result": !failed && result,
      },
      { code: failed ? 2 : 0 },
    ),
  );

/** By name: the format that a report gives, and the records of a story. */
export const WRITERS = {
  "chat rows": [
    "OpenAI chat",
    rows(chat, (one, step, n) => ({
      ...one,
      id: step.at * 10 + n,
      chatId: step.chat,
      tool_calls: json(one.tool_calls),
      created_at: iso(step),
    })),
  ],
  "chat rows without times": [
    "OpenAI chat",
    rows(chat, (one, step, n) => ({ ...one, id: `${step.key}-${n}`, chat_id: step.chat })),
  ],
  "chat requests": [
    "OpenAI chat",
    requests(chat, ({ sent, reply, step }) => ({
      id: step.key,
      request: { messages: sent },
      response: { choices: [{ message: reply[0] }] },
    })),
  ],
  "chat snapshots": ["OpenAI chat", snapshots(chat, (all, { chat }) => ({ id: chat, messages: all }))],
  "Responses chain": [
    "OpenAI Responses",
    (steps) => {
      let previous = { length: 0, id: null };
      return requests(items, ({ sent, reply, step }) => {
        const request = { input: sent.slice(previous.length), previous_response_id: previous.id };
        previous = { length: sent.length + reply.length, id: `resp_${step.key}` };
        return { request, response: { id: previous.id, object: "response", created_at: 1_740_000_000, output: reply } };
      })(steps);
    },
  ],
  "Agents SDK input lists": ["OpenAI Responses", snapshots(items, (all) => all)],
  "Agents SDK sessions": [
    "OpenAI Responses",
    rows(items, (one, step, n) => ({ id: step.at * 10 + n, session_id: step.chat, message_data: json(one) })),
  ],
  "Bedrock requests": [
    "Bedrock",
    requests(bedrock, ({ sent, reply }) => ({
      modelId: "m",
      input: { inputBodyJson: { messages: sent } },
      output: { outputBodyJson: { output: { message: reply[0] } } },
    })),
  ],
  "Gemini contents": ["Gemini", snapshots(gemini, (contents) => ({ contents }))],
  "ADK sessions": [
    "Google ADK",
    (steps) => [
      {
        id: steps[0].chat,
        app_name: "shop",
        events: rows(gemini, (content, step, n) => ({
          id: `${step.key}-${n}`,
          author: step.user ? "user" : "desk",
          invocation_id: "e",
          content,
        }))(steps).concat({ author: "desk", actions: {} }),
      },
    ],
  ],
  "AI SDK UI messages": ["AI SDK", snapshots(aiSdk, (all, { chat }) => ({ chatId: chat, messages: all }))],
  "Mastra rows": [
    "Mastra",
    rows(mastra, ({ id, role, parts }, step) => ({
      id,
      role,
      thread_id: step.chat,
      createdAt: iso(step),
      content: json({ format: 2, parts }),
    })),
  ],
  "LangChain lists": ["LangChain", snapshots(serialised, (all) => all)],
  "LangChain histories": [
    "LangChain",
    rows(langChain, (data, step, n) => ({
      id: step.at * 10 + n,
      session_id: step.chat,
      message: { type: data.type, data },
    })),
  ],
  "LangGraph history": [
    "LangGraph",
    snapshots(langChain, (all, step) => ({
      values: { messages: all },
      next: [],
      checkpoint: { thread_id: step.chat },
      created_at: iso(step),
    })),
  ],
  "Pydantic AI": ["Pydantic AI", snapshots(pydantic, (all) => all)],
  ShareGPT: ["ShareGPT", (steps) => [{ conversations: steps.flatMap(shareGpt) }]],
  LangSmith: [
    "LangSmith",
    requests(serialised, ({ sent, reply, step, trace, calls }) => {
      const run = (n, fields) => ({
        id: `${step.key}-${n}`,
        trace_id: trace,
        parent_run_id: trace,
        session_id: "one-project-for-all",
        start_time: iso(step, n),
        ...fields,
      });
      return [
        run(0, {
          run_type: "llm",
          extra: { metadata: { thread_id: step.chat } },
          inputs: { messages: [sent] },
          outputs: { generations: [[{ message: reply[0] }]] },
        }),
        ...calls.map(({ tool, args, result, failed }, n) =>
          run(n + 1, {
            run_type: "tool",
            name: tool,
            inputs: { input: python(args) },
            ...(failed ? { error: result } : { outputs: { output: result } }),
          }),
        ),
        run(9, { run_type: "chain", name: "route", inputs: { messages: sent }, outputs: { output: "tools" } }),
      ];
    }),
  ],
  "Langfuse without sessions": [
    "Langfuse",
    requests(chat, ({ sent, reply, step, trace, calls }) => {
      const one = (n, fields) => ({ id: `${step.key}-${n}`, traceId: trace, startTime: iso(step, n), ...fields });
      return [
        one(0, { type: "GENERATION", input: json(sent), output: reply[0] }),
        ...calls.map(({ tool, args, result, failed }, n) =>
          one(n + 1, {
            type: "TOOL",
            name: tool,
            input: { args: [], kwargs: args },
            output: result,
            level: failed ? "ERROR" : "DEFAULT",
          }),
        ),
        { traceId: trace, name: "helpful", value: 1, dataType: "NUMERIC" },
      ];
    }),
  ],
  "GenAI spans": [
    "OpenTelemetry",
    requests(genAi, (one) => [
      span(one.step, one.trace, 0, {
        "gen_ai.conversation.id": one.step.chat,
        "gen_ai.input.messages": one.sent,
        "gen_ai.output.messages": one.reply,
      }),
      ...toolSpans(one),
    ]),
  ],
  "numbered attributes": [
    "OpenTelemetry",
    requests(chat, (one) => [
      span(
        one.step,
        one.trace,
        0,
        Object.fromEntries([
          ["session.id", one.step.chat],
          ...flat("gen_ai.prompt", one.sent),
          ...flat("gen_ai.completion", one.reply),
        ]),
      ),
      ...toolSpans(one),
    ]),
  ],
  "Claude Code": [
    "Claude Code",
    (steps) =>
      rows(anthropic, (message, step, n) => ({
        type: message.role,
        parentUuid: null,
        sessionId: step.chat,
        uuid: `${step.key}-${n}`,
        timestamp: iso(step, n),
        message: { id: step.key, ...message },
      }))(steps).flatMap((line) => [
        line,
        {
          ...line,
          uuid: `${line.uuid}-meta`,
          type: "user",
          isMeta: true,
          message: { role: "user", content: "Not typed." },
        },
        { type: "file-history-snapshot", snapshot: {} },
      ]),
  ],
};

/** These name their session only in a file's first line, so their conversations cannot interleave. */
export const SESSION_WRITERS = {
  Codex: [
    "Codex",
    (steps) => [
      { type: "session_meta", payload: { id: steps[0].chat } },
      {
        type: "response_item",
        payload: {
          type: "message",
          role: "user",
          content: [{ type: "input_text", text: "<environment_context>/srv" }],
        },
      },
      ...steps.flatMap((step) => [
        ...items({ ...step, calls: step.calls?.map((one) => ({ ...one, failed: false })) }).map((item) => {
          const output = [
            { type: "input_text", text: "Wall time: 0.0100 seconds\nOutput:" },
            { type: "input_text", text: item.output?.replaceAll("'", '"') },
          ];
          return {
            type: "response_item",
            timestamp: iso(step),
            payload: { ...item, namespace: "mcp__shop__", output },
          };
        }),
        ...(step.calls ?? []).map((one) => ({
          type: "event_msg",
          payload: {
            type: "mcp_tool_call_end",
            call_id: one.id,
            invocation: { server: "shop", tool: one.tool, arguments: one.args },
            result: one.failed ? { Err: one.result } : { Ok: mcp(one) },
          },
        })),
        { type: "event_msg", payload: { type: "token_count" } },
      ]),
    ],
  ],
  "Gemini CLI": [
    "Gemini CLI",
    (steps) => [
      { sessionId: steps[0].chat, projectHash: "p" },
      ...steps.flatMap((step) => {
        const line = {
          id: step.key,
          timestamp: iso(step),
          type: step.user ? "user" : "gemini",
          content: step.user ?? step.text ?? "",
        };
        const toolCalls = (step.calls ?? []).map(({ id, tool, args, result, failed }) => {
          const response = failed
            ? mcp({ result, failed })
            : { output: `<untrusted_context>\n${json(result)}\n</untrusted_context>` };
          return {
            id,
            name: `mcp_shop_${tool}`,
            args,
            result: [{ functionResponse: { id, name: `mcp_shop_${tool}`, response } }],
          };
        });
        const answers = {
          id: `${step.key}-r`,
          timestamp: iso(step, 1),
          type: "user",
          content: toolCalls.flatMap(({ result }) => result),
        };
        return [
          line,
          { $set: { lastUpdated: iso(step) } },
          { ...line, toolCalls },
          answers,
          { id: "i", timestamp: iso(step), type: "info", content: "Hi" },
        ];
      }),
      { $rewindTo: steps[3].key },
    ],
  ],
};
