apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: landfall
resources:
  - ../../base
  - postgres.yaml
  - redis.yaml
configMapGenerator:
  - name: landfall
    behavior: merge
    literals:
      - STELLAR_NETWORK=testnet
replicas:
  - { name: poller, count: 1 }
  - { name: api, count: 1 }
patches:
  - target: { kind: HorizontalPodAutoscaler }
    patch: |
      - { op: replace, path: /spec/minReplicas, value: 1 }
