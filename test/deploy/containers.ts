import { expect, onTestFinished } from "vitest";
import { freePort } from "../../libs/dev/local-servers/servers.ts";
import { ofKind } from "./rendered.ts";
import { launch, run } from "./tools.ts";

// A container here is `{args, env, graceSeconds, isLive, isReady}`, whichever file described it.

export function kubernetesContainers(objects, secret, image) {
  const configMap = (name) =>
    ofKind(objects, "ConfigMap").find(({ metadata }) => metadata.name === name).data;
  const containerOf = ({ containers: [container], terminationGracePeriodSeconds }) => {
    const probe = (kind) => async (running) => {
      const { path, port } = container[kind].httpGet;
      const { containerPort } = container.ports.find(({ name }) => name === port);
      return (await fetch(running.urlOfPort(containerPort) + path)).ok;
    };
    return {
      args: container.args,
      env: Object.assign(
        {},
        ...(container.envFrom ?? []).map(({ configMapRef }) => configMap(configMapRef.name)),
        ...container.env.map(({ name, valueFrom }) => ({ [name]: secret[valueFrom.secretKeyRef.key] })),
      ),
      graceSeconds: terminationGracePeriodSeconds - (container.lifecycle?.preStop.sleep.seconds ?? 0),
      isLive: async (running) => (await probe("startupProbe")(running)) && probe("livenessProbe")(running),
      isReady: probe("readinessProbe"),
      image,
    };
  };
  const workloads = [...ofKind(objects, "Deployment"), ...ofKind(objects, "Job")];
  return Object.fromEntries(
    workloads.map(({ metadata, spec }) => [metadata.name, containerOf(spec.template.spec)]),
  );
}

/** `addresses` stands in for Compose's network: what each of its URLs is on this machine. */
export function composeContainers({ services }, addresses, image) {
  const containerOf = ({ command, environment = {}, healthcheck, stop_grace_period }) => ({
    args: command,
    env: Object.fromEntries(
      Object.entries(environment)
        .filter(([, value]) => value !== null)
        .map(([name, value]) => [name, name.endsWith("_URL") ? addresses[value] : value]),
    ),
    graceSeconds: Number(/^(\d+)s$/.exec(stop_grace_period)[1]),
    isReady: ({ env }) => run(healthcheck.test[1], healthcheck.test.slice(2), { env }).then(() => true),
    image,
  });
  const built = Object.entries(services).filter(([, service]) => service.build);
  return Object.fromEntries(built.map(([name, service]) => [name, containerOf(service)]));
}

/** Runs the image's command to its end, as a Job or `docker compose exec` would. */
export const execute = ({ image, env, args }, command = args) =>
  run(image.entrypoint[0], command, { cwd: image.cwd, env: { ...image.env, ...env } });

/** Starts a container as a process, with a port on loopback in place of a network of its own. */
export async function start(container) {
  const { image, args } = container;
  const declared = { ...image.env, ...container.env };
  expect(declared.HOST).toBe("0.0.0.0");
  const env = { ...declared, HOST: "127.0.0.1", PORT: String(await freePort()) };
  const process = launch(image.entrypoint[0], args, { cwd: image.cwd, env });
  onTestFinished(() => process.stop());
  const url = `http://127.0.0.1:${env.PORT}`;
  const running = {
    env,
    url,
    process,
    urlOfPort: (port) => (String(port) === declared.PORT ? url : undefined),
    probe: (check) => process.passes(() => container[check](running)),
    until: (check) => expect.poll(() => running.probe(check), { timeout: 60_000, interval: 500 }).toBe(true),
  };
  return running;
}
