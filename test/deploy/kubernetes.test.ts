import { beforeAll, expect, test } from "vitest";
import { SERVICE_NAMES } from "../../libs/platform/config/service-names.ts";
import { startApiServer } from "./api-server.ts";
import { kustomize, ofKind } from "./rendered.ts";
import { read } from "./tools.ts";

const APPLY = ["apply", "--validate=strict", "--warnings-as-errors"];
const TRY_CREATE = ["create", "--dry-run=server"];
const NAME = "app.kubernetes.io/name";
const COMPONENT = "app.kubernetes.io/component";

/** KEDA is not installed. This makes the server know one of its kinds, without checking the fields. */
const kedaKind = (kind) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.keda.sh` },
  spec: {
    group: "keda.sh",
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [
      {
        name: "v1alpha1",
        served: true,
        storage: true,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      },
    ],
  },
});

/** The pods that controllers would make. The profile is enforced on these, not on their owners. */
const podsOf = (objects) =>
  objects
    .filter(({ spec }) => spec?.template)
    .map(({ metadata: { name, namespace }, spec: { template, volumeClaimTemplates = [] } }) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { ...template.metadata, name, namespace },
      spec: {
        ...template.spec,
        volumes: volumeClaimTemplates.map(({ metadata: { name } }) => ({
          name,
          persistentVolumeClaim: { claimName: name },
        })),
      },
    }));

let kubectl: Awaited<ReturnType<typeof startApiServer>>["kubectl"];
const base = await kustomize("k8s/base");

beforeAll(async () => {
  const server = await startApiServer();
  kubectl = server.kubectl;
  return server.stop;
});

beforeAll(async () => {
  const kinds = ["ScaledObject", "TriggerAuthentication"].map(kedaKind);
  await kubectl([...APPLY, "-f", "k8s/base/namespace.yaml"]);
  await kubectl(APPLY, kinds);
  await kubectl(["wait", "--for=condition=Established"], kinds);
});

test.each([
  ["k8s/base", []],
  ["k8s/overlays/keda", []],
  ["k8s/overlays/dev", ["postgres", "redis"]],
])("%s applies without a warning, and its pods are admitted", async (folder, servers) => {
  const objects = await kustomize(folder);
  await kubectl(APPLY, objects);
  const admitted = await kubectl([...TRY_CREATE, "-o=name"], podsOf(objects));
  expect(admitted.trim().split("\n").sort()).toEqual(
    [...SERVICE_NAMES, "migrate", ...servers].map((name) => `pod/${name}`).sort(),
  );
});

test("a pod that breaks the restricted profile is refused, and so is a misspelt field", async () => {
  const [pod] = podsOf(structuredClone(base));
  delete pod.spec.containers[0].securityContext.capabilities;
  await expect(kubectl(TRY_CREATE, [pod])).rejects.toThrow(/forbidden: violates PodSecurity "restricted/);

  const [deployment] = ofKind(structuredClone(base), "Deployment");
  deployment.spec.template.spec.terminationGraceSeconds = 30;
  await expect(kubectl(APPLY, [deployment])).rejects.toThrow(/unknown field.*terminationGraceSeconds/);
});

test("each budget, Service and network policy selects the pods that it is meant for", async () => {
  const objects = await kustomize("k8s/overlays/dev");
  const selected = ({ matchLabels = {}, matchExpressions = [] }) =>
    podsOf(objects)
      .filter(
        ({ metadata: { labels } }) =>
          Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
          matchExpressions.every(({ key, values }) => values.includes(labels[key])),
      )
      .map(({ metadata: { labels } }) => labels[COMPONENT] ?? labels[NAME])
      .sort();
  for (const { metadata, spec } of ofKind(objects, "PodDisruptionBudget"))
    expect(selected(spec.selector)).toEqual([metadata.name]);
  for (const { metadata, spec } of ofKind(objects, "Service"))
    expect(selected({ matchLabels: spec.selector })).toEqual([metadata.name]);
  const landfall = [...SERVICE_NAMES, "migrate"].sort();
  const policies = ofKind(objects, "NetworkPolicy").map(({ metadata, spec }) => [
    metadata.name,
    selected(spec.podSelector),
  ]);
  expect(Object.fromEntries(policies)).toEqual({
    "deny-by-default": [...landfall, "postgres", "redis"].sort(),
    "to-servers": landfall,
    "to-providers-and-receivers": ["api", "poller", "verifier", "webhook-dispatch"],
    "from-api-clients": ["api"],
    "from-prometheus": landfall,
    "postgres-from-landfall": ["postgres"],
    "redis-from-landfall": ["redis"],
  });
});

test("each worker has one autoscaler, and no replica count that an apply would reset it to", async () => {
  const keda = await kustomize("k8s/overlays/keda");
  const namesOf = (objects) => objects.map(({ spec }) => spec.scaleTargetRef.name);
  const workers = ofKind(base, "Deployment")
    .filter(({ spec }) => !spec.replicas)
    .map(({ metadata }) => metadata.name);
  expect(workers).toEqual(["attributor", "store-writer", "webhook-dispatch"]);
  expect(namesOf(ofKind(base, "HorizontalPodAutoscaler"))).toEqual(workers);
  expect(namesOf(ofKind(keda, "ScaledObject"))).toEqual(workers);
  expect(ofKind(keda, "HorizontalPodAutoscaler")).toEqual([]);
});

test("the image's tag is the package's version", () => {
  const images = new Set(podsOf(base).map(({ spec }) => spec.containers[0].image));
  expect([...images]).toEqual([`landfall:${JSON.parse(read("package.json")).version}`]);
});
