# Redis's keys start with an id from the database, which no manifest can know, so the API is asked for their lengths.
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
    - type: metrics-api
      metadata:
        url: http://api.landfall.svc/metrics
        format: prometheus
        valueLocation: landfall_queue_depth{queue="raw",state="waiting"}
        targetValue: "1"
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
    - type: metrics-api
      metadata:
        url: http://api.landfall.svc/metrics
        format: prometheus
        valueLocation: landfall_queue_depth{queue="attributed",state="waiting"}
        targetValue: "1"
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
