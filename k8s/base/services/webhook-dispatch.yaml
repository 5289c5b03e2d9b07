apiVersion: apps/v1
kind: Deployment
metadata:
  name: webhook-dispatch
spec:
  selector:
    matchLabels: { app.kubernetes.io/component: webhook-dispatch }
  template:
    metadata:
      labels: { app.kubernetes.io/component: webhook-dispatch }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: landfall
          args: [run, webhook-dispatch]
          resources:
            requests: { cpu: 250m }
          env:
            - name: SECRET_KEY
              valueFrom:
                secretKeyRef: { name: landfall, key: SECRET_KEY }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: webhook-dispatch
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: webhook-dispatch }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: webhook-dispatch
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: webhook-dispatch }
  minReplicas: 2
  maxReplicas: 6
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 80 }
