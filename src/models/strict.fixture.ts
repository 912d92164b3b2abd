import assert from "node:assert/strict";
import { Ajv2020 } from "ajv/dist/2020.js";
import type { Api, Untyped } from "./streams.fixture.js";

const ajv = new Ajv2020({ strict: false });
const NAME = /^[a-zA-Z0-9_-]{1,64}$/;

/** Throws where the real API, or the strictest of its imitators, answers 400. */
export function checkRequest(api: Api, body: Untyped): void {
  assert.equal(body.stream, true);
  assert.doesNotMatch(JSON.stringify(body), /(?<!\\)\\ud[89a-f]/, "half a surrogate pair");
  const cap = body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;
  assert(cap >= (api === "responses" ? 16 : 1), "no cap on output");
  const tools = (body.tools ?? []).map((tool) => tool.function ?? tool);
  assert.equal(new Set(tools.map((tool) => tool.name)).size, tools.length, "tool names must be unique");
  for (const tool of tools) {
    assert.match(tool.name, NAME);
    checkSchema(tool.input_schema ?? tool.parameters);
    if (api === "responses") assert.equal(tool.strict, false);
  }
  ({ messages, chat, responses })[api](body);
}

function checkSchema(schema: Untyped): void {
  assert.equal(schema.type, "object");
  assert(schema.properties, "object schema missing properties");
  for (const keyword of ["oneOf", "anyOf", "allOf", "not", "enum", "$ref"])
    assert(!(keyword in schema), `${keyword} at the root`);
  assert(ajv.validateSchema(schema), "not a 2020-12 schema");
  JSON.stringify(schema, (_, node) => {
    if (node?.type === "array") assert(typeof node.items === "object", "array schema missing items");
    if (node?.type === "object")
      for (const key of Object.keys(node.properties ?? {})) assert.match(key, /^[\w.-]{1,64}$/);
    if (typeof node?.pattern === "string") new RegExp(node.pattern, "u");
    return node;
  });
}

/** Calls and their results: ids are unique, and each call is answered once before anything else is said. */
function pairing(form: RegExp) {
  const seen = new Set<string>();
  const open = new Set<string>();
  return {
    call(id: string, name: string, input: unknown) {
      assert.match(id, form);
      assert.match(name, NAME);
      assert(!seen.has(id), `the id ${id} is used twice`);
      assert(typeof input === "object" && input !== null && !Array.isArray(input), "arguments must be an object");
      seen.add(id);
      open.add(id);
    },
    result(id: string, content: string) {
      assert(open.delete(id), `a result for ${id}, which is no open call`);
      assert(content.trim(), "an empty result");
    },
    settled: () => assert.deepEqual([...open], [], "calls without results"),
  };
}

function messages(body: Untyped): void {
  const pairs = pairing(/^[a-zA-Z0-9_-]+$/);
  assert(JSON.stringify(body).split('"cache_control":').length <= 5, "more than four cache marks");
  assert(body.max_tokens > (body.thinking?.budget_tokens ?? 0));
  body.messages.forEach(({ role, content }, at) => {
    assert.equal(role, at % 2 ? "assistant" : "user");
    assert(content.length > 0, "an empty message");
    assert.doesNotMatch(content.at(-1).type, /thinking/, "a message ends in thinking");
    for (const block of content) {
      if (block.type === "tool_result") pairs.result(block.tool_use_id, block.content);
      else if (role === "user") pairs.settled();
      if (block.type === "text") assert(block.text.trim(), "text blocks must be non-empty");
      if (block.type === "thinking") assert(block.signature, "thinking without a signature");
      if (block.type === "tool_use") pairs.call(block.id, block.name, block.input);
    }
    if (role === "user") pairs.settled();
  });
  pairs.settled();
}

function chat(body: Untyped): void {
  const pairs = pairing(/^[\w.:-]{1,40}$/);
  assert.equal(body.stream_options?.include_usage, true);
  for (const message of body.messages) {
    if (message.role === "tool") pairs.result(message.tool_call_id, message.content);
    else pairs.settled();
    assert(message.tool_calls?.length || message.content.trim(), "an empty message");
    for (const call of message.tool_calls ?? [])
      pairs.call(call.id, call.function.name, JSON.parse(call.function.arguments));
  }
  pairs.settled();
}

function responses(body: Untyped): void {
  const pairs = pairing(/^[\w-]{1,64}$/);
  assert.equal(body.store, false);
  body.input.forEach((item, at) => {
    assert.notEqual(item.type, "item_reference", "items are not stored");
    if (item.type === "function_call") pairs.call(item.call_id, item.name, JSON.parse(item.arguments));
    if (item.type === "function_call_output") pairs.result(item.call_id, item.output);
    if (item.role === "user") pairs.settled();
    if (item.type !== "reasoning") return;
    const next = body.input[at + 1];
    assert.notEqual(item.encrypted_content, "partial", "the encrypted content could not be verified");
    assert(
      next && next.role !== "user" && next.type !== "function_call_output",
      "reasoning without its following item",
    );
  });
  pairs.settled();
}
