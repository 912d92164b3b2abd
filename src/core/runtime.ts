/** For `process.getBuiltinModule`, which a bundler does not take for an import. Gives nothing where there is no Node. */
export function fromNode<Module>(load: () => Module): Module | undefined {
  try {
    return load();
  } catch {
    // Next.js's edge runtime has the function, and throws when it is called.
    return undefined;
  }
}

/** workerd cancels what a request has started when that request ends, so no other request may wait for it. */
export function isWorkerd(): boolean {
  return (globalThis as { navigator?: { userAgent?: string } }).navigator?.userAgent === "Cloudflare-Workers";
}
