apiVersion: apps/v1
kind: Deployment
metadata:
  name: verifier
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/component: verifier }
  template:
    metadata:
      labels: { app.kubernetes.io/component: verifier }
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: landfall
          args: [run, verifier]
          resources:
            requests: { cpu: 100m }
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
  name: verifier
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/component: verifier }
