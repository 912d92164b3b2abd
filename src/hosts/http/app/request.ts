import type { Context } from "hono";
import type { z } from "zod";
import { clip, isObject, messageOf, parseStrict, rawMembers } from "../../../core/index.js";
import { ANONYMOUS } from "../../../store/index.js";
import type { Access, Route } from "../contract/index.js";
import { type Api, type Caller, HttpProblem, isStaff, needsKey } from "../handlers/index.js";

const MINUTE = 60_000;
const UTF8 = new TextDecoder("utf-8", { fatal: true });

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
  const forbidden = (detail: string): HttpProblem => new HttpProblem(403, "forbidden", detail);
  if (access === "staff" && !isStaff(caller)) throw forbidden("This needs an approver's or an admin's key.");
  if (access === "host" && caller.role !== "host")
    throw forbidden("This needs a host's key. `checkrein keys create --role host` makes one.");
  if (caller.role === "host" && access !== "host" && access !== "any_key")
    throw forbidden("A host's key is only for the decision API.");
  return caller;
}

/** Counts in this process's memory, since a count in the database would make a write of every read. */
export function readLimiter(max: number): (caller: Caller) => void {
  const counts = new Map<string, number>();
  let endsAt = 0;
  return ({ user }) => {
    const now = performance.now();
    if (now >= endsAt) {
      counts.clear();
      endsAt = now + MINUTE;
    }
    const count = (counts.get(user) ?? 0) + 1;
    counts.set(user, count);
    if (count <= max) return;
    const wait = Math.ceil((endsAt - now) / 1000);
    throw new HttpProblem(
      429,
      "rate_limited",
      `One user may make ${max} reads a minute. Try again in ${wait} s.`,
      wait,
    );
  };
}

/** The body as its route's schema reads it, and the source text of its verbatim fields. An empty body is `{}`. */
export async function readBody(
  c: Context,
  { body: schema, verbatim = [] }: Route,
  maxBytes: number,
): Promise<{ body: unknown; size: number; sources: Map<string, string> }> {
  const badJson = (detail: string): HttpProblem => new HttpProblem(400, "bad_json", detail);
  const bytes = await readBytes(c, maxBytes).catch((error) => {
    throw error instanceof HttpProblem ? error : badJson("The body did not arrive whole.");
  });
  let [text, whole]: [string, unknown] = ["", undefined];
  try {
    text = UTF8.decode(bytes).trim() || "{}";
    if (verbatim.length > 0) whole = JSON.parse(text);
  } catch (error) {
    throw badJson(`The body must be JSON in UTF-8: ${clip(messageOf(error), 160)}`);
  }

  const sources = new Map<string, string>();
  if (isObject(whole)) {
    const members = Array.from(rawMembers(text), ([key, source]) => {
      if (verbatim.includes(key as string)) sources.set(key as string, source);
      return `${JSON.stringify(key)}:${sources.has(key as string) ? "null" : source}`;
    });
    text = `{${members}}`;
  }
  const parsed = parseStrict(text, { maxBytes, maxDepth: 64 });
  if (!("value" in parsed)) throw badJson(`The body is not strict JSON: ${parsed.error}`);
  return { body: validate(schema as z.ZodType, whole ?? parsed.value, "body"), size: bytes.byteLength, sources };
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
