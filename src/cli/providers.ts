import { ConfigError, DEFAULT_OUTPUT_TOKENS, listOf, ModelError, nearest, quote } from "../core/index.js";
import type { AiSdkModel } from "../models/index.js";

/** A token comes wrapped in a few hundred bytes of event. */
const STREAM_BYTES = { base: 4 * 1024 * 1024, perToken: 1024 };
const MAX_ERROR_BYTES = 1024 * 1024;

interface Settings {
  readonly baseURL: string;
  readonly apiKey: string | undefined;
  readonly fetch: typeof fetch;
}

interface Provider {
  /** Its key is in `<prefix>_API_KEY`, and its address may be in `<prefix>_BASE_URL`. */
  readonly prefix: string;
  /** A provider without an address of its own needs no key. */
  readonly baseUrl?: string;
  load(id: string, settings: Settings): Promise<AiSdkModel>;
}

const OPENAI = { prefix: "OPENAI", baseUrl: "https://api.openai.com/v1" };

const PROVIDERS = new Map<string, Provider>(
  Object.entries({
    anthropic: {
      prefix: "ANTHROPIC",
      baseUrl: "https://api.anthropic.com/v1",
      load: async (id, settings) => (await import("@ai-sdk/anthropic")).createAnthropic(settings)(id),
    },
    openai: {
      ...OPENAI,
      load: async (id, settings) => (await import("@ai-sdk/openai")).createOpenAI(settings).responses(id),
    },
    "openai-chat": {
      ...OPENAI,
      load: async (id, settings) => (await import("@ai-sdk/openai")).createOpenAI(settings).chat(id),
    },
    // It has a variable of its own, so that a key for OpenAI never goes to another server unasked.
    "openai-compatible": {
      prefix: "OPENAI_COMPATIBLE",
      load: async (id, settings) => {
        const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
        return createOpenAICompatible({ ...settings, name: "openai-compatible", includeUsage: true })(id);
      },
    },
  } satisfies Record<string, Provider>),
);

/** Loads the package for `provider:id`, and no other. It sends nothing. */
export async function connect(
  spec: string,
  {
    baseUrl,
    maxOutputTokens = DEFAULT_OUTPUT_TOKENS,
  }: { baseUrl?: string | undefined; maxOutputTokens?: number | undefined },
  variables: Readonly<Record<string, string | undefined>>,
): Promise<{ model: AiSdkModel; key: string | undefined }> {
  const [name = "", ...rest] = spec.split(":");
  const id = rest.join(":").trim();
  const provider = PROVIDERS.get(name);
  if (!provider || id === "") throw new ConfigError(badSpec(spec, name));

  const keyVariable = `${provider.prefix}_API_KEY`;
  const key = variables[keyVariable]?.trim() || undefined;
  if (!key && provider.baseUrl) throw new ConfigError(`Set ${keyVariable} to use ${name} models.`);
  if (key && /[^!-~]/.test(key)) throw new ConfigError(`${keyVariable} holds a space or a character that no key has.`);

  const urlVariable = `${provider.prefix}_BASE_URL`;
  const address = baseUrl ?? (variables[urlVariable]?.trim() || provider.baseUrl);
  if (address === undefined) throw new ConfigError(`${name} needs --base-url, such as http://localhost:11434/v1.`);
  const checked = checkedUrl(address, baseUrl === undefined ? urlVariable : "--base-url", keyVariable);
  // Anthropic's own clients take the address without its /v1, and read the same variable.
  const baseURL = name === "anthropic" && checked === new URL(checked).origin ? `${checked}/v1` : checked;
  const maxBytes = STREAM_BYTES.base + STREAM_BYTES.perToken * maxOutputTokens;
  const settings: Settings = { baseURL, apiKey: key, fetch: (url, init) => boundedFetch(maxBytes, url, init) };
  return { model: await provider.load(id, settings), key };
}

function badSpec(spec: string, name: string): string {
  const names = [...PROVIDERS.keys()];
  if (PROVIDERS.has(name)) return `--model needs a model's id, as in ${name}:<id>.`;
  const guess = nearest(name, names);
  const fix = guess ? `Did you mean "${guess}"?` : `Write <provider>:<id>, with one of ${listOf(names)}.`;
  return `--model ${quote(spec)} names no provider. ${fix}`;
}

function checkedUrl(address: string, source: string, keyVariable: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    throw new ConfigError(`${source} must begin with http:// or https://, as in http://localhost:11434/v1.`);
  }
  if (url.username || url.password || url.search) {
    throw new ConfigError(`${source} cannot hold a password or a query. Put the key in ${keyVariable}.`);
  }
  // People paste the endpoint as often as its base.
  return `${url.origin}${url.pathname.replace(/(\/chat\/completions|\/messages|\/responses)?\/?$/, "")}`;
}

/** Bounds the bytes of a response, and follows no redirect: `x-api-key` would go along to the other host. */
async function boundedFetch(maxBytes: number, url: Parameters<typeof fetch>[0], init?: RequestInit): Promise<Response> {
  const response = await fetch(url, { ...init, redirect: "manual" });
  const max = response.ok ? maxBytes : MAX_ERROR_BYTES;
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      bytes += chunk.length;
      if (bytes <= max) controller.enqueue(chunk);
      else if (response.ok)
        controller.error(new ModelError(`The reply passed the limit of ${max} bytes, so it was dropped.`));
      else controller.terminate();
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
}
