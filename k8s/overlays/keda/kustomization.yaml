apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: landfall
resources:
  - ../../base
  - authentication.yaml
  - network-policy.yaml
  - scaled-objects.yaml
patches:
  # KEDA makes autoscalers of its own, and two on one Deployment would fight.
  - target: { kind: HorizontalPodAutoscaler }
    patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: { name: every-worker }
