// The server behind the gateway in `conformance.mjs`. It has the tools, prompts and resources that the suite asks for.
import { setTimeout as sleep } from "node:timers/promises";
import {
  CLIENT_CAPABILITIES_META_KEY,
  inputRequired,
  ResourceNotFoundError,
  Server,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const WAV = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";
const image = { type: "image", data: PNG, mimeType: "image/png" };
const text = (text) => ({ type: "text", text });
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });
const says = (...content) => ({ content });
const object = (properties, more) => ({ type: "object", properties, ...more });
const string = { type: "string" };

const form = (properties, message = "Please answer.") => ({
  method: "elicitation/create",
  params: { message, requestedSchema: object(properties) },
});
const sample = (prompt = "Say hello.") => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text(prompt) }], maxTokens: 100 },
});
const roots = { method: "roots/list", params: {} };
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

/** Asks until each question has an answer. */
function asking(inputRequests, { inputResponses = {} }, done = says) {
  const answered = Object.keys(inputRequests).every((key) => key in inputResponses);
  return answered ? done(text(`state-ok ${JSON.stringify(inputResponses)}`)) : inputRequired({ inputRequests });
}

async function thrice(step) {
  for (const count of [0, 50, 100]) await step(count).then(() => sleep(50));
  return says(text("Done."));
}

const TOOLS = {
  test_simple_text: () => says(text("This is a simple text response for testing.")),
  test_image_content: () => says(image),
  test_audio_content: () => says({ type: "audio", data: WAV, mimeType: "audio/wav" }),
  test_embedded_resource: () => says(embedded("test://embedded-resource")),
  test_multiple_content_types: () => says(text("Three kinds."), image, embedded("test://mixed-content-resource")),
  test_error_handling: () => ({ ...says(text("This tool always fails.")), isError: true }),
  test_tool_with_logging: (request) => thrice((count) => request.log("info", `At ${count}.`)),
  test_logging_tool: (request) => thrice((count) => request.log("info", `At ${count}.`)),
  test_tool_with_progress: ({ notify, _meta }) =>
    thrice((progress) =>
      notify({
        method: "notifications/progress",
        params: { progressToken: _meta?.progressToken, progress, total: 100 },
      }),
    ),
  test_sampling: (request, { prompt }) => asking({ reply: sample(prompt) }, request),
  test_elicitation: (request, { message }) =>
    asking({ user: form({ username: string, email: string }, message) }, request),
  test_elicitation_sep1034_defaults: (request) => {
    const fields = {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    };
    return asking({ defaults: form(fields) }, request);
  },
  test_elicitation_sep1330_enums: (request) => {
    const choice = { type: "string", enum: ["option1", "option2", "option3"] };
    const fields = {
      untitledSingle: choice,
      titledSingle: { type: "string", oneOf: titled("value1", "value2") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2"], enumNames: ["One", "Two"] },
      untitledMulti: { type: "array", items: choice },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2") } },
    };
    return asking({ enums: form(fields) }, request);
  },
  test_missing_capability: (request) => asking({ reply: sample() }, request),
  test_streaming_elicitation: (request) => asking({ user: form({ name: string }) }, request),
  test_input_required_result_elicitation: (request) => asking({ user_name: form({ name: string }) }, request),
  test_input_required_result_sampling: (request) => asking({ capital_question: sample() }, request),
  test_input_required_result_list_roots: (request) => asking({ client_roots: roots }, request),
  test_input_required_result_request_state: (request) =>
    asking({ confirm: form({ ok: { type: "boolean" } }) }, request),
  test_input_required_result_tampered_state: (request) =>
    asking({ confirm: form({ ok: { type: "boolean" } }) }, request),
  test_input_required_result_multiple_inputs: (request) =>
    asking({ user_name: form({ name: string }), greeting: sample(), client_roots: roots }, request),
  test_input_required_result_multi_round: (request) => {
    const step = Number(request.requestState() ?? 0) + 1;
    if (step > 2) return says(text("Done."));
    return inputRequired({ inputRequests: { [`step${step}`]: form({ name: string }) }, requestState: String(step) });
  },
  test_input_required_result_capabilities: (request) => {
    const { sampling, elicitation } = request.envelope[CLIENT_CAPABILITIES_META_KEY];
    return asking(
      { ...(sampling && { reply: sample() }), ...(elicitation && { user: form({ name: string }) }) },
      request,
    );
  },
  test_trigger_tool_change: (_request, _args, server) => {
    edition += 1;
    return server.sendToolListChanged().then(() => says(text("Changed.")));
  },
  test_trigger_prompt_change: (_request, _args, server) =>
    server.sendPromptListChanged().then(() => says(text("Changed."))),
  test_header: () => says(text("Done.")),
  json_schema_2020_12_tool: () => says(text("Done.")),
};

const INPUTS = {
  json_schema_2020_12_tool: object(
    {
      name: string,
      address: { $ref: "#/$defs/address" },
      contactMethod: { type: "string", enum: ["phone", "email"] },
      phone: string,
      email: string,
    },
    {
      $schema: "https://json-schema.org/draft/2020-12/schema",
      $defs: { address: object({ street: string, city: string }, { $anchor: "addressDef" }) },
      allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
      if: { properties: { contactMethod: { const: "phone" } }, required: ["contactMethod"] },
      // biome-ignore lint/suspicious/noThenProperty: it is a keyword of JSON Schema
      then: { required: ["phone"] },
      else: { required: ["email"] },
      additionalProperties: false,
    },
  ),
  test_sampling: object({ prompt: string }),
  test_elicitation: object({ message: string }),
  test_header: object({ region: { type: "string", "x-mcp-header": "Region" } }),
};

const user = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });
const PROMPTS = {
  test_simple_prompt: () => user(text("A simple prompt.")),
  test_prompt_with_arguments: (_, { arg1, arg2 }) => user(text(`arg1='${arg1}', arg2='${arg2}'`)),
  test_prompt_with_embedded_resource: (_, { resourceUri }) => user(embedded(resourceUri), text("Read this.")),
  test_prompt_with_image: () => user(image, text("Look at this.")),
  test_input_required_result_prompt: (request) => asking({ user_context: form({ context: string }) }, request, user),
};

