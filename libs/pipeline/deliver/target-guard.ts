import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { buildConnector } from "undici";
import type { Settings } from "../../platform/config/settings.ts";
import { openTunnel } from "./proxy-tunnel.ts";

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

export class TargetRefused extends Error {}

/** Keeps webhooks away from the network that Landfall itself runs in. */
export class TargetGuard {
  constructor(
    private readonly settings: Pick<Settings, "WEBHOOK_ALLOW_CIDRS" | "WEBHOOK_PROXY_URL">,
    private readonly resolve: Resolver = (hostname) => lookup(hostname, { all: true }),
  ) {}

  /** The addresses of a host that may be called. Throws `TargetRefused` if it has only others. */
  async addressesOf(host: string): Promise<LookupAddress[]> {
    const found = isIP(host) ? [{ address: host, family: isIP(host) }] : await this.resolve(host);
    const permitted = found.filter(({ address }) => this.#permits(address));
    if (permitted.length > 0) return permitted;
    throw new TargetRefused(`${found[0]?.address} is not a public address, nor in WEBHOOK_ALLOW_CIDRS`);
  }

  /** The socket or the proxy is given the very addresses that were checked, so DNS cannot answer twice. */
  connector(timeoutMs: number): buildConnector.connector {
    const proxyUrl = this.settings.WEBHOOK_PROXY_URL;
    return proxyUrl ? this.#proxiedConnector(new URL(proxyUrl), timeoutMs) : this.#directConnector(timeoutMs);
  }

  #proxiedConnector(proxy: URL, timeoutMs: number): buildConnector.connector {
    const startTls = buildConnector({ timeout: timeoutMs });
    return (options, callback) => {
      const isTls = options.protocol === "https:";
      this.addressesOf(options.hostname)
        .then((addresses) => openTunnel(proxy, addresses, options.port || (isTls ? "443" : "80"), timeoutMs))
        .then(
          (httpSocket) =>
            isTls ? startTls({ ...options, httpSocket }, callback) : callback(null, httpSocket),
          (error: Error) => callback(error, null),
        );
    };
  }

  #directConnector(timeoutMs: number): buildConnector.connector {
    const connect = buildConnector({
      timeout: timeoutMs,
      autoSelectFamily: true,
      lookup: (hostname, _options, callback) => {
        this.addressesOf(hostname).then(
          (addresses) => callback(null, addresses),
          (error: Error) => callback(error, []),
        );
      },
    });
    return (options, callback) => {
      if (!isIP(options.hostname)) return connect(options, callback);
      // Node does not look up a literal address.
      this.addressesOf(options.hostname).then(
        () => connect(options, callback),
        (error: Error) => callback(error, null),
      );
    };
  }

  #permits(text: string): boolean {
    const address = ipaddr.process(text);
    const isAllowed = this.settings.WEBHOOK_ALLOW_CIDRS.some(
      ([base, bits]) => base.kind() === address.kind() && address.match(base, bits),
    );
    // Public IPv6 is all within 2000::/3. Outside it lie forms that carry an IPv4 address.
    const isGlobal = address.kind() === "ipv4" || address.match(ipaddr.parseCIDR("2000::/3"));
    return isAllowed || (isGlobal && address.range() === "unicast");
  }
}
