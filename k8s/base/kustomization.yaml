apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: landfall
labels:
  - pairs: { app.kubernetes.io/name: landfall }
    includeSelectors: true
resources:
  - namespace.yaml
  - network-policies.yaml
  - migrate.yaml
  - services/poller.yaml
  - services/attributor.yaml
  - services/store-writer.yaml
  - services/webhook-dispatch.yaml
  - services/verifier.yaml
  - services/api.yaml
patches:
  - path: patches/every-pod.yaml
    target: { kind: Deployment|Job }
  - path: patches/every-service.yaml
    target: { kind: Deployment }
# Its name carries a hash of its contents, so a changed setting rolls the pods.
configMapGenerator:
  - name: landfall
    literals:
      - STELLAR_NETWORK=pubnet
images:
  - { name: landfall, newTag: 0.1.0 }
