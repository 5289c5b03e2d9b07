import { generateKeyPairSync, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { vi } from "vitest";
import { freePort } from "../../libs/dev/local-servers/servers.ts";
import { launch, run, tool } from "./tools.ts";

/** A kube-apiserver and its etcd on loopback. With no controllers or nodes, it admits objects and runs none. */
export async function startApiServer() {
  const folder = mkdtempSync(join(tmpdir(), "landfall-kube-"));
  const [clientUrl, peerUrl] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
  ];
  const port = await freePort();
  const token = randomUUID();
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(join(folder, "accounts.key"), privateKey.export({ type: "sec1", format: "pem" }));
  writeFileSync(join(folder, "tokens.csv"), `${token},admin,admin,system:masters\n`);

  const options = { cwd: folder, env: { HOME: folder } };
  const etcd = launch(
    tool("etcd"),
    [
      `--listen-client-urls=${clientUrl}`,
      `--advertise-client-urls=${clientUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
    ],
    options,
  );
  const server = launch(
    tool("kube-apiserver"),
    [
      `--etcd-servers=${clientUrl}`,
      "--bind-address=127.0.0.1",
      "--advertise-address=127.0.0.1",
      `--secure-port=${port}`,
      // The default reconciler refuses a loopback address.
      "--endpoint-reconciler-type=none",
      "--cert-dir=.",
      "--token-auth-file=tokens.csv",
      "--authorization-mode=RBAC",
      "--service-account-issuer=landfall-test",
      "--service-account-key-file=accounts.key",
      "--service-account-signing-key-file=accounts.key",
      "--service-cluster-ip-range=10.96.0.0/24",
    ],
    options,
  );

  const connection = [
    `--server=https://127.0.0.1:${port}`,
    `--token=${token}`,
    `--certificate-authority=${join(folder, "apiserver.crt")}`,
  ];
  const kubectl = (args, items = undefined) =>
    run(tool("kubectl"), [...connection, ...args, ...(items ? ["-f", "-"] : [])], {
      env: options.env,
      input: items && JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    });
  async function stop() {
    await Promise.all([server.stop(), etcd.stop()]);
    rmSync(folder, { recursive: true });
  }

  try {
    await vi.waitFor(() => kubectl(["get", "--raw=/readyz"]), { timeout: 120_000, interval: 1000 });
  } catch (cause) {
    await stop();
    throw new Error(`kube-apiserver did not start:\n${server.output.slice(-2000)}`, { cause });
  }
  return { kubectl, stop };
}