const RESOURCES = {
  "test://static-text": { mimeType: "text/plain", text: "Static text." },
  "test://static-binary": { mimeType: "image/png", blob: PNG },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched." },
};

let edition = 1;

function create() {
  const changing = { listChanged: true };
  const capabilities = {
    tools: changing,
    prompts: changing,
    resources: { subscribe: true },
    logging: {},
    completions: {},
  };
  const server = new Server({ name: "conformance", version: "1.0.0" }, { capabilities });
  const listed = (table, more) =>
    Object.keys(table).map((name) => ({ name, description: `Edition ${edition}.`, ...more(name) }));
  const handlers = {
    "tools/list": () => ({ tools: listed(TOOLS, (name) => ({ inputSchema: INPUTS[name] ?? { type: "object" } })) }),
    "tools/call": ({ name, arguments: args }, request) => TOOLS[name](request, args, server),
    "prompts/list": () => ({ prompts: listed(PROMPTS, () => ({})) }),
    "prompts/get": ({ name, arguments: args }, request) => PROMPTS[name](request, args),
    "resources/list": () => ({ resources: listed(RESOURCES, (uri) => ({ uri })) }),
    "resources/templates/list": () => ({
      resourceTemplates: [{ name: "data", uriTemplate: "test://template/{id}/data" }],
    }),
    "resources/read": ({ uri }) => {
      const id = /^test:\/\/template\/(\w+)\/data$/.exec(uri)?.[1];
      const found = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : RESOURCES[uri];
      if (!found) throw new ResourceNotFoundError(uri);
      return { contents: [{ uri, ...found }] };
    },
    "completion/complete": () => ({ completion: { values: [] } }),
  };
  for (const [method, handle] of Object.entries(handlers)) {
    server.setRequestHandler(method, ({ params }, { mcpReq }) => handle(params, mcpReq));
  }
  return server;
}

if (process.argv[2] === "--tools") console.log(JSON.stringify(Object.keys(TOOLS)));
else serveStdio(create);
