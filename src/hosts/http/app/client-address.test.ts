import { expect, test } from "vitest";
import { clientAddress } from "./client-address.js";

test.each([
  ["a peer that is no proxy is itself, whatever it claims", "192.0.2.9", "198.51.100.1", "192.0.2.9"],
  ["a proxy names its client", "10.0.0.1", "198.51.100.1", "198.51.100.1"],
  ["what the client itself wrote is passed over", "10.0.0.1", "203.0.113.5, 198.51.100.1, 10.0.0.2", "198.51.100.1"],
  ["a proxy that names nobody is itself", "10.0.0.1", undefined, "10.0.0.1"],
  ["nonsense ends the chain", "10.0.0.1", "198.51.100.1, unknown", "10.0.0.1"],
  ["a port is dropped", "10.0.0.1", "198.51.100.1:4711", "198.51.100.1"],
  ["a dual-stack socket's IPv4 peer is IPv4", "::ffff:10.0.0.1", "::FFFF:c633:6401", "198.51.100.1"],
  ["an IPv6 client is its /64", "::1", "[2001:DB8:0:01::5]:80", "2001:db8:0:1::/64"],
  ["a short IPv6 address is filled out", "2001:db8::7", undefined, "2001:db8:0:0::/64"],
  ["a closed socket has no address", "", "198.51.100.1", "unknown"],
])("%s", (_, peer, forwardedFor, address) => {
  expect(clientAddress(["10.0.0.0/8", "::1"])(peer, forwardedFor)).toBe(address);
});

test.each(["proxy.internal", "10.0.0.0/33", "10.0.0.0/", ""])("%j is not a proxy's range", (range) => {
  expect(() => clientAddress([range])).toThrow("--trust-proxy takes an address or a range");
});
