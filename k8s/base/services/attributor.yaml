apiVersion: apps/v1
kind: Deployment
metadata:
  name: attributor
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: attributor }
  template:
    metadata:
      labels: { app.kubernetes.io/component: attributor }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: landfall
          args: [run, attributor]
          resources:
            requests: { cpu: 250m }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: attributor
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: attributor }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: attributor
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: attributor }
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 80 }
