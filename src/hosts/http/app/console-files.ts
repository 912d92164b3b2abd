import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import type { Context } from "hono";
import { getMimeType } from "hono/utils/mime";

/** Serves the built console from memory, so that no request's path ever reaches the file system. */
export function consoleFiles(folder: string): (c: Context) => Response | undefined {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const files = new Map(
    names
      .filter((name) => statSync(join(folder, name)).isFile())
      .map((name) => [`/${name.replaceAll(sep, "/")}`, new Uint8Array(readFileSync(join(folder, name)))]),
  );
  return (c) => {
    const isAsset = c.req.path.startsWith("/assets/");
    // The console's own links, such as /runs/<id>, are all its one page. Only a browser gets it for those:
    // a load balancer that probes a mistyped path must not be told 200 for ever.
    const isLink = c.req.path === "/" || (!isAsset && c.req.header("Accept")?.includes("text/html"));
    const path = isLink && !files.has(c.req.path) ? "/index.html" : c.req.path;
    const file = files.get(path);
    if (!file) return undefined;
    // An asset's name holds a hash of its content.
    c.header("Cache-Control", isAsset ? "public, max-age=31536000, immutable" : "no-cache");
    return c.body(file, 200, { "Content-Type": getMimeType(path) ?? "application/octet-stream" });
  };
}
