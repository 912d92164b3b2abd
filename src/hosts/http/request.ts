import type { Context } from "hono";
import type { z } from "zod";
import { clip, parseStrict } from "../../core/index.js";
import { ANONYMOUS } from "../../store/keys.js";
import { type Api, type Caller, isStaff } from "./handler.js";
import { HttpProblem, needsKey } from "./problems.js";
import type { Access } from "./routes.js";

/** Who is calling, if the route lets them. A wrong key is refused even where none is needed. */
export async function admitCaller(
  { store, settings }: Api,
  c: Context,
  access: Access,
  address: string,
): Promise<Caller> {
  const header = c.req.header("Authorization");
  if (access === "open" || (header === undefined && access === "public" && settings.public.length > 0)) {
    return { user: ANONYMOUS + address, role: "anonymous", address };
  }
  const [, key] = /^Bearer +(\S{1,200})$/i.exec(header ?? "") ?? [];
  if (key === undefined) throw needsKey();
  const holder = await store.keys.verify(key);
  if (!holder) throw new HttpProblem(401, "bad_key", "This key is not known, or was revoked.");
  c.set("key", key);
  const caller = { ...holder, address };
  if (access === "staff" && !isStaff(caller))
    throw new HttpProblem(403, "forbidden", "This needs an approver's or an admin's key.");
  return caller;
}

/** An empty body is `{}`. */
export async function readJson(c: Context, maxBytes: number): Promise<unknown> {
  const bytes = await readBytes(c, maxBytes).catch((error) => {
    throw error instanceof HttpProblem ? error : new HttpProblem(400, "bad_json", "The body did not arrive whole.");
  });
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new HttpProblem(400, "bad_json", "The body must be JSON in UTF-8.");
  }
  const parsed = parseStrict(text.trim() || "{}", { maxBytes, maxDepth: 16 });
  if ("value" in parsed) return parsed.value;
  throw new HttpProblem(400, "bad_json", `The body is not strict JSON: ${parsed.error}`);
}

async function readBytes(c: Context, maxBytes: number): Promise<ArrayBuffer | Uint8Array> {
  const tooLarge = (): HttpProblem =>
    new HttpProblem(413, "body_too_large", `A body may have at most ${maxBytes} bytes.`);
  const declared = c.req.header("Content-Length");
  if (declared !== undefined) {
    if (Number(declared) > maxBytes) throw tooLarge();
    return c.req.arrayBuffer();
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of c.req.raw.body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export function validate(schema: z.ZodType, value: unknown, part: "query" | "body"): unknown {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join(".") || part}: ${clip(message, 200)}`);
  throw new HttpProblem(422, "invalid_request", faults.join("; "));
}
