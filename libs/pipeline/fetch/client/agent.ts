import { type Dispatcher, EnvHttpProxyAgent, Pool } from "undici";
import type { Settings } from "../../../platform/config/settings.ts";

export type ProxySettings = Pick<Settings, "HTTP_PROXY" | "HTTPS_PROXY" | "NO_PROXY">;

/** A proxy without a scheme is an HTTP one. Returns nothing for one that cannot be used. */
function proxyUrlIn(text: string): string | undefined {
  try {
    const url = new URL(text.includes("://") ? text : `http://${text}`);
    decodeURIComponent(url.username + url.password);
    return ["http:", "https:"].includes(url.protocol) ? url.href : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Reaches providers directly or through the usual proxy variables. Those are often set for other
 * programs, so one that is of no use here fails only the requests that would go through it.
 */
export function providerAgent(settings: ProxySettings, timeout: number, maxResponseSize: number): Dispatcher {
  const unusable = new Map<string, Error>();
  const proxyIn = (name: "HTTP_PROXY" | "HTTPS_PROXY"): string => {
    // Empty rather than unset, or undici would look in the process's own environment.
    const url = settings[name] ? proxyUrlIn(settings[name]) : "";
    if (url !== undefined) return url;
    const placeholder = `http://${name.toLowerCase()}.invalid`;
    const fix = "Correct it, or list this provider in NO_PROXY";
    unusable.set(placeholder, new Error(`${name} is not the URL of an http:// or https:// proxy. ${fix}`));
    return placeholder;
  };
  // undici passes neither the size limit nor the timeouts on to its connections with a proxy.
  const factory = (origin: string | URL, options: object): Dispatcher => {
    const error = unusable.get(new URL(origin).origin);
    return new Pool(origin, {
      ...options,
      maxResponseSize,
      headersTimeout: timeout,
      ...(error && { connect: (_, callback) => queueMicrotask(() => callback(error, null)) }),
    });
  };
  return new EnvHttpProxyAgent({
    httpProxy: proxyIn("HTTP_PROXY"),
    httpsProxy: proxyIn("HTTPS_PROXY"),
    noProxy: settings.NO_PROXY ?? "",
    // Many proxies allow CONNECT to port 443 alone.
    proxyTunnel: false,
    proxyTls: { timeout },
    requestTls: { timeout },
    factory,
    clientFactory: factory,
  });
}
