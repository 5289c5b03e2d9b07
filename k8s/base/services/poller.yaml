apiVersion: apps/v1
kind: Deployment
metadata:
  name: poller
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/component: poller }
  template:
    metadata:
      labels: { app.kubernetes.io/component: poller }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: landfall
          args: [run, poller]
          resources:
            requests: { cpu: 250m }
          env:
            - name: STELLAR_HORIZON_URL
              valueFrom:
                secretKeyRef: { name: landfall, key: STELLAR_HORIZON_URL, optional: true }
            - name: STELLAR_SOROBAN_RPC_URL
              valueFrom:
                secretKeyRef: { name: landfall, key: STELLAR_SOROBAN_RPC_URL, optional: true }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: poller
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: poller }
