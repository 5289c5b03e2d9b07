apiVersion: apps/v1
kind: Deployment
metadata:
  name: store-writer
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: store-writer }
  template:
    metadata:
      labels: { app.kubernetes.io/component: store-writer }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: landfall
          args: [run, store-writer]
          resources:
            requests: { cpu: 250m }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: store-writer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: store-writer }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: store-writer
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: store-writer }
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 80 }
