import { BlockList, isIP, SocketAddress } from "node:net";
import { ConfigError, quote } from "../../../core/index.js";

/**
 * Gives the address that a request is counted against. X-Forwarded-For is read from its end, and only as far as it
 * was written by trusted proxies. An IPv6 client is its /64, since one machine can use every address in that.
 */
export function clientAddress(
  trustProxy: readonly string[],
): (peer: string, forwardedFor: string | undefined) => string {
  const proxies = new BlockList();
  for (const range of trustProxy) {
    const [, address = "", bits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(range) ?? [];
    const width = isIP(address) === 4 ? 32 : 128;
    if (!isIP(address) || Number(bits ?? 0) > width) {
      throw new ConfigError(`--trust-proxy takes an address or a range, such as 10.0.0.0/8, and not ${quote(range)}.`);
    }
    proxies.addSubnet(address, Number(bits ?? width), familyOf(address));
  }
  return (peer, forwardedFor) => {
    let address = plain(peer);
    const hops = trustProxy.length > 0 ? (forwardedFor?.split(",") ?? []) : [];
    while (address !== undefined && hops.length > 0 && proxies.check(address, familyOf(address))) {
      const hop = plain(hops.pop() ?? "");
      if (hop === undefined) break;
      address = hop;
    }
    return address === undefined ? "unknown" : network(address);
  };
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 4 ? "ipv4" : "ipv6";
}

/** One spelling, without the port that some proxies add. */
function plain(text: string): string | undefined {
  const address = text.trim().replace(/^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$/, "$1$2");
  if (isIP(address) !== 6) return isIP(address) ? address : undefined;
  return new SocketAddress({ address, family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

function network(address: string): string {
  if (isIP(address) === 4) return address;
  const [head = [], tail = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  const groups = [...head, ...Array(8 - head.length - tail.length).fill("0"), ...tail];
  return `${groups.slice(0, 4).join(":")}::/64`;
}
