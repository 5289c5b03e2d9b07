# The lists stay short even in a backlog: one job can be a run of 600 records, and the poller keeps only about
# ten runs of a stream in flight. So the target is one waiting job a pod, held for a minute, which the burst at
# a ledger's close is not. No worker goes to zero, since that is the finding service_down.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: attributor
spec:
  scaleTargetRef: { name: attributor }
  minReplicaCount: 2
  maxReplicaCount: 4
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: { stabilizationWindowSeconds: 60 }
  triggers:
    - type: redis
      authenticationRef: { name: redis }
      metadata: { listName: "bull:raw:wait", listLength: "1" }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: store-writer
spec:
  scaleTargetRef: { name: store-writer }
  minReplicaCount: 2
  maxReplicaCount: 4
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: { stabilizationWindowSeconds: 60 }
  triggers:
    - type: redis
      authenticationRef: { name: redis }
      metadata: { listName: "bull:attributed:wait", listLength: "1" }
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: webhook-dispatch
spec:
  scaleTargetRef: { name: webhook-dispatch }
  minReplicaCount: 2
  maxReplicaCount: 6
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: { stabilizationWindowSeconds: 60 }
  triggers:
    # Its queue holds only wake-ups. The work is in Postgres.
    - type: postgresql
      authenticationRef: { name: postgres }
      metadata:
        targetQueryValue: "500"
        query: >-
          select count(*) from (
          select from deliveries join endpoints on endpoints.id = endpoint_id
          where due_at <= now() and not is_failing limit 10000) due
