import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { expect } from "vitest";
import { concurrently, onTestFinished } from "../support/concurrently.ts";
import { startWorld } from "../support/world.ts";
import { expectTruth, rpcAlone, WORKERS } from "./support.ts";

/** Forwards to the simulator and nowhere else. `answer` takes its place, and `tunnel` answers CONNECT. */
async function startProxy({ provider }) {
  const proxy = { seen: [], answer: undefined, tunnel: (socket) => socket.end("HTTP/1.1 403 No\r\n\r\n") };
  const server = createServer((request, response) => {
    const { url, method, headers } = request;
    proxy.seen.push({ url, ...headers });
    if (proxy.answer) return void proxy.answer(response);
    const { pathname, search } = new URL(url, provider.url);
    const onward = send(provider.url + pathname + search, { method }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode)),
    );
    request.pipe(onward.on("error", () => response.destroy()));
  });
  server.on("connect", ({ url }, socket) => {
    proxy.seen.push({ url });
    proxy.tunnel(socket.on("error", () => {}).resume());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return Object.assign(proxy, { host: `127.0.0.1:${server.address().port}` });
}

/** What `doctor` says of the provider and of the settings that are wrong. */
async function diagnosis(world, env) {
  const { stdout } = await world.spawn(["doctor", "--json"], env).exited;
  return JSON.parse(stdout)
    .filter(({ subject }) => /^(Horizon|RPC|PROVIDER_HEADERS)/.test(subject))
    .map(({ status, detail }) => `${status}: ${detail}`)
    .join("\n");
}

concurrently("deposits come through a proxy, with its login and each provider's own headers", async () => {
  const world = await startWorld({ services: ["api"], providers: 2 });
  const proxy = await startProxy(world);
  const wallet = await world.addWallet();
  const [own, other] = world.providers.map(({ url }) => new URL(url).host);
  const env = {
    http_proxy: `ana:p%40ss@${proxy.host}`,
    PROVIDER_HEADERS: JSON.stringify({ [own]: { "X-Api-Key": "own", "User-Agent": "shop" } }),
  };
  world.pay(wallet);
  await world.start(WORKERS, { ...env, STELLAR_SOROBAN_RPC_URL: world.provider.rpcUrl });
  await expectTruth(world, wallet);
  await diagnosis(world, { ...env, STELLAR_SOROBAN_RPC_URL: world.provider.rpcUrl });
  const login = `Basic ${btoa("ana:p@ss")}`;
  const kinds = proxy.seen.map((seen) =>
    [new URL(seen.url).host, seen["x-api-key"], seen["user-agent"], seen["proxy-authorization"]].join(),
  );
  expect(new Set(kinds)).toEqual(new Set([`${own},own,shop,${login}`, `${other},,landfall,${login}`]));
});

concurrently("NO_PROXY goes round a proxy, and one that is of no use stops only what needs it", async () => {
  const world = await startWorld({ services: [] });
  const proxy = await startProxy(world);
  expect(await diagnosis(world, { HTTP_PROXY: proxy.host, no_proxy: "127.0.0.1" })).toMatch(/^ok/);
  const HTTP_PROXY = `socks5://ana:secret@${proxy.host}`;
  expect(await diagnosis(world, { HTTP_PROXY })).toMatch(/^fault: .*HTTP_PROXY is not the URL of an http/);
  expect(await diagnosis(world, { HTTP_PROXY, NO_PROXY: "127.0.0.1" })).toMatch(/^ok/);
  expect(await world.spawn(["migrate"], { HTTP_PROXY, https_proxy: "[" }).exited).toMatchObject({ code: 0 });
  expect(proxy.seen).toEqual([]);
});

concurrently("through a proxy, the size limit holds and a refusal is named", async () => {
  const world = await startWorld({ services: [] });
  const proxy = await startProxy(world);
  proxy.answer = (response) => response.end(Buffer.alloc(17 * 2 ** 20, " "));
  expect(await diagnosis(world, { HTTP_PROXY: proxy.host })).toContain("sent more than");
  proxy.answer = (response) => response.writeHead(407).end("Sign in first");
  expect(await diagnosis(world, { HTTP_PROXY: proxy.host })).toContain("407");
});

concurrently("an https provider is tunnelled to, and a silent proxy times out", async () => {
  const world = await startWorld({ services: [] });
  const proxy = await startProxy(world);
  const { host } = new URL(world.provider.url);
  const env = { STELLAR_HORIZON_URL: `https://${host}`, HTTPS_PROXY: `http://${proxy.host}` };
  expect(await diagnosis(world, env)).toContain("403");
  expect(proxy.seen).toEqual([{ url: host }]);
  proxy.tunnel = () => {};
  expect(await diagnosis(world, env)).toMatch(/timeout/i);
});

concurrently("a default port may be written in PROVIDER_HEADERS or left out", async () => {
  const world = await startWorld({ services: [] });
  const proxy = await startProxy(world);
  const PROVIDER_HEADERS = JSON.stringify({ "LOCALHOST:80": { a: "1" }, localhost: { b: "2" } });
  const env = { STELLAR_HORIZON_URL: "http://localhost", HTTP_PROXY: proxy.host, PROVIDER_HEADERS };
  expect(await diagnosis(world, env)).toMatch(/^ok/);
  expect(proxy.seen[0]).toMatchObject({ a: "1", b: "2" });
});

concurrently("mistakes in PROVIDER_HEADERS are named, and no message holds a value", async () => {
  const world = await startWorld({ services: [] });
  const proxy = await startProxy(world);
  const { host } = new URL(world.provider.url);
  proxy.answer = (response) => {
    const message = `no credit for ${proxy.seen.at(-1).authorization?.split(" ")[1]}`;
    response.end(JSON.stringify({ error: { code: -32005, message } }));
  };
  for (const [headers, expected] of [
    [{ "127.0.0.1": { key: "hush-1234" } }, `127.0.0.1 matches no provider. Those set: ${host}`],
    [{ [`http://${host}/hush-1234`]: {} }, "no scheme or path"],
    [{ [host]: { "key: hush-1234": "x" } }, "is not a header name"],
    [{ [host]: { authorization: "Bearer hush-1234" } }, "no credit for [redacted]"],
  ]) {
    const env = { ...rpcAlone(world), HTTP_PROXY: proxy.host, PROVIDER_HEADERS: JSON.stringify(headers) };
    const said = await diagnosis(world, env);
    expect(said).toContain(expected);
    expect(said).not.toContain("hush");
  }
});
